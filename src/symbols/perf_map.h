/* The file /tmp/perf-PID.map, in which a process names the code that it generates. Each line is a
 * start and a size in hexadecimal, and a name. An address can be used again, so a later line
 * outranks an earlier one. Anybody can put anything in /tmp, so the file is untrusted. */
#ifndef WW_SYMBOLS_PERF_MAP_H
#define WW_SYMBOLS_PERF_MAP_H

#include <sys/types.h>

#include "model/trace.h"

/* Later lines are left out. */
#define PERF_MAP_LINES_MAX (1U << 22)

/* A process's own /tmp, which in a container is not ours. */
struct temporary_folder {
    int fd;            /* -1 if it cannot be opened */
    int32_t inner_pid; /* as the process sees it */
    uid_t owner;       /* of the process; ourselves if it has gone */
};

struct perf_map;

/* Close the result's `fd`. A process that has gone is taken to have shared our /tmp. */
struct temporary_folder temporary_folder_of(int32_t pid);

struct perf_map *perf_map_new(int32_t pid);
/* Reads the lines that are new, first opening the file if it has appeared. */
void perf_map_read(struct perf_map *map);
/* Whether the last read found the file, even if that is still empty. */
bool perf_map_is_expected(const struct perf_map *map);
/* The line that now covers the address, counted from 1; or 0. */
uint32_t perf_map_find(const struct perf_map *map, uint64_t address);
/* Sets the function, and the file and line where the name has them. */
void perf_map_name(const struct perf_map *map, uint32_t line, struct names *names,
                   struct frame *frame);
void perf_map_free(struct perf_map *map);
/* Removes the process's map if it was written only for us. False if it is too early: a process that
 * has yet to open its map would only make another. */
bool perf_map_remove_marked(int32_t pid, bool has_ended);

#endif
