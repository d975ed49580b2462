#include "symbols/perf_map.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "model/runtimes/generated.h"
#include "symbols/perf_map_mark.h"

#define FILE_BYTES_MAX ((off_t)256 << 20)
#define READ_BYTES 65536
/* No compiler makes a function as large as this. */
#define CODE_BYTES_MAX (4 << 20)
#define BLOCK_BYTES 4096
#define LINKS_MAX (2 * PERF_MAP_LINES_MAX)
/* A block holds a hundred functions at most, so older ones than this have been overwritten. */
#define SEARCH_MAX 4096

struct code {
    uint64_t start;
    uint32_t size;
    name_id name;
};

/* Each block of addresses has a list of the code that touches it, newest first. */
struct link {
    uint32_t line, next;
};

struct perf_map {
    int32_t pid;
    int fd;
    off_t offset;
    bool in_long_line; /* whose rest is skipped */
    bool is_hotspot;
    bool is_empty;
    struct names names;
    VEC(struct code) lines;
    VEC(struct link) links;
    struct map first_link; /* by block */
};

static int32_t inner_pid_of(int32_t pid)
{
    FILE *status = fopen(label("/proc/%d/status", pid).text, "re");
    char line[256];
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "NSpid:\t", strlen("NSpid:\t")) == 0)
            pid = atoi(strrchr(line, '\t'));
    if (status)
        fclose(status);
    return pid;
}

struct temporary_folder temporary_folder_of(int32_t pid)
{
    const int flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
    struct stat process;
    struct stat root;
    if (stat(label("/proc/%d", pid).text, &process) != 0 ||
        stat(label("/proc/%d/root", pid).text, &root) != 0)
        return (struct temporary_folder){open("/tmp", flags), pid, geteuid()};
    struct stat own_root;
    const bool is_ours = stat("/", &own_root) == 0 && own_root.st_dev == root.st_dev &&
                         own_root.st_ino == root.st_ino;
    /* A link in a container would be followed from our root, and so out of the container. */
    return (struct temporary_folder){
        open(label("/proc/%d/root/tmp", pid).text, flags | (is_ours ? 0 : O_NOFOLLOW)),
        inner_pid_of(pid), process.st_uid};
}

static struct label file_name(const struct temporary_folder *folder)
{
    return label("perf-%d.map", folder->inner_pid);
}

