#include "symbols/spaces.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "model/runtimes/generated.h"

/* No file's data lies further than this after its code. */
#define DATA_REACH (UINT64_C(1) << 32)
/* A damaged trace could make a process its own ancestor. */
#define GENERATIONS_MAX 256
/* Each takes a module and may keep a file open, so the code of later ones gets no names. */
#define GENERATORS_MAX 4096
#define PAGE_BYTES 4096
#define LOCATED_PAGES 1024

struct history {
    int32_t pid;
    VEC(struct space_change) changes; /* in time order */
};

/* A page of a process's code, as it has been mapped since the process last changed. */
struct located_page {
    int32_t pid;
    uint32_t module;
    uint64_t page, bias;
    nanos since;
    uint64_t change_count;
};

static struct history *history_of(const struct spaces *spaces, int32_t pid)
{
    const uint32_t number = map_get(&spaces->history_by_pid, 0, (uint64_t)pid);
    return number ? &spaces->histories.items[number - 1] : NULL;
}

static void add_change(struct spaces *spaces, int32_t pid, struct space_change change)
{
    if (!history_of(spaces, pid)) {
        VEC_PUSH(&spaces->histories, (struct history){.pid = pid});
        map_put(&spaces->history_by_pid, 0, (uint64_t)pid, (uint32_t)spaces->histories.count);
    }
    struct history *history = history_of(spaces, pid);
    change.pid = pid;
    spaces->change_count++;
    if (spaces->keeps_new_changes)
        VEC_PUSH(&spaces->new_changes, change);
    VEC_PUSH(&history->changes, change);
    struct space_change *at = VEC_LAST(&history->changes);
    for (; at > history->changes.items && at[-1].time > change.time; at--)
        *at = at[-1];
    *at = change;
}

void spaces_add_change(struct spaces *spaces, const struct space_change *change)
{
    add_change(spaces, change->pid, *change);
}

struct space_changes spaces_take_changes(struct spaces *spaces)
{
    struct space_changes changes = spaces->new_changes;
    for (size_t i = 0; !spaces->keeps_new_changes && i < spaces->histories.count; i++)
        VEC_EACH (change, &spaces->histories.items[i].changes)
            VEC_PUSH(&changes, *change);
    spaces->keeps_new_changes = true;
    spaces->new_changes = (struct space_changes){0};
    return changes;
}

void spaces_set_module(struct spaces *spaces, uint32_t id, const struct module_origin *origin)
{
    if (id > spaces->modules.count)
        VEC_PUSH(&spaces->modules, NULL);
    else
        module_free(spaces->modules.items[id - 1]);
    spaces->modules.items[id - 1] = module_new(origin);
}

static bool is_anonymous(const char *path)
{
    return strcmp(path, "//anon") == 0 || strncmp(path, "[anon", strlen("[anon")) == 0 ||
           strncmp(path, "/anon_hugepage", strlen("/anon_hugepage")) == 0;
}

static void map_generated(struct spaces *spaces, struct space space, uint64_t start, uint64_t end)
{
    const uint32_t pid = spaces->generators.count < GENERATORS_MAX ? (uint32_t)space.pid : 0;
    uint32_t module = map_get(&spaces->module_by_identity, 1, (uint32_t)space.pid);
    module = module ? module : map_get(&spaces->module_by_identity, 1, pid);
    if (!module) {
        VEC_PUSH(&spaces->modules, module_new(&(struct module_origin){.path = GENERATED_MODULE}));
        module = (uint32_t)spaces->modules.count;
        map_put(&spaces->module_by_identity, 1, pid, module);
        if (pid) {
            VEC_PUSH(&spaces->generators,
                     (struct generator){space.pid, .map = perf_map_new(space.pid)});
            map_put(&spaces->generator_by_module, 0, module, (uint32_t)spaces->generators.count);
        }
    }
    add_change(
        spaces, space.pid,
        (struct space_change){space.time, CHANGE_MAP, 0, module, start, end, .offset = start});
}

