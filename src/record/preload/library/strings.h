/* The library's own string functions. The C library's may be a sanitizer's that is not ready. */
#ifndef WW_RECORD_PRELOAD_STRINGS_H
#define WW_RECORD_PRELOAD_STRINGS_H

#include <stdbool.h>
#include <stddef.h>

static inline size_t string_length(const char *text, size_t most)
{
    size_t length = 0;
    while (length < most && text[length])
        length++;
    return length;
}

/* Returns the end of what it wrote, which it does not terminate. */
static inline char *string_copy(char *to, const char *from, size_t length)
{
    for (size_t i = 0; i < length; i++)
        to[i] = from[i];
    return to + length;
}

/* The rest of `text` if it begins with `prefix`, or else NULL. */
static inline const char *string_after(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++)
        if (*text != *prefix)
            return NULL;
    return text;
}

/* Whether any of `parts`, which end with NULL, occurs in `text`. */
static inline bool string_has_any(const char *text, const char *const *parts)
{
    for (; *text; text++)
        for (const char *const *part = parts; *part; part++)
            if (string_after(text, *part))
                return true;
    return false;
}

static inline const char *string_file_name(const char *path)
{
    for (const char *at = path; *at; at++)
        path = *at == '/' ? at + 1 : path;
    return path;
}

#endif
