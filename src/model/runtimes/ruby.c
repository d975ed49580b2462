/* Ruby's global lock. A thread waits for it on a condition of its own, the same on which it sleeps,
 * so only its stack tells which it does.
 *
 * Ruby's own frames are not read, so the interpreter's named functions are all that says what a
 * thread does. They count as the program's, except for those of the lock. */
#include "model/runtimes/ruby.h"

#include <string.h>

#include "model/runtimes/runtimes.h"

static const char LOCK_NAME[] = "Ruby's global lock (GVL)";

#define TAKING(function)                                                                           \
    {                                                                                              \
        (function), .futex_kind = OBJECT_MUTEX, .object = LOCK_NAME, .borrows_futex = true         \
    }

static const struct frame_rule RULES[] = {
    TAKING(RUBY_LOCK_TAKER_NAME),
    TAKING("gvl_acquire*"),
    TAKING("gvl_yield*"),
    TAKING("do_gvl_timer*"),
    TAKING("thread_sched_to_running*"),
    TAKING("thread_sched_yield*"),
    TAKING("rb_thread_schedule_limits*"),
    {0},
};

/* It is on the heap, so this row only gives its advice. */
#define NO_VARIABLE "(none)"

static const struct variable_rule VARIABLES[] = {
    {NO_VARIABLE, LOCK_NAME,
     "Only one thread runs Ruby code at a time, for up to 100 ms. Move the holder's work to "
     "another "
     "process, or run more processes with fewer threads."},
    {0},
};

bool ruby_is_interpreter(const char *path)
{
    return runtime_matches_any(PATTERNS("libruby*", "ruby", "ruby[0-9]*"), basename(path));
}

static bool owns(const struct frame_text *frame)
{
    const char *const *const of_lock =
        PATTERNS(RUBY_LOCK_TAKER_NAME, "gvl_*", "do_gvl_timer*", "thread_sched_*",
                 "rb_thread_schedule_limits*", "rb_native_cond_*", "native_cond_timedwait*",
                 "rb_native_mutex_*", "*+0x*");
    return ruby_is_interpreter(frame->module) && runtime_matches_any(of_lock, frame->function);
}

const struct runtime RUBY_RUNTIME = {
    .name = "Ruby",
    .owns = owns,
    .rules = RULES,
    .variables = VARIABLES,
};
