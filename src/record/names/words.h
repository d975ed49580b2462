/* Stretches of a request's bytes, and the tests that all protocols make of them. Only ASCII counts,
 * whatever the locale. */
#ifndef WW_RECORD_NAMES_WORDS_H
#define WW_RECORD_NAMES_WORDS_H

#include <stdbool.h>
#include <stddef.h>

struct word {
    const char *text; /* not terminated */
    size_t length;
};

static inline bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static inline bool is_upper(char byte)
{
    return byte >= 'A' && byte <= 'Z';
}

static inline bool is_letter(char byte)
{
    return is_upper(byte) || (byte >= 'a' && byte <= 'z');
}

static inline bool is_printable(char byte)
{
    return byte >= ' ' && byte <= '~';
}

static inline char to_upper(char byte)
{
    return (char)(is_letter(byte) && !is_upper(byte) ? byte - 'a' + 'A' : byte);
}

/* `capitals` is in upper case, and the word may be in either. */
static inline bool word_is(struct word word, const char *capitals)
{
    for (size_t i = 0; i < word.length; i++)
        if (!capitals[i] || to_upper(word.text[i]) != capitals[i])
            return false;
    return !capitals[word.length];
}

/* Likewise, for a list that ends with NULL. */
static inline bool word_is_among(struct word word, const char *const *list)
{
    for (; *list; list++)
        if (word_is(word, *list))
            return true;
    return false;
}

/* For a run of letters: whether it looks like a hash or a token, and not like words of a language.
 */
bool word_looks_random(struct word letters);

#endif
