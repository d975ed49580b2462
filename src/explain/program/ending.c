#include "explain/program/ending.h"

#include <signal.h>

#include "model/endings.h"

struct program_ending program_ending_of(const struct program *program, const struct trace *trace)
{
    struct program_ending found = {.own = trace_process(trace, program->key.process)->ending};
    for (process_id id = 1; id < trace_process_limit(trace); id++) {
        const struct process *process = trace_process(trace, id);
        /* Launchers kill their helpers as a matter of course, so that counts only if the run then
         * failed. It may be the kernel's doing, for lack of memory. */
        const bool was_killed = process->ending.signal == SIGKILL && found.own.status;
        if (id == program->key.process || !program->members[process->main] ||
            !(ending_is_crash(process->ending) || was_killed))
            continue;
        if (!found.crashes++)
            found.first_crashed = id;
    }
    return found;
}

bool program_has_crashed(struct program_ending ending, const struct trace *trace)
{
    return ending_is_crash(ending.own) ||
           ending_is_crash(trace_process(trace, ending.first_crashed)->ending);
}
