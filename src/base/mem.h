/* Allocation and growable arrays. Running out of memory exits through the atexit handlers, which
 * restore the terminal and remove half-written files, so callers never see NULL. */
#ifndef WW_BASE_MEM_H
#define WW_BASE_MEM_H

#include <stddef.h>
#include <stdlib.h>
#include <sys/param.h> /* MIN and MAX */

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CLAMP(value, low, high) MAX(low, MIN(value, high))
/* -1, 0 or 1, as qsort wants it. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Zeroed. */
void *mem_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
/* The same, for an array all of which will soon be touched. A large one gets huge pages, since the
 * faults of small ones would take longer than filling it. */
void *mem_alloc_dense(size_t count, size_t size) __attribute__((returns_nonnull));
char *mem_strdup(const char *text) __attribute__((returns_nonnull));
/* Returns `items`, moved if need be, with room for `needed`. New room is not zeroed. */
void *mem_grow(void *items, size_t *capacity, size_t needed, size_t size)
    __attribute__((returns_nonnull));
/* For what a library allocated. */
void *mem_check(void *pointer) __attribute__((returns_nonnull));
size_t mem_count_not_after(const void *items, size_t count, size_t size, const void *wanted,
                           int (*compare)(const void *, const void *));

/* A zeroed VEC is empty. Growing one invalidates pointers into it. */
#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type */                              \
        size_t count, capacity;                                                                    \
    }

#define VEC_RESERVE(vec, needed)                                                                   \
    ((void)(((vec)->items && (needed) <= (vec)->capacity) ||                                       \
            ((vec)->items =                                                                        \
                 mem_grow((vec)->items, &(vec)->capacity, (needed), sizeof(*(vec)->items)))))
#define VEC_PUSH(vec, ...)                                                                         \
    (VEC_RESERVE(vec, (vec)->count + 1), (vec)->items[(vec)->count] = (__VA_ARGS__),               \
     (void)(vec)->count++)
#define VEC_LAST(vec) (&(vec)->items[(vec)->count - 1])
#define VEC_FREE(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)
#define VEC_SORT(vec, compare)                                                                     \
    ((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)
/* How many items, sorted by `member`, have it no greater than `value`. No branch depends on an
 * item, since a processor could not guess it. */
#define VEC_COUNT_UP_TO(vec, member, value)                                                        \
    __extension__({                                                                                \
        size_t below = 0;                                                                          \
        for (size_t open = (vec)->count; open; open /= 2)                                          \
            below += (vec)->items[below + open / 2].member <= (value) ? open - open / 2 : 0;       \
        below;                                                                                     \
    })
/* How many items, sorted by `compare`, do not come after `*wanted`. */
#define VEC_COUNT_NOT_AFTER(vec, wanted, compare)                                                  \
    mem_count_not_after((vec)->items, (vec)->count, sizeof(*(vec)->items), wanted, compare)
#define VEC_EACH(item, vec)                                                                        \
    for (__typeof__(*(vec)->items) *(item) = (vec)->items;                                         \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)

#endif
