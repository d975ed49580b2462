/* A growable string. A zeroed buffer is empty. */
#ifndef WW_BASE_BUFFER_H
#define WW_BASE_BUFFER_H

#include <stdarg.h>

#include "base/mem.h"

struct buffer {
    char *items;
    size_t count, capacity;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t length);
void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void buffer_vprintf(struct buffer *buffer, const char *format, va_list args)
    __attribute__((format(printf, 2, 0)));
/* Terminated; valid until the buffer next changes. */
const char *buffer_text(const struct buffer *buffer);
/* Hands the text to the caller, who frees it, and empties the buffer. */
char *buffer_take(struct buffer *buffer);

#endif