/* A link of either kind could make us read, and so reveal, a file that its maker cannot. */
static bool find_file(const struct temporary_folder *folder, struct stat *status)
{
    return fstatat(folder->fd, file_name(folder).text, status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISREG(status->st_mode) && status->st_nlink == 1;
}

static int open_file(const struct temporary_folder *folder, bool *is_empty)
{
    struct stat found;
    struct stat opened;
    if (!find_file(folder, &found) ||
        (found.st_uid && found.st_uid != folder->owner && found.st_uid != geteuid()))
        return -1;
    /* The process may not have opened it yet, so it is too early to remove it. */
    *is_empty = found.st_size == 0;
    if (*is_empty)
        return -1;
    const int fd = openat(folder->fd, file_name(folder).text,
                          O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (fd >= 0 && (fstat(fd, &opened) != 0 || opened.st_ino != found.st_ino)) {
        close(fd);
        return -1;
    }
    if (fd >= 0 && found.st_mode & PERF_MAP_MARK)
        unlinkat(folder->fd, file_name(folder).text, 0);
    return fd;
}

bool perf_map_remove_marked(int32_t pid, bool has_ended)
{
    const struct temporary_folder folder = temporary_folder_of(pid);
    struct stat status;
    if (folder.fd < 0)
        return true;
    const bool is_marked = find_file(&folder, &status) && status.st_mode & PERF_MAP_MARK;
    const bool is_too_early = is_marked && !has_ended && status.st_size == 0;
    if (is_marked && !is_too_early)
        unlinkat(folder.fd, file_name(&folder).text, 0);
    close(folder.fd);
    return !is_too_early;
}

struct perf_map *perf_map_new(int32_t pid)
{
    struct perf_map *map = mem_alloc(1, sizeof *map);
    *map = (struct perf_map){.pid = pid, .fd = -1};
    return map;
}

static bool take_number(char **text, uint64_t *number)
{
    if (!isxdigit((unsigned char)**text))
        return false;
    *number = strtoull(*text, text, 16);
    return *(*text)++ == ' ';
}

static void add_line(struct perf_map *map, char *text)
{
    uint64_t start = 0;
    uint64_t size = 0;
    if (!take_number(&text, &start) || !take_number(&text, &size) || !*text || !size ||
        size > CODE_BYTES_MAX || start > UINT64_MAX - size ||
        map->lines.count + 1 >= PERF_MAP_LINES_MAX || map->links.count >= LINKS_MAX)
        return;
    map->is_hotspot |= strcmp(text, "Interpreter") == 0;
    VEC_PUSH(&map->lines, (struct code){start, (uint32_t)size, names_intern(&map->names, text)});
    for (uint64_t block = start / BLOCK_BYTES; block <= (start + size - 1) / BLOCK_BYTES; block++) {
        VEC_PUSH(&map->links,
                 (struct link){(uint32_t)map->lines.count, map_get(&map->first_link, 0, block)});
        map_put(&map->first_link, 0, block, (uint32_t)map->links.count);
    }
}

/* Returns how many bytes were used. A last line with no end is still being written. */
static size_t add_lines(struct perf_map *map, char *bytes, size_t size)
{
    char *line = bytes;
    for (char *end; (end = memchr(line, '\n', size - (size_t)(line - bytes))); line = end + 1) {
        *end = '\0';
        if (!map->in_long_line)
            add_line(map, line);
        map->in_long_line = false;
    }
    map->in_long_line |= line == bytes && size == READ_BYTES;
    return map->in_long_line ? size : (size_t)(line - bytes);
}

void perf_map_read(struct perf_map *map)
{
    if (map->fd < 0) {
        const struct temporary_folder folder = temporary_folder_of(map->pid);
        if (folder.fd < 0)
            return;
        map->fd = open_file(&folder, &map->is_empty);
        close(folder.fd);
    }
    char bytes[READ_BYTES];
    for (size_t used = 1; map->fd >= 0 && used && map->offset < FILE_BYTES_MAX;) {
        const ssize_t size = pread(map->fd, bytes, sizeof bytes, map->offset);
        used = size > 0 ? add_lines(map, bytes, (size_t)size) : 0;
        map->offset += (off_t)used;
    }
}

bool perf_map_is_expected(const struct perf_map *map)
{
    return map->fd >= 0 || map->is_empty;
}

uint32_t perf_map_find(const struct perf_map *map, uint64_t address)
{
    uint32_t number = map_get(&map->first_link, 0, address / BLOCK_BYTES);
    for (int tries = 0; number && tries < SEARCH_MAX; tries++) {
        const struct link link = map->links.items[number - 1];
        const struct code *code = &map->lines.items[link.line - 1];
        if (address - code->start < code->size)
            return link.line;
        number = link.next;
    }
    return 0;
}

/* Cuts ":12" off the end, and returns the number; or 0. */
static uint32_t cut_number(char *text)
{
    char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
        return 0;
    *colon = '\0';
    return (uint32_t)strtoul(colon + 1, NULL, 10);
}

/* V8 writes "JS:*render /srv/app.js:12:7", where the sign tells how far it is optimised, with an
 * "o" before it if that was done inside a loop. A function may have no name, or one with a space,
 * as in "get length". */
static bool name_as_v8(char *text, struct names *names, struct frame *frame)
{
    char *function = strchr(text, ':');
    if (!function || memchr(text, ' ', (size_t)(function - text)) || !strchr(function, ' '))
        return false;
    const uint32_t last = cut_number(function + 1);
    if (!last)
        return false;
    const uint32_t before_last = cut_number(function + 1);
    function++;
    function += function[0] == 'o' && (function[1] == '*' || function[1] == '+');
    function += strspn(function, "~^+*'");
    char *space = strstr(function, " /") ? strstr(function, " /") : strrchr(function, ' ');
    *space = '\0';
    const char *file = space + 1;
    file += strncmp(file, "file://", strlen("file://")) == 0 ? strlen("file://") : 0;
    frame->function = names_intern(names, *function ? function : "(anonymous)");
    frame->file = names_intern(names, file);
    frame->line = before_last ? before_last : last;
    return true;
}

/* HotSpot writes "void com.shop.Cart.add(int)" for a method. All else is its own code. */
static void name_as_hotspot(char *text, struct names *names, struct frame *frame)
{
    char *open = strchr(text, '(');
    char *space = strchr(text, ' ');
    const bool is_method = open && space && space < open && open[-1] != ' ' &&
                           memchr(space, '.', (size_t)(open - space));
    if (is_method)
        *open = '\0';
    frame->function = names_intern(names, is_method ? space + 1 : text);
    frame->module = names_intern(names, is_method ? JAVA_MODULE : JVM_STUBS_MODULE);
}

void perf_map_name(const struct perf_map *map, uint32_t line, struct names *names,
                   struct frame *frame)
{
    char *text = mem_strdup(names_text(&map->names, map->lines.items[line - 1].name));
    if (map->is_hotspot)
        name_as_hotspot(text, names, frame);
    else if (name_as_v8(text, names, frame))
        frame->module = names_intern(names, JAVASCRIPT_MODULE);
    else
        frame->function = names_intern(names, text);
    free(text);
}

void perf_map_free(struct perf_map *map)
{
    if (map->fd >= 0)
        close(map->fd);
    names_free(&map->names);
    VEC_FREE(&map->lines);
    VEC_FREE(&map->links);
    map_free(&map->first_link);
    free(map);
}
