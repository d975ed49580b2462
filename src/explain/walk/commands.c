#include "explain/walk/commands.h"

#include "explain/program/subjects.h"

static bool is_started_command(const struct analysis *analysis, process_id process)
{
    const process_id parent = trace_process(analysis->trace, process)->parent;
    return parent && analysis->program.members[trace_process(analysis->trace, parent)->main] &&
           process_is_command(analysis->trace, process);
}

static bool has_started_command(const struct analysis *analysis)
{
    VEC_EACH (total, &analysis->totals.threads)
        if (total->path &&
            is_started_command(analysis, trace_thread(analysis->trace, total->thread)->process))
            return true;
    return false;
}

static nanos time_alone(struct cursor *levels, nanos start, nanos end)
{
    nanos time = 0;
    for (const struct slice *level = cursor_seek(levels, start); level && level->start < end;
         level = cursor_next(levels))
        if (!level_is_parallel(level->state))
            time += nanos_overlap(level->start, level->end, start, end);
    return time;
}

struct path_commands path_commands_find(const struct analysis *analysis)
{
    struct path_commands commands = {0};
    if (!has_started_command(analysis))
        return commands;
    struct map by_process = {0};
    struct cursor path = CURSOR(analysis->store, PATH_TRACK);
    struct cursor levels = CURSOR(analysis->store, CONCURRENCY_TRACK);
    const struct totals *totals = &analysis->totals;
    for (const struct slice *step = cursor_seek(&path, totals->start);
         step && step->start < totals->end; step = cursor_next(&path)) {
        const process_id process = trace_thread(analysis->trace, step->thread)->process;
        const nanos start = MAX(step->start, totals->start);
        const nanos end = MIN(step->end, totals->end);
        struct path_command *command = MAP_ITEM(&by_process, 0, process, &commands,
                                                (struct path_command){process, .first = start});
        command->last = end;
        command->time += end - start;
        command->alone += time_alone(&levels, start, end);
    }
    cursor_close(&path);
    cursor_close(&levels);
    map_free(&by_process);
    return commands;
}
