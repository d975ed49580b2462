/* Notes about waiting for the program's objects and releasing them. */
#ifndef WW_RECORD_PRELOAD_OBJECTS_H
#define WW_RECORD_PRELOAD_OBJECTS_H

#include "record/preload/library/layout.h"
#include "record/preload/library/log.h"

/* The note of a wait. Further arguments set more of its fields. */
#define WAIT_ON(object, object_kind, ...)                                                          \
    (&(struct note){.type = NOTE_WAIT,                                                             \
                    .wait = {.address = (uintptr_t)(object),                                       \
                             .size = sizeof *(object),                                             \
                             .kind = (object_kind),                                                \
                             __VA_ARGS__}})

/* If this returns true, call wait_end with the same note. `error` is 0 or an errno. */
bool wait_begin(struct note *note, const struct caller *caller);
void wait_end(const struct note *note, int error);

/* The value of `call`, with its wait noted. `error_of` turns that value into 0 or an errno. */
#define WAITING(wait, caller, error_of, call)                                                      \
    __extension__({                                                                                \
        struct note *wait_note = (wait);                                                           \
        const bool noted = wait_begin(wait_note, caller);                                          \
        const __auto_type outcome = (call);                                                        \
        if (noted)                                                                                 \
            wait_end(wait_note, error_of(outcome));                                                \
        outcome;                                                                                   \
    })
#define AS_RETURNED(result) (result)
#define FROM_ERRNO(result) ((result) < 0 ? errno : 0)
#define FROM_C11(result) ((result) == thrd_timedout ? ETIMEDOUT : 0)

static inline uint32_t object_hash(uintptr_t address)
{
    return (uint32_t)(address * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

/* Objects share counters, and a cancelled wait stays counted, so it can be wrongly true. That only
 * costs a needless note. */
static inline bool is_awaited(const void *object)
{
    const struct shared_control *control = log_state.control;
    return control &&
           atomic_load_explicit(&control->waiters[object_hash((uintptr_t)object) % WAITER_COUNTERS],
                                memory_order_relaxed);
}

/* The C library's mark is better than our count, because it tells whether this release wakes. */
static inline bool mutex_is_awaited(const void *mutex)
{
    return __builtin_expect(layout.marks_sleepers && layout_is_plain(mutex), 1)
               ? layout_word(mutex, layout.state) == STATE_AWAITED
               : is_awaited(mutex);
}

static inline bool c11_is_awaited(const void *mutex)
{
    return layout.c11_is_alike ? mutex_is_awaited(mutex) : is_awaited(mutex);
}

void note_release(const void *object, bool for_all, const struct caller *caller);
/* With no `site`, the object is destroyed. */
void remember_site(const void *object, const void *site);

/* These define wrappers. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists
// clang-format off
#define RELEASER(name, type, awaited, for_all)                                                     \
    __attribute__((noinline)) static int wake_in_##name(type *object)                              \
    {                                                                                              \
        note_release(object, for_all, CALLER);                                                     \
        return REAL(name)(object);                                                                 \
    }                                                                                              \
    EXPORT int name(type *object)                                                                  \
    {                                                                                              \
        return __builtin_expect(awaited(object), 0) ? wake_in_##name(object) : REAL(name)(object); \
    }
#define MAKER(name, parameters, arguments)                                                         \
    EXPORT int name parameters                                                                     \
    {                                                                                              \
        remember_site(object, __builtin_return_address(0));                                        \
        return REAL(name) arguments;                                                               \
    }
#define DESTROYER(result, name, type)                                                              \
    EXPORT result name(type *object)                                                               \
    {                                                                                              \
        remember_site(object, NULL);                                                               \
        return REAL(name)(object);                                                                 \
    }
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

#endif
