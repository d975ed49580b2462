#include "base/mem.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE_BYTES ((size_t)2 << 20)

void *mem_check(void *pointer)
{
    if (!pointer) {
        fputs("whywait: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return pointer;
}

void *mem_alloc(size_t count, size_t size)
{
    return mem_check(calloc(MAX(count, 1), size));
}

void *mem_alloc_dense(size_t count, size_t size)
{
    char *items = mem_alloc(count, size);
    const size_t skipped = -(uintptr_t)items % HUGE_PAGE_BYTES;
    if (count * size >= skipped + HUGE_PAGE_BYTES)
        madvise(items + skipped, (count * size - skipped) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES,
                MADV_HUGEPAGE);
    return items;
}

char *mem_strdup(const char *text)
{
    return mem_check(strdup(text));
}

void *mem_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
    *capacity = MAX(MAX(needed, 4), *capacity * 2);
    return mem_check(reallocarray(items, *capacity, size));
}

size_t mem_count_not_after(const void *items, size_t count, size_t size, const void *wanted,
                           int (*compare)(const void *, const void *))
{
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        if (compare((const char *)items + middle * size, wanted) <= 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
