/* Notes about waiting for the program's objects and releasing them. */
#ifndef WW_RECORD_PRELOAD_OBJECTS_H
#define WW_RECORD_PRELOAD_OBJECTS_H

#include "model/trace.h"
#include "record/preload/log.h"

/* `wait` needs its address, kind and size. If this returns true, call wait_end. */
bool wait_begin(struct note wait, struct caller caller);
/* Returns `error`, which is 0 or an errno. */
int wait_end(int error);

#define WAIT_ON(object, object_kind, ...)                                                          \
    ((struct note){.address = (uintptr_t)(object),                                                 \
                   .size = sizeof *(object),                                                       \
                   .kind = (object_kind),                                                          \
                   __VA_ARGS__})
/* The value of `call`, which returns 0 or an errno, with its wait noted. */
#define WAITING(wait, caller, call) (wait_begin(wait, caller) ? wait_end(call) : (call))

void release(const void *object, bool for_all, struct caller caller);
/* With no `site`, the object is destroyed. */
void made_at(const void *object, const void *site);

#endif
