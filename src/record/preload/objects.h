/* Notes about waiting for the program's objects and releasing them. */
#ifndef WW_RECORD_PRELOAD_OBJECTS_H
#define WW_RECORD_PRELOAD_OBJECTS_H

#include "model/trace.h"
#include "record/preload/log.h"

/* `wait` needs its address, kind and size. If this returns true, call wait_end. */
bool wait_begin(struct note wait, struct caller caller);
/* Returns `error`, which is 0 or an errno. */
int wait_end(const void *object, int error);

#define WAIT_ON(object, object_kind, ...)                                                          \
    ((struct note){.address = (uintptr_t)(object),                                                 \
                   .size = sizeof *(object),                                                       \
                   .kind = (object_kind),                                                          \
                   __VA_ARGS__})
/* The value of `call`, which returns 0 or an errno, with its wait noted. */
#define WAITING(wait, caller, call)                                                                \
    __extension__({                                                                                \
        const struct note noted = (wait);                                                          \
        wait_begin(noted, caller) ? wait_end((void *)(uintptr_t)noted.address, call) : (call);     \
    })

void release(const void *object, bool for_all, struct caller caller);
/* With no `site`, the object is destroyed. */
void made_at(const void *object, const void *site);

static inline uint32_t hash_of(const void *object)
{
    return (uint32_t)((uintptr_t)object * UINT64_C(0x9e3779b97f4a7c15) >> 40);
}

static inline _Atomic uint32_t *waiters_of(const void *object)
{
    return &log_shared->waiters[hash_of(object) % WAITER_COUNTS];
}

static inline bool may_have_waiters(const void *object)
{
    return log_shared && atomic_load_explicit(waiters_of(object), memory_order_relaxed);
}

#endif
