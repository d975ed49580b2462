#include "base/mem.h"

#include <stdio.h>
#include <string.h>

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

char *mem_strdup(const char *text)
{
    return mem_check(strdup(text));
}

void *mem_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
    *capacity = MAX(MAX(needed, 4), *capacity * 2);
    return mem_check(reallocarray(items, *capacity, size));
}