void spaces_map(struct spaces *spaces, struct space space, const struct module_origin *origin,
                uint64_t offset)
{
    if (is_anonymous(origin->path)) {
        map_generated(spaces, space, origin->start, origin->end);
        return;
    }
    const uint64_t identity = map_hash(origin->path, strlen(origin->path)) ^ origin->inode;
    uint32_t module = map_get(&spaces->module_by_identity, 0, identity);
    if (!module) {
        VEC_PUSH(&spaces->modules, module_new(origin));
        module = (uint32_t)spaces->modules.count;
        map_put(&spaces->module_by_identity, 0, identity, module);
    }
    /* The newest user of a file is the likeliest to be alive when it is opened. */
    struct module *known = spaces->modules.items[module - 1];
    if (!known->elf && origin->pid) {
        const char *path = known->origin.path;
        known->origin = *origin;
        known->origin.path = path;
        known->tried = false;
    }
    add_change(spaces, space.pid,
               (struct space_change){space.time, CHANGE_MAP, 0, module, origin->start, origin->end,
                                     .offset = offset});
}

void spaces_exec(struct spaces *spaces, struct space space)
{
    add_change(spaces, space.pid, (struct space_change){.time = space.time, .kind = CHANGE_EXEC});
}

void spaces_fork(struct spaces *spaces, struct space space, int32_t parent)
{
    add_change(spaces, space.pid,
               (struct space_change){.time = space.time, .kind = CHANGE_FORK, .parent = parent});
}

void spaces_adopt(struct spaces *spaces, struct space space)
{
    add_change(spaces, space.pid, (struct space_change){.time = space.time, .kind = CHANGE_READ});
}

void spaces_read(struct spaces *spaces, struct space space)
{
    FILE *maps = fopen(label("/proc/%d/maps", space.pid).text, "re");
    spaces_adopt(spaces, space);
    char *line = NULL;
    for (size_t room = 0; maps && getline(&line, &room, maps) > 0;) {
        struct module_origin origin = {.pid = space.pid};
        uint64_t offset = 0;
        char modes[5];
        int path = 0;
        line[strcspn(line, "\n")] = '\0';
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
                   &origin.start, &origin.end, modes, &offset, &origin.inode, &path) < 5 ||
            modes[2] != 'x')
            continue;
        origin.path = line[path] ? line + path : "[anon]";
        spaces_map(spaces, space, &origin, offset);
    }
    free(line);
    if (maps)
        fclose(maps);
}

/* Goes back through a process's changes, and on into its parent's as they were at the fork. */
struct retrace {
    const struct spaces *spaces;
    const struct space_change *first, *at;
    int generations;
};

static void turn_to(struct retrace *retrace, struct space space)
{
    const struct history *history =
        retrace->generations++ < GENERATIONS_MAX ? history_of(retrace->spaces, space.pid) : NULL;
    retrace->first = retrace->at = history ? history->changes.items : NULL;
    if (history)
        retrace->at += history->changes.count;
    while (retrace->at != retrace->first && retrace->at[-1].time > space.time)
        retrace->at--;
}

static struct retrace retrace_from(const struct spaces *spaces, struct space space)
{
    struct retrace retrace = {.spaces = spaces};
    turn_to(&retrace, space);
    return retrace;
}

static const struct space_change *earlier(struct retrace *retrace)
{
    while (retrace->at != retrace->first) {
        const struct space_change *change = --retrace->at;
        if (change->kind != CHANGE_FORK)
            return change;
        turn_to(retrace, (struct space){change->parent, change->time});
    }
    return NULL;
}

bool spaces_descends(const struct spaces *spaces, struct space space)
{
    struct retrace retrace = retrace_from(spaces, space);
    const struct space_change *change = earlier(&retrace);
    while (change && change->kind != CHANGE_READ)
        change = earlier(&retrace);
    return change;
}

static struct location locate(struct spaces *spaces, const struct space_change *map,
                              uint64_t address)
{
    struct module *module = spaces->modules.items[map->module - 1];
    return (struct location){map->module, address - module_bias(module, map->start, map->offset)};
}

