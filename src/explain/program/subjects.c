#include "explain/program/subjects.h"

bool process_is_command(const struct trace *trace, process_id id)
{
    const struct process *process = trace_process(trace, id);
    const struct process *parent = trace_process(trace, process->parent);
    if (process->arguments && parent->arguments)
        return process->arguments != parent->arguments;
    return trace_thread(trace, process->main)->name != trace_thread(trace, parent->main)->name;
}

/* The process that the others descend from is named in every heading. A server's files, such as its
 * settings, are not its work. */
static bool has_telling_subject(const struct trace *trace, const struct program *program,
                                process_id id)
{
    const struct process *process = trace_process(trace, id);
    return process->works_on && id != program->key.process && process_is_command(trace, id) &&
           !trace_thread(trace, process->main)->service;
}

enum subject_use *subjects_find(const struct trace *trace, const struct program *program)
{
    enum subject_use *uses = mem_alloc(trace_process_limit(trace), sizeof *uses);
    struct map firsts = {0};
    for (process_id id = 1; id < trace_process_limit(trace); id++) {
        if (!has_telling_subject(trace, program, id))
            continue;
        const struct process *process = trace_process(trace, id);
        const name_id name = trace_thread(trace, process->main)->name;
        const process_id twin = map_get(&firsts, name, process->works_on);
        uses[id] = twin ? SUBJECT_SHARED : SUBJECT_UNIQUE;
        if (twin)
            uses[twin] = SUBJECT_SHARED;
        else
            map_put(&firsts, name, process->works_on, id);
    }
    map_free(&firsts);
    return uses;
}
