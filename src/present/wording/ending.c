#include "present/wording/ending.h"

#include <signal.h>

#include "explain/program/ending.h"
#include "model/endings.h"
#include "present/wording/words.h"

static struct label words_of_end(const struct analysis *analysis, process_id id)
{
    const struct process *process = trace_process(analysis->trace, id);
    const struct process_end end = process->ending;
    const struct label name = words_process(analysis, id);
    const nanos after = trace_thread(analysis->trace, process->main)->end - analysis->program.start;
    if (!end.signal)
        return label("%s failed with exit status %u", name.text, end.status);
    const char *verb = ending_is_crash(end)    ? "crashed with"
                       : end.signal == SIGKILL ? "was killed by"
                                               : "was ended by";
    return label("%s %s %s after %s", name.text, verb, signal_name(end.signal).text,
                 nanos_span(MAX(after, 0)).text);
}

struct label ending_words(const struct analysis *analysis)
{
    const struct program_ending ending = program_ending_of(&analysis->program, analysis->trace);
    struct label own = {0};
    if (ending.own.signal || ending.own.status)
        own = words_of_end(analysis, analysis->program.key.process);
    if (!ending.crashes)
        return own;
    const struct label more =
        ending.crashes > 1 ? label(", the first of %u", ending.crashes) : (struct label){0};
    return label("%s%s%s%s", words_of_end(analysis, ending.first_crashed).text, more.text,
                 *own.text ? ", and " : "", own.text);
}

struct label ending_describe(const struct analysis *analysis)
{
    const struct program_ending ending = program_ending_of(&analysis->program, analysis->trace);
    const struct label words = ending_words(analysis);
    if (!*words.text)
        return words;
    const bool is_cut_short = ending.own.signal || (ending.own.status && ending.crashes);
    const bool is_run = analysis->diagnosis.lead != JOB_REQUEST;
    return label("%s%s.", words.text, is_cut_short && is_run ? ", so this is not a whole run" : "");
}

const char *ending_mark(const struct analysis *analysis)
{
    const struct program_ending ending = program_ending_of(&analysis->program, analysis->trace);
    if (program_has_crashed(ending, analysis->trace))
        return "CRASHED";
    if (ending.own.signal == SIGKILL || ending.crashes)
        return "KILLED";
    return ending.own.status ? "FAILED" : "";
}
