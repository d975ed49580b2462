/* What each process had mapped where, and when. Changes may be told in any order. */
#ifndef WW_SYMBOLS_SPACES_H
#define WW_SYMBOLS_SPACES_H

#include "symbols/module.h"
#include "symbols/perf_map.h"

/* A process at a moment. */
struct space {
    int32_t pid;
    nanos time;
};

/* `module` counts from 1, and is 0 where nothing known is mapped. */
struct location {
    uint32_t module;
    uint64_t address;
};

/* A process that generates code. That code is a module of its own, with the process's addresses. */
struct generator {
    int32_t pid;
    struct perf_map *map;
    nanos map_due; /* code that is seen at this time or later needs the map to be read again */
    nanos map_gap; /* between searches for a map that was not there */
};

enum space_change_kind {
    CHANGE_FORK,
    CHANGE_EXEC,
    CHANGE_READ,
    CHANGE_MAP,
};

/* To one process's mappings. */
struct space_change {
    nanos time;
    enum space_change_kind kind;
    int32_t parent;
    uint32_t module;
    uint64_t start, end, offset;
    int32_t pid;
};

struct space_changes {
    struct space_change *items;
    size_t count, capacity;
};

/* A zeroed one is empty. */
struct spaces {
    VEC(struct module *) modules;
    struct map module_by_identity;
    VEC(struct generator) generators;
    struct map generator_by_module; /* counted from 1 */
    VEC(struct history) histories;
    struct map history_by_pid;
    struct located_page *located; /* recent answers of spaces_locate_code, or NULL */
    uint64_t change_count;        /* an answer holds only until this changes */
    bool keeps_new_changes;       /* once anybody has taken some */
    struct space_changes new_changes;
};

/* Executable mappings only. */
void spaces_map(struct spaces *spaces, struct space space, const struct module_origin *origin,
                uint64_t offset);
void spaces_exec(struct spaces *spaces, struct space space);
void spaces_fork(struct spaces *spaces, struct space space, int32_t parent);
/* Reads a living process's mappings, as if it had made them at `space.time`. */
void spaces_read(struct spaces *spaces, struct space space);
/* The same, for one whose present mappings are of no interest. */
void spaces_adopt(struct spaces *spaces, struct space space);
/* Whether it was read, or was forked from one that was, however distantly. */
bool spaces_descends(const struct spaces *spaces, struct space space);
/* The pid of one of `histories`. */
int32_t spaces_pid(const struct spaces *spaces, size_t index);
/* Forgets the processes that are gone and have changed nothing since `time`. */
void spaces_forget(struct spaces *spaces, nanos time);
/* The changes since the last call; at first, all. The caller frees them. */
struct space_changes spaces_take_changes(struct spaces *spaces);
/* These two rebuild the spaces of another day. `id` is a module's, or the next free one. */
void spaces_set_module(struct spaces *spaces, uint32_t id, const struct module_origin *origin);
void spaces_add_change(struct spaces *spaces, const struct space_change *change);
void spaces_free(struct spaces *spaces);

struct location spaces_locate_code(struct spaces *spaces, struct space space, uint64_t address);
struct location spaces_locate_data(struct spaces *spaces, struct space space, uint64_t address);
/* What to add to the module's addresses in that process. False if it does not have it mapped. */
bool spaces_find_module(struct spaces *spaces, struct space space, const struct module *module,
                        uint64_t *bias);

static inline struct module *spaces_module(const struct spaces *spaces, struct location location)
{
    return spaces->modules.items[location.module - 1];
}

#endif
