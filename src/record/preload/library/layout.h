/* What the library knows of the inside of the C library's locks. None of it is assumed: the
 * constructor makes locks of its own, uses them, and watches which words change. Whatever it cannot
 * learn that way is done without, at some cost in speed. */
#ifndef WW_RECORD_PRELOAD_LAYOUT_H
#define WW_RECORD_PRELOAD_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

/* One of the 32-bit words of a lock. */
struct lock_word {
    bool found;
    uint8_t index;
};

struct layout {
    /* No sanitizer or other interposer stands behind us, to see that a lock is tried first. */
    bool may_try;
    struct lock_word kind;
    uint32_t plain_kinds;   /* the bits of `kind` in mutexes on which a failed try has no effect */
    struct lock_word state; /* 0 while a mutex is free */
    bool marks_sleepers;    /* a plain mutex's state is STATE_AWAITED when its release will wake */
    struct lock_word owner;
    bool c11_is_alike;                /* an mtx_t has the same words */
    struct lock_word writer, readers; /* of a rwlock */
    uint32_t one_reader;
};

#define STATE_AWAITED 2

/* All false until layout_learn, and so in a process that is not being recorded. */
extern struct layout layout __attribute__((visibility("hidden")));

void layout_learn(int32_t own_tid);

/* For a word that was found. */
static inline uint32_t layout_word(const void *lock, struct lock_word word)
{
    return __atomic_load_n((const uint32_t *)lock + word.index, __ATOMIC_RELAXED);
}

/* 0 if the word was not found. */
static inline uint32_t layout_read(const void *lock, struct lock_word word)
{
    return word.found ? layout_word(lock, word) : 0;
}

/* A robust mutex, or one with a priority protocol, is not plain. Ask only if `may_try` or
 * `marks_sleepers` is set, each of which says that the kind was found. */
static inline bool layout_is_plain(const void *mutex)
{
    return !(layout_word(mutex, layout.kind) & ~layout.plain_kinds);
}

#endif
