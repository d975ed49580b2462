#include "symbols/module.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/libiberty.h"
#include "model/runtimes/runtimes.h"

#define VDSO_MAX_BYTES 65536
#define BUILD_ID_MAX_BYTES 64

struct symbol {
    uint64_t address, size;
    const char *name;
};

struct module *module_new(const struct module_origin *origin)
{
    struct module *module = mem_alloc(1, sizeof *module);
    *module = (struct module){.origin = *origin, .fd = -1, .debug_fd = -1};
    module->origin.path = mem_strdup(origin->path);
    module->is_musl = runtime_module_is_musl(origin->path);
    return module;
}

static void close_file(struct module *module)
{
    elf_end(module->elf);
    if (module->fd >= 0)
        close(module->fd);
    module->elf = NULL;
    module->fd = -1;
}

void module_free(struct module *module)
{
    dwfl_end(module->session);
    if (module->frames)
        dwarf_cfi_end(module->frames);
    free(module->go);
    close_file(module);
    if (module->debug_fd >= 0)
        close(module->debug_fd);
    VEC_FREE(&module->segments);
    VEC_FREE(&module->by_address);
    VEC_FREE(&module->variables);
    VEC_FREE(&module->lock_takers);
    map_free(&module->variable_by_address);
    free((char *)module->origin.path);
    free(module);
}

