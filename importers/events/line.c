#include "importers/events/line.h"

#include <ctype.h>
#include <string.h>

static char unescape(char **from)
{
    char *at = *from;
    const bool hex =
        at[0] == 'x' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
    *from += hex ? 3 : 1;
    return hex ? (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : *at;
}

bool words_split(char *line, struct words *words)
{
    words->count = 0;
    for (char *from = line + strspn(line, " \t\r"); *from && *from != '#';
         from += strspn(from, " \t\r")) {
        if (words->count == LINE_WORDS_MAX)
            return false;
        struct word *word = &words->items[words->count++];
        char *to = from;
        bool quoted = false;
        *word = (struct word){NULL, from};
        while (*from && (quoted || !strchr(" \t\r", *from))) {
            const char next = *from++;
            if (next == '"') {
                quoted = !quoted;
            } else if (next == '=' && !quoted && !word->key) {
                *to++ = '\0';
                *word = (struct word){word->value, to};
            } else {
                *to++ = quoted && next == '\\' && *from ? unescape(&from) : next;
            }
        }
        from += *from != '\0';
        *to = '\0';
        if (quoted)
            return false;
    }
    return true;
}

const char *words_at(const struct words *words, size_t place)
{
    return place < words->count && !words->items[place].key ? words->items[place].value : "";
}

const char *words_value(const struct words *words, const char *key)
{
    for (size_t i = 0; i < words->count; i++)
        if (words->items[i].key && strcmp(words->items[i].key, key) == 0)
            return words->items[i].value;
    return "";
}

int64_t words_number(const struct words *words, const char *key)
{
    const char *text = words_value(words, key);
    return (int64_t)strtoull(text, NULL, strncmp(text, "0x", 2) == 0 ? 16 : 10);
}

int word_place(const char *const *names, size_t count, const char *word)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(names[i], word) == 0)
            return (int)i;
    return -1;
}
