/* Marks for whywait: spans, counters and lock names. Copy this file into your program; there is
 * nothing to link (before glibc 2.34, add -ldl). Unless `whywait record` started the program, each
 * mark is one load and one branch. Names are copied, and cut at 200 bytes. MIT licence. */
#ifndef WHYWAIT_H
#define WHYWAIT_H

#include <dlfcn.h>
#include <stdint.h>

/* The numbers never change. */
enum whywait_mark {
    WHYWAIT_BEGIN,
    WHYWAIT_END,
    WHYWAIT_ASYNC_BEGIN,
    WHYWAIT_ASYNC_END,
    WHYWAIT_COUNTER,
    WHYWAIT_NAME
};

typedef void whywait_marker(int mark, const char *name, uint64_t number);
static whywait_marker *whywait_recorder;

__attribute__((constructor)) static void whywait_find_recorder(void)
{
    /* 0 is RTLD_DEFAULT, which strict modes hide. */
    whywait_recorder = __extension__(whywait_marker *) dlsym(0, "whywait_mark_1");
    dlerror();
}

static inline void whywait_mark(enum whywait_mark mark, const char *name, uint64_t number)
{
    if (__builtin_expect(whywait_recorder != 0, 0))
        whywait_recorder(mark, name, number);
}

/* Spans that nest, within one thread. */
static inline void whywait_begin(const char *name)
{
    whywait_mark(WHYWAIT_BEGIN, name, 0);
}

static inline void whywait_end(void)
{
    whywait_mark(WHYWAIT_END, "", 0);
}

/* Spans that may overlap, and end on any thread. The name and `id` pair them. */
static inline void whywait_async_begin(const char *name, uint64_t id)
{
    whywait_mark(WHYWAIT_ASYNC_BEGIN, name, id);
}

static inline void whywait_async_end(const char *name, uint64_t id)
{
    whywait_mark(WHYWAIT_ASYNC_END, name, id);
}

static inline void whywait_counter(const char *name, int64_t value)
{
    whywait_mark(WHYWAIT_COUNTER, name, (uint64_t)value);
}

/* Names the lock, condition, barrier or semaphore at `object`. Those that share a name count as
 * one. */
static inline void whywait_name(const void *object, const char *name)
{
    whywait_mark(WHYWAIT_NAME, name, (uintptr_t)object);
}

#endif
