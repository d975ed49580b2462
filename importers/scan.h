/* Reading terminated lines. Each scan_ function moves `*at` only when it succeeds. These are
 * inline because an import spends most of its time in them. */
#ifndef WW_IMPORTERS_SCAN_H
#define WW_IMPORTERS_SCAN_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline bool is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline const char *skip_blanks(const char *at)
{
    while (is_blank(*at))
        at++;
    return at;
}

/* Lines are followed by padding, so comparing past a short line's end is safe. */
#define LINE_PADDING 64

static inline bool starts_with(const char *at, const char *word)
{
    return memcmp(at, word, strlen(word)) == 0;
}

static inline bool scan_word(const char **at, const char *word)
{
    if (!starts_with(*at, word))
        return false;
    *at += strlen(word);
    return true;
}

/* Wraps on overflow. */
static inline bool scan_decimal(const char **at, int64_t *value)
{
    const bool negative = **at == '-';
    const char *digit = *at + negative;
    if (!is_digit(*digit))
        return false;
    uint64_t sum = 0;
    while (is_digit(*digit))
        sum = sum * 10 + (uint64_t)(*digit++ - '0');
    *value = (int64_t)(negative ? 0 - sum : sum);
    *at = digit;
    return true;
}

static inline bool scan_tid(const char **at, int32_t *tid)
{
    int64_t value = 0;
    if (!is_digit(**at) || !scan_decimal(at, &value) || value < 0 || value > INT32_MAX)
        return false;
    *tid = (int32_t)value;
    return true;
}

/* With or without "0x". */
static inline bool scan_hex(const char **at, uint64_t *value)
{
    const char *first = starts_with(*at, "0x") ? *at + 2 : *at;
    const char *digit = first;
    uint64_t sum = 0;
    for (;; digit++) {
        const unsigned letter = (unsigned char)(*digit | 0x20) - (unsigned)'a';
        if (is_digit(*digit))
            sum = sum << 4 | (uint64_t)(*digit - '0');
        else if (letter < 6)
            sum = sum << 4 | (letter + 10);
        else
            break;
    }
    if (digit == first)
        return false;
    *value = sum;
    *at = digit;
    return true;
}

/* The last `word` in [start, end), or NULL. Names may imitate the keys that follow them. */
static inline const char *find_last(const char *start, const char *end, const char *word)
{
    for (const char *at = end; at > start;)
        if (*--at == word[0] && starts_with(at, word))
            return at;
    return NULL;
}

#endif