static struct location search_code(struct spaces *spaces, struct space space, uint64_t address,
                                   struct located_page *answer)
{
    struct retrace retrace = retrace_from(spaces, space);
    for (const struct space_change *map; (map = earlier(&retrace)) && map->kind == CHANGE_MAP;) {
        if (address < map->start || address >= map->end)
            continue;
        const struct location location = locate(spaces, map, address);
        const nanos since = VEC_LAST(&history_of(spaces, space.pid)->changes)->time;
        if (space.time >= since)
            *answer = (struct located_page){
                space.pid, location.module,     address / PAGE_BYTES, address - location.address,
                since,     spaces->change_count};
        return location;
    }
    return (struct location){0};
}

/* Each frame of each stack is asked about, and a process may have thousands of mappings. */
struct location spaces_locate_code(struct spaces *spaces, struct space space, uint64_t address)
{
    const uint64_t page = address / PAGE_BYTES;
    if (!spaces->located)
        spaces->located = mem_alloc(LOCATED_PAGES, sizeof *spaces->located);
    struct located_page *known =
        &spaces->located[map_scramble(page + (uint32_t)space.pid) % LOCATED_PAGES];
    if (known->page == page && known->pid == space.pid && space.time >= known->since &&
        known->change_count == spaces->change_count)
        return (struct location){known->module, address - known->bias};
    return search_code(spaces, space, address, known);
}

struct location spaces_locate_data(struct spaces *spaces, struct space space, uint64_t address)
{
    struct retrace retrace = retrace_from(spaces, space);
    for (const struct space_change *map; (map = earlier(&retrace)) && map->kind == CHANGE_MAP;) {
        if (address - map->start >= DATA_REACH)
            continue;
        const struct location location = locate(spaces, map, address);
        if (module_is_data(spaces_module(spaces, location), location.address))
            return location;
    }
    return (struct location){0};
}

bool spaces_find_module(struct spaces *spaces, struct space space, const struct module *module,
                        uint64_t *bias)
{
    struct retrace retrace = retrace_from(spaces, space);
    for (const struct space_change *map; (map = earlier(&retrace)) && map->kind == CHANGE_MAP;) {
        if (spaces->modules.items[map->module - 1] == module) {
            *bias = map->start - locate(spaces, map, map->start).address;
            return true;
        }
    }
    return false;
}

int32_t spaces_pid(const struct spaces *spaces, size_t index)
{
    return spaces->histories.items[index].pid;
}

static bool is_alive(int32_t pid)
{
    return kill(pid, 0) == 0 || errno != ESRCH;
}

void spaces_forget(struct spaces *spaces, nanos time)
{
    /* The living may owe their mappings to any of their ancestors. */
    struct map needed = {0};
    VEC_EACH (history, &spaces->histories) {
        const struct history *kept =
            VEC_LAST(&history->changes)->time >= time || is_alive(history->pid) ? history : NULL;
        while (kept && !map_get(&needed, 0, (uint64_t)kept->pid)) {
            map_put(&needed, 0, (uint64_t)kept->pid, 1);
            const struct space_change *fork = VEC_LAST(&kept->changes);
            while (fork > kept->changes.items && fork->kind != CHANGE_FORK)
                fork--;
            kept = fork->kind == CHANGE_FORK ? history_of(spaces, fork->parent) : NULL;
        }
    }
    size_t count = 0;
    map_free(&spaces->history_by_pid);
    VEC_EACH (history, &spaces->histories) {
        if (map_get(&needed, 0, (uint64_t)history->pid)) {
            spaces->histories.items[count++] = *history;
            map_put(&spaces->history_by_pid, 0, (uint64_t)history->pid, (uint32_t)count);
        } else {
            VEC_FREE(&history->changes);
        }
    }
    spaces->histories.count = count;
    spaces->change_count++;
    map_free(&needed);
}

void spaces_free(struct spaces *spaces)
{
    VEC_EACH (module, &spaces->modules)
        module_free(*module);
    VEC_EACH (history, &spaces->histories)
        VEC_FREE(&history->changes);
    VEC_EACH (generator, &spaces->generators)
        perf_map_free(generator->map);
    free(spaces->located);
    VEC_FREE(&spaces->new_changes);
    VEC_FREE(&spaces->generators);
    map_free(&spaces->generator_by_module);
    VEC_FREE(&spaces->modules);
    VEC_FREE(&spaces->histories);
    map_free(&spaces->module_by_identity);
    map_free(&spaces->history_by_pid);
}
