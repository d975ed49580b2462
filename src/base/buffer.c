#include "base/buffer.h"

#include <stdio.h>
#include <string.h>

void buffer_add(struct buffer *buffer, const void *bytes, size_t length)
{
    VEC_RESERVE(buffer, buffer->count + length + 1);
    memcpy(buffer->items + buffer->count, bytes, length);
    buffer->count += length;
    buffer->items[buffer->count] = '\0';
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list args)
{
    char *text = NULL;
    const int length = vasprintf(&text, format, args);
    buffer_add(buffer, mem_check(length < 0 ? NULL : text), (size_t)length);
    free(text);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buffer_vprintf(buffer, format, args);
    va_end(args);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->count ? buffer->items : "";
}

char *buffer_take(struct buffer *buffer)
{
    buffer_add(buffer, "", 0);
    char *text = buffer->items;
    *buffer = (struct buffer){0};
    return text;
}
