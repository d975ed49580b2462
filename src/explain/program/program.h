/* The program: which threads are under analysis, over what window, on how many CPUs. */
#ifndef WW_EXPLAIN_PROGRAM_PROGRAM_H
#define WW_EXPLAIN_PROGRAM_PROGRAM_H

#include "base/error.h"
#include "model/results.h"
#include "model/trace.h"

struct text_list {
    const char *items[32];
    size_t count;
};

/* What the user asked for. Zeroed, it asks for the defaults. */
struct program_choice {
    int32_t pid;
    bool all;
    uint32_t cpus;
    const char *end_thread;
    bool follow_holders;
    uint32_t jobs;                   /* as in the key */
    struct text_list idle, not_idle; /* functions, as globs */
};

struct program {
    struct program_key key;
    struct text_list idle, not_idle;
    VEC(thread_id) threads;   /* in order of first mention */
    VEC(thread_id) timelines; /* those, and the tasks that are kept */
    bool *members;            /* by thread id; of both */
    nanos start, end;
    bool end_chosen;   /* by the user */
    bool exits;        /* the path ends at the main thread's exit */
    int32_t pid;       /* 0 for all threads */
    struct label name; /* "demo (183)" */
};

/* Whether the member is among `threads`, which are all that use CPUs. */
static inline bool program_counts(const struct program *program, const struct trace *trace,
                                  thread_id member)
{
    return !trace_is_task(trace, member) || program->threads.count == program->timelines.count;
}

/* Free it whether or not this succeeds. */
bool program_choose(struct program *program, const struct trace *trace,
                    const struct program_choice *choice, struct error *error);
void program_free(struct program *program);

#endif
