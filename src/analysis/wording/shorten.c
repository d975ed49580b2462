#include "analysis/wording/shorten.h"

#include <ctype.h>
#include <string.h>

#include "analysis/wording/words.h"
#include "base/text.h"

/* With fewer cells, two ends would both be too short to read. */
#define MIDDLE_CUT_CELLS_MIN 10
#define ADDRESS_DIGITS_KEPT 4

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
    char *address = strstr(name, "0x");
    const size_t digits = address ? strspn(address + 2, "0123456789abcdef") : 0;
    if (digits <= ADDRESS_DIGITS_KEPT + 2)
        return false;
    address[2] = address[3] = '.';
    erase_bytes(address + 4, address + 2 + digits - ADDRESS_DIGITS_KEPT);
    return true;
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

struct label shorten_sentence(const char *sentence, int cells)
{
    struct label text = label("%s", sentence);
    while (text_width(text.text) > cells &&
           (drop_template_arguments(text.text) || drop_namespace(text.text) ||
            drop_address_digits(text.text) || drop_aside(text.text) || drop_caller(text.text)))
        continue;
    if (text_width(text.text) <= cells || cells < MIDDLE_CUT_CELLS_MIN)
        return text;
    text.text[text_wrap(text.text, cells - 1)] = '\0';
    return label("%s%s", text.text, text_is_ascii() ? "~" : "…");
}

/* "" unless the thread is the main one of its process, and others have its name. */
static const char *title_of(const struct analysis *analysis, thread_id id)
{
    const struct thread *thread = trace_thread(analysis->trace, id);
    const bool is_main = trace_process(analysis->trace, thread->process)->main == id;
    return is_main && analysis->namesakes[thread->name] ? words_command(analysis, thread->process)
                                                        : "";
}

/* The count of the titles themselves is kept under this key. */
#define ALL_TITLES 0

static void count_one(struct map *counts, name_id name, uint64_t key)
{
    map_put(counts, name, key, map_get(counts, name, key) + 1);
}

void title_words_count(struct title_words *words, const struct analysis *analysis)
{
    VEC_EACH (thread, &analysis->program.threads) {
        const name_id name = trace_thread(analysis->trace, *thread)->name;
        const char *at = title_of(analysis, *thread);
        if (*at)
            count_one(&words->counts, name, ALL_TITLES);
        for (size_t length = 0; *(at += length + strspn(at + length, " "));) {
            length = strcspn(at, " ");
            count_one(&words->counts, name, map_hash(at, length));
        }
    }
}

/* Leaves out the words that at least `common` of the titles have. */
static struct label rare_words(const struct title_words *words, name_id name, const char *title,
                               uint32_t common)
{
    struct label kept = {0};
    for (size_t length = 0; *(title += length + strspn(title + length, " "));) {
        length = strcspn(title, " ");
        if (map_get(&words->counts, name, map_hash(title, length)) < common)
            kept = label("%s%s%.*s", kept.text, *kept.text ? " " : "", (int)length, title);
    }
    return kept;
}

struct label shorten_title(const struct title_words *words, const struct analysis *analysis,
                           thread_id thread, int cells)
{
    const name_id name = trace_thread(analysis->trace, thread)->name;
    const char *title = title_of(analysis, thread);
    const uint32_t titles = map_get(&words->counts, name, ALL_TITLES);
    /* The first word is the program, which the name says already. */
    const char *rest = title + strcspn(title, " ");
    struct label text = titles > 1 ? rare_words(words, name, rest, titles) : (struct label){0};
    for (uint32_t common = titles; common > 2 && text_width(text.text) > cells;) {
        common = MAX(common / 2, 2);
        const struct label fewer = rare_words(words, name, rest, common);
        text = *fewer.text ? fewer : text;
    }
    return shorten_name(*text.text ? text.text : trace_thread_name(analysis->trace, thread), cells);
}

void title_words_free(struct title_words *words)
{
    map_free(&words->counts);
}
