/* What is left out with no mark must not leave another name that looks whole, as "/data/report.db"
 * does for "/data/report (final).db". A path may hold any bytes, so nothing tells where it ends,
 * and from the first path on only asides go unmarked. */
#include "present/wording/shorten.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "model/calls.h"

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

/* The first word that begins with a slash, or else the end. */
static const char *first_path(const char *text)
{
    const char *at = text;
    for (bool begins_word = true; *at; at++) {
        if (*at == '/' && begins_word)
            break;
        begins_word = strchr(" \"(", *at);
    }
    return at;
}

/* Empties the first innermost pair of angle brackets, together with the brackets. */
static bool drop_template_arguments(char *name)
{
    const char *path = first_path(name);
    char *open = NULL;
    for (char *at = name; at < path; at++) {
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
    const char *path = first_path(name);
    for (char *colons = strstr(name, "::"); colons && colons < path;
         colons = strstr(colons + 2, "::")) {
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

static inline bool drop_from_name(char *name)
{
    return drop_template_arguments(name) || drop_namespace(name) || drop_address_digits(name);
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
        if (!drop_from_name(text.text))
            return cells < MIDDLE_CUT_CELLS_MIN ? text : cut_middle(text, cells);
    return text;
}

struct label shorten_function(const char *name)
{
    struct label text = label("%s", name);
    while (drop_template_arguments(text.text) || drop_namespace(text.text))
        continue;
    return text;
}

static bool lists_calls(struct label words)
{
    char *rest = words.text;
    for (const char *name; (name = strsep(&rest, ","));)
        if (!call_by_name(name + strspn(name, " ")))
            return false;
    return true;
}

/* `open` is the space before a round bracket. A name can have brackets too, so an aside is only
 * what stands apart and has a form that whywait itself writes. */
static bool is_aside(const char *open)
{
    const char *close = strchr(open, ')');
    if (!close)
        return false;
    const char *next = close + 1 + strspn(close + 1, ",;:.");
    if (*next != ' ' && *next != '\0')
        return false;
    const struct label inside = label("%.*s", (int)(close - open - 2), open + 2);
    if (lists_calls(inside) || fnmatch("*.*:+([0-9])", inside.text, FNM_EXTMATCH) == 0)
        return true;
    return fnmatch("+([0-9]) times", inside.text, FNM_EXTMATCH) == 0;
}

static bool drop_last_aside(char *sentence)
{
    char *aside = NULL;
    for (char *at = sentence; (at = strstr(at, " (")); at++)
        if (is_aside(at))
            aside = at;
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
    if (spaces < TITLE_WORDS_KEPT || open > first_path(sentence))
        return false;
    erase_bytes(open + 2, strchr(open + 2, ' ') + 1);
    return true;
}

/* Drops the outermost function of the first trail. */
static bool drop_caller(char *sentence)
{
    const char *arrow = text_is_ascii() ? " > " : " › ";
    char *end = strstr(sentence, arrow);
    if (!end || end > first_path(sentence))
        return false;
    char *start = end;
    while (start > sentence && start[-1] != ' ')
        start--;
    erase_bytes(start, end + strlen(arrow));
    return true;
}

static inline bool drop_from_sentence(char *sentence)
{
    return drop_title_word(sentence) || drop_last_aside(sentence) || drop_caller(sentence);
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
    while (text_width(text.text) > cells)
        if (!drop_from_name(text.text) && !drop_from_sentence(text.text))
            break;
    if (text_width(text.text) <= cells || cells < MIDDLE_CUT_CELLS_MIN)
        return text;
    text.text[text_wrap(text.text, cells - 1)] = '\0';
    drop_loose_end(text.text);
    return label("%s%s", text.text, text_is_ascii() ? "~" : "…");
}
