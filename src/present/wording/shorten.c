#include "present/wording/shorten.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

/* With fewer cells, two ends would both be too short to read. */
#define MIDDLE_CUT_CELLS_MIN 10
#define ADDRESS_DIGITS_KEPT 4
#define TITLE_WORDS_KEPT 3

static bool is_identifier(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

static void erase_bytes(char *from, const char *to)
{
    memmove(from, to, strlen(to) + 1);
}

/* Empties the first innermost pair of angle brackets, together with the brackets. */
static bool drop_template_arguments(char *name)
{
    char *open = NULL;
    for (char *at = name; *at; at++) {
        if (*at == '<' && at > name && is_identifier(at[-1]))
            open = at;
        if (*at == '>' && open) {
            erase_bytes(open, at + 1);
            return true;
        }
    }
    return false;
}

/* Drops the first part of a name that has three or more, so a method keeps its class. */
static bool drop_namespace(char *name)
{
    for (char *colons = strstr(name, "::"); colons; colons = strstr(colons + 2, "::")) {
        char *start = colons;
        const char *next = colons + 2;
        while (start > name && is_identifier(start[-1]))
            start--;
        while (is_identifier(*next))
            next++;
        if (start < colons && strncmp(next, "::", 2) == 0) {
            erase_bytes(start, colons + 2);
            return true;
        }
    }
    return false;
}

/* Addresses differ in their last digits. */
static bool drop_address_digits(char *name)
{
    for (char *address = name; (address = strstr(address, "0x")); address++) {
        const size_t digits = strspn(address + 2, "0123456789abcdef");
        if (digits <= ADDRESS_DIGITS_KEPT + 2)
            continue;
        address[2] = address[3] = '.';
        erase_bytes(address + 4, address + 2 + digits - ADDRESS_DIGITS_KEPT);
        return true;
    }
    return false;
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

static struct label cut_middle(struct label name, int cells)
{
    const char *tail = name.text + strlen(name.text) - MIN(strlen(name.text), (size_t)cells * 2);
    while (continues_character(*tail) || text_width(tail) > cells / 2)
        tail++;
    /* The head is cut with an ellipsis of its own, since it is always too long for what is left. */
    struct buffer cut = {0};
    text_fit(&cut, name.text, cells - text_width(tail));
    const struct label whole = label("%s%s", buffer_text(&cut), tail);
    VEC_FREE(&cut);
    return whole;
}

struct label shorten_name(const char *name, int cells)
{
    struct label text = label("%s", name);
    while (text_width(text.text) > cells)
        if (!drop_template_arguments(text.text) && !drop_namespace(text.text) &&
            !drop_address_digits(text.text))
            return cells < MIDDLE_CUT_CELLS_MIN ? text : cut_middle(text, cells);
    return text;
}

/* Empties the last pair of round brackets that stands apart, as an aside does. */
static bool drop_aside(char *sentence)
{
    char *aside = NULL;
    for (char *at = sentence; (at = strstr(at, " (")); at++)
        aside = strchr(at, ')') ? at : aside;
    if (aside)
        erase_bytes(aside, strchr(aside, ')') + 1);
    return aside;
}

/* A process's title begins with its name and its user, and ends with what it is doing. */
static bool drop_title_word(char *sentence)
{
    char *open = strstr(sentence, " \"");
    const char *close = open ? strchr(open + 2, '"') : NULL;
    size_t spaces = 0;
    for (const char *at = open; close && ++at < close;)
        spaces += *at == ' ';
    if (spaces < TITLE_WORDS_KEPT)
        return false;
    erase_bytes(open + 2, strchr(open + 2, ' ') + 1);
    return true;
}

/* Drops the outermost function of the first trail. */
static bool drop_caller(char *sentence)
{
    const char *arrow = text_is_ascii() ? " > " : " › ";
    char *end = strstr(sentence, arrow);
    char *start = end;
    while (start && start > sentence && start[-1] != ' ')
        start--;
    if (end)
        erase_bytes(start, end + strlen(arrow));
    return end;
}

/* A sentence that was cut after a comma or a word such as "on" only promises more. */
static void drop_loose_end(char *sentence)
{
    static const char *const ENDS[] = {",",   ";",    ":",    " a",  " at",  " by",
                                       " in", " for", " its", " on", " the", " to"};
    for (size_t i = 0; i < COUNT_OF(ENDS);) {
        const size_t length = strlen(sentence);
        const size_t end = strlen(ENDS[i]);
        const bool is_loose = length > end && strcmp(sentence + length - end, ENDS[i]) == 0;
        if (is_loose)
            sentence[length - end] = '\0';
        i = is_loose ? 0 : i + 1;
    }
}

struct label shorten_sentence(const char *sentence, int cells)
{
    struct label text = label("%s", sentence);
    while (text_width(text.text) > cells &&
           (drop_template_arguments(text.text) || drop_namespace(text.text) ||
            drop_address_digits(text.text) || drop_title_word(text.text) || drop_aside(text.text) ||
            drop_caller(text.text)))
        continue;
    if (text_width(text.text) <= cells || cells < MIDDLE_CUT_CELLS_MIN)
        return text;
    text.text[text_wrap(text.text, cells - 1)] = '\0';
    drop_loose_end(text.text);
    return label("%s%s", text.text, text_is_ascii() ? "~" : "…");
}