/* The path comes from a trace, and merely opening a device can do things. */
static int open_regular(const char *root, const char *path, uint64_t inode)
{
    struct buffer whole = {0};
    struct stat status;
    buffer_printf(&whole, "%s%s", root, path);
    const bool wanted = stat(whole.items, &status) == 0 && S_ISREG(status.st_mode) &&
                        (!inode || status.st_ino == inode);
    const int fd = wanted ? open(whole.items, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    VEC_FREE(&whole);
    return fd;
}

int module_open_regular(const char *path)
{
    return open_regular("", path, 0);
}

static int open_own_vdso(uint64_t size)
{
    const int fd = memfd_create("vdso", MFD_CLOEXEC);
    if (fd >= 0 && write(fd, (void *)getauxval(AT_SYSINFO_EHDR), MIN(size, VDSO_MAX_BYTES)) < 0) {
        close(fd);
        return -1;
    }
    return fd;
}

static struct label root_of(const struct module_origin *origin)
{
    return label("/proc/%d/root", origin->pid);
}

static bool has_build_id(const struct module_origin *origin)
{
    static const uint8_t UNKNOWN[BUILD_ID_BYTES];
    return memcmp(origin->build_id, UNKNOWN, BUILD_ID_BYTES) != 0;
}

/* perf links each file that it records into its cache, which changes the ctime and nothing else. */
static bool is_older(const struct stat *status, time_t time)
{
    return status->st_mtime <= time && (status->st_ctime <= time || status->st_nlink > 1);
}

/* perf lists build ids only for files that a sample landed in, and not for their callers. */
static int open_unchanged(const struct module_origin *origin)
{
    const int fd = origin->inode ? open_regular("", origin->path, origin->inode) : -1;
    struct stat status;
    long generation = 0;
    if (fd < 0 || (fstat(fd, &status) == 0 && is_older(&status, origin->traced_at) &&
                   (!origin->generation || ioctl(fd, FS_IOC_GETVERSION, &generation) != 0 ||
                    (uint32_t)generation == (uint32_t)origin->generation)))
        return fd;
    close(fd);
    return -1;
}

/* As "/.build-id/ab/cdef...". */
static struct label build_id_path(const uint8_t *id, size_t length)
{
    struct label path = label("/.build-id/%02x/", id[0]);
    for (size_t i = 1; i < MIN(length, BUILD_ID_MAX_BYTES); i++)
        path = label("%s%02x", path.text, id[i]);
    return path;
}

/* perf's own copy of a file, which outlives a rebuild or an upgrade. */
static int open_perfs_copy(const struct module_origin *origin)
{
    const char *home = getenv("HOME");
    if (!home || !has_build_id(origin))
        return -1;
    return open_regular(
        home, label("/.debug%s/elf", build_id_path(origin->build_id, BUILD_ID_BYTES).text).text, 0);
}

static int open_file(const struct module_origin *origin)
{
    if (!origin->pid)
        return has_build_id(origin) ? open_regular("", origin->path, 0) : open_unchanged(origin);
    if (strcmp(origin->path, "[vdso]") == 0)
        return open_own_vdso(origin->end - origin->start);
    int fd = open_regular(root_of(origin).text, origin->path, origin->inode);
    if (fd < 0) /* deleted or replaced since it was mapped */
        fd = open_regular("",
                          label("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, origin->pid,
                                origin->start, origin->end)
                              .text,
                          0);
    return fd >= 0 ? fd : open_regular("", origin->path, origin->inode);
}

/* Takes the file if it is an ELF file with the right build id, and otherwise closes it. */
static bool try_file(struct module *module, int fd)
{
    module->fd = fd;
    module->elf = fd >= 0 ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
    const void *id = NULL;
    const ssize_t length = module->elf ? dwelf_elf_gnu_build_id(module->elf, &id) : -1;
    if (elf_kind(module->elf) != ELF_K_ELF ||
        (has_build_id(&module->origin) &&
         (length <= 0 ||
          memcmp(id, module->origin.build_id, (size_t)MIN(length, BUILD_ID_BYTES)) != 0))) {
        close_file(module);
        return false;
    }
    /* A container's debug files can be reached only while its process lives. */
    if (module->origin.pid && length > 0)
        module->debug_fd = open_regular(
            root_of(&module->origin).text,
            label("/usr/lib/debug%s.debug", build_id_path(id, (size_t)length).text).text, 0);
    return true;
}

struct module_origin module_lasting_origin(const struct module *module)
{
    struct module_origin origin = module->origin;
    const void *id = NULL;
    const ssize_t length = module->elf ? dwelf_elf_gnu_build_id(module->elf, &id) : -1;
    if (length > 0)
        memcpy(origin.build_id, id, (size_t)MIN(length, BUILD_ID_BYTES));
    /* The pid may have a new owner by then, whose files only a build id could tell apart. */
    if (!has_build_id(&origin))
        origin.pid = 0;
    if (!origin.traced_at)
        origin.traced_at = time(NULL);
    return origin;
}

/* An origin pads a shorter id with zeros. Linkers make ids of 8, 16 and 20 bytes. */
static size_t build_id_length(const struct module_origin *origin)
{
    size_t length = BUILD_ID_BYTES;
    while (length && !origin->build_id[length - 1])
        length--;
    return length > 16 ? BUILD_ID_BYTES : (length + 7) / 8 * 8;
}

struct label module_build_id(const struct module *module)
{
    const void *id = module->origin.build_id;
    const ssize_t length = module->elf ? dwelf_elf_gnu_build_id(module->elf, &id)
                                       : (ssize_t)build_id_length(&module->origin);
    struct label text = {0};
    for (ssize_t i = 0; i < MIN(length, BUILD_ID_MAX_BYTES); i++)
        snprintf(text.text + 2 * i, sizeof "ff", "%02x", ((const uint8_t *)id)[i]);
    return text;
}

bool module_open(struct module *module)
{
    if (module->tried)
        return module->elf;
    module->tried = true;
    elf_version(EV_CURRENT);
    const int given = module->fd;
    const bool is_open = given >= 0 ? try_file(module, given)
                                    : try_file(module, open_file(&module->origin)) ||
                                          try_file(module, open_perfs_copy(&module->origin));
    if (!is_open)
        return false;
    size_t count = 0;
    elf_getphdrnum(module->elf, &count);
    GElf_Phdr segment;
    for (size_t i = 0; i < count; i++)
        if (gelf_getphdr(module->elf, (int)i, &segment) && segment.p_type == PT_LOAD)
            VEC_PUSH(&module->segments, segment);
    module->frames = dwarf_getcfi_elf(module->elf);
    module->go = go_table_open(module->elf);
    return true;
}

struct module *module_from_file(const char *path, int fd)
{
    struct module *module = module_new(&(struct module_origin){.path = path});
    module->fd = fd;
    if (fd >= 0 && module_open(module))
        return module;
    module_free(module);
    return NULL;
}

uint64_t module_bias(struct module *module, uint64_t start, uint64_t offset)
{
    module_open(module);
    VEC_EACH (segment, &module->segments)
        if (segment->p_flags & PF_X && offset < segment->p_offset + segment->p_filesz)
            return start - offset + segment->p_offset - segment->p_vaddr;
    return start - offset;
}

bool module_is_data(const struct module *module, uint64_t address)
{
    VEC_EACH (segment, &module->segments)
        if (segment->p_flags & PF_W && address - segment->p_vaddr < segment->p_memsz)
            return true;
    return false;
}

static int find_debug_file(Dwfl_Module *symbols, void **user, const char *name, Dwarf_Addr base,
                           const char *file, const char *link, GElf_Word crc, char **found)
{
    struct module *module = *user;
    const int fd = module->debug_fd;
    module->debug_fd = -1;
    return fd >= 0
               ? fd
               : dwfl_standard_find_debuginfo(symbols, user, name, base, file, link, crc, found);
}

/* Of aliases, the one with the fewest leading underscores comes last, and is the one found. */
static int by_address(const void *left, const void *right)
{
    const struct symbol *a = left;
    const struct symbol *b = right;
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    const int order = COMPARE(strspn(b->name, "_"), strspn(a->name, "_"));
    return order ? order : strcmp(b->name, a->name);
}

static void index_symbols(struct module *module)
{
    const int count = module->symbols ? dwfl_module_getsymtab(module->symbols) : 0;
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address = 0;
        const char *name =
            dwfl_module_getsym_info(module->symbols, i, &symbol, &address, NULL, NULL, NULL);
        if (name && symbol.st_size && symbol.st_shndx != SHN_UNDEF &&
            GELF_ST_TYPE(symbol.st_info) != STT_TLS)
            VEC_PUSH(&module->by_address, (struct symbol){address, symbol.st_size, name});
    }
    VEC_SORT(&module->by_address, by_address);
}

