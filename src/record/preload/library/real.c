#include "record/preload/library/real.h"

#include <errno.h>
#include <link.h>
#include <stdint.h>

#include "record/preload/library/strings.h"

#define VERSION_HIDDEN 0x8000

/* glibc has the first and musl the second. */
#pragma weak _r_debug
extern struct r_debug *_dl_debug_addr __attribute__((weak));

struct symbol_table {
    const ElfW(Sym) * symbols;
    const char *names;
    const ElfW(Half) * versions;
    const uint32_t *gnu_hash, *sysv_hash;
};

static const void *dynamic_table(const struct link_map *file, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = file->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag) /* Only some loaders add the file's base to it. */
            return (const void *)(entry->d_un.d_ptr +
                                  (entry->d_un.d_ptr < file->l_addr ? file->l_addr : 0));
    return NULL;
}

/* Of a function's versions, only the one that a new program would be linked to counts. */
static bool defines(const struct symbol_table *table, uint32_t index, const char *name)
{
    const ElfW(Sym) *symbol = &table->symbols[index];
    const char *rest = string_after(table->names + symbol->st_name, name);
    return rest && !*rest && symbol->st_shndx != SHN_UNDEF &&
           !(table->versions && table->versions[index] & VERSION_HIDDEN);
}

static uint32_t search_gnu_hash(const struct symbol_table *table, const char *name)
{
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (uint8_t)*at;
    const uint32_t bucket_count = table->gnu_hash[0];
    const uint32_t first_hashed = table->gnu_hash[1];
    const uint32_t filter_words = table->gnu_hash[2];
    const uint32_t *buckets = table->gnu_hash + 4 + filter_words * (sizeof(ElfW(Addr)) / 4);
    const uint32_t *hashes = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        const uint32_t entry = hashes[index - first_hashed];
        if ((entry | 1) == (hash | 1) && defines(table, index, name))
            return index;
        if (entry & 1) /* It is the bucket's last. */
            break;
    }
    return 0;
}

/* Files with only the older table are rare, so it serves just to count their symbols. */
static uint32_t search_all(const struct symbol_table *table, const char *name)
{
    for (uint32_t index = 1; table->sysv_hash && index < table->sysv_hash[1]; index++)
        if (defines(table, index, name))
            return index;
    return 0;
}

static void *function_in(const struct link_map *file, const char *name)
{
    const struct symbol_table table = {
        dynamic_table(file, DT_SYMTAB), dynamic_table(file, DT_STRTAB),
        dynamic_table(file, DT_VERSYM), dynamic_table(file, DT_GNU_HASH),
        dynamic_table(file, DT_HASH)};
    if (!table.symbols || !table.names)
        return NULL;
    const uint32_t index =
        table.gnu_hash ? search_gnu_hash(&table, name) : search_all(&table, name);
    if (!index)
        return NULL;
    void *address = (void *)(file->l_addr + table.symbols[index].st_value);
    const bool indirect = ELF64_ST_TYPE(table.symbols[index].st_info) == STT_GNU_IFUNC;
    return indirect ? ((void *(*)(uint64_t))address)(0) : address;
}

static const struct link_map *first_file(void)
{
    const struct r_debug *loader = &_dl_debug_addr ? _dl_debug_addr : &_r_debug;
    return loader ? loader->r_map : NULL;
}

static const struct link_map *own_file(void)
{
    const struct link_map *file = first_file();
    while (file && file->l_ld != _DYNAMIC)
        file = file->l_next;
    return file;
}

static bool is_in_scope(const struct link_map *file, enum real_scope scope)
{
    const char *name = file->l_name ? string_file_name(file->l_name) : "";
    if (scope == SCOPE_LIBC)
        return string_after(name, "libc.so") || string_after(name, "libpthread.so") ||
               string_after(name, "ld-musl-") || string_after(name, "libc.musl-");
    return scope != SCOPE_VDSO || !*name || string_after(name, "linux-");
}

void *real_look_up(const char *name, enum real_scope scope)
{
    const struct link_map *own = own_file();
    const struct link_map *file = scope == SCOPE_NEXT && own ? own->l_next : first_file();
    for (; own && file; file = file->l_next) {
        void *function = is_in_scope(file, scope) ? function_in(file, name) : NULL;
        if (function)
            return function;
    }
    return NULL;
}

static long fail_as_missing(void)
{
    errno = ENOSYS;
    return -1;
}

void *real_find(struct real *real)
{
    real->function = real_look_up(real->name, real->scope);
    return real->function ? real->function : (void *)fail_as_missing;
}

bool real_find_all(void)
{
    extern struct real __start_ww_real[] __attribute__((visibility("hidden")));
    extern struct real __stop_ww_real[] __attribute__((visibility("hidden")));
    bool complete = true;
    for (struct real *real = __start_ww_real; real != __stop_ww_real; real++) {
        real_find(real);
        complete &= real->function || real->scope != SCOPE_LIBC;
    }
    return complete;
}

const char *real_own_path(void)
{
    const struct link_map *own = own_file();
    return own && own->l_name ? own->l_name : "";
}