/* Loads symbols and debug information on first use. NULL if that fails. */
static Dwfl_Module *module_symbols(struct module *module)
{
    static const Dwfl_Callbacks CALLBACKS = {.find_debuginfo = find_debug_file,
                                             .section_address = dwfl_offline_section_address};
    if (module->tried_symbols || !module_open(module))
        return module->symbols;
    module->tried_symbols = true;
    /* libdw asks the servers in DEBUGINFOD_URLS, if any, for what is not on this machine. */
    setenv("DEBUGINFOD_TIMEOUT", DEBUGINFOD_PATIENCE, false);
    module->session = mem_check(dwfl_begin(&CALLBACKS));
    const int fd = fcntl(module->fd, F_DUPFD_CLOEXEC, 0);
    const char *path = module->origin.path;
    module->symbols = fd >= 0 ? dwfl_report_elf(module->session, path, path, fd, 0, true) : NULL;
    dwfl_report_end(module->session, NULL, NULL);
    void **user = NULL;
    if (module->symbols &&
        dwfl_module_info(module->symbols, &user, NULL, NULL, NULL, NULL, NULL, NULL))
        *user = module;
    else if (fd >= 0)
        close(fd);
    index_symbols(module);
    return module->symbols;
}

size_t module_richness(struct module *module)
{
    Dwarf_Addr bias = 0;
    const bool has_lines = module_symbols(module) && dwfl_module_getdwarf(module->symbols, &bias);
    return has_lines ? SIZE_MAX : module->by_address.count;
}

static size_t size_of(int fd)
{
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
}

size_t module_load_if_small(struct module *module, size_t bytes_max)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (module->tried_symbols || !module_open(module) ||
        (servers && *servers && module->debug_fd < 0))
        return 0;
    const size_t bytes = size_of(module->fd) + size_of(module->debug_fd);
    Dwarf_Addr bias = 0;
    if (bytes > bytes_max)
        return 0;
    if (module_symbols(module))
        dwfl_module_getdwarf(module->symbols, &bias);
    return bytes;
}

struct label module_demangle(const char *name)
{
    /* Not the version, nor the compiler's suffix on a copy or a local static. */
    const bool mangled = name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
    char *bare = mem_check(strndup(name, strcspn(name, "@")));
    char *plain = mangled ? cplus_demangle(bare, DMGL_AUTO) : NULL;
    char *dot = strchr(bare, '.');
    if (!plain && dot &&
        (strchr("0123456789", dot[1]) ||
         strstr(".isra.part.cold.constprop.lto_priv", label("%.5s", dot).text)))
        *dot = '\0';
    const struct label result = label("%s", plain ? plain : bare);
    free(plain);
    free(bare);
    return result;
}

struct label module_symbol(struct module *module, uint64_t address, uint64_t *offset,
                           uint64_t *size)
{
    module_symbols(module);
    const struct symbol *symbols = module->by_address.items;
    const size_t after = VEC_COUNT_UP_TO(&module->by_address, address, address);
    /* In a stripped file the nearest symbol is usually some other function. */
    if (!after || address - symbols[after - 1].address >= symbols[after - 1].size)
        return (struct label){0};
    *offset = address - symbols[after - 1].address;
    *size = symbols[after - 1].size;
    return module_demangle(symbols[after - 1].name);
}
