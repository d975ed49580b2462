#include "base/text.h"

#include <limits.h>
#include <locale.h>
#include <string.h>
#include <wchar.h>

static bool ascii_only;

struct character {
    size_t length; /* bytes of input */
    int cells;
    bool broken;
    char shown[12];
};

void text_set_ascii(bool ascii)
{
    ascii_only = ascii;
}

bool text_is_ascii(void)
{
    return ascii_only;
}

/* wcwidth calls these printable, but they hide or reorder the text around them. */
static bool is_deceptive(wchar_t code)
{
    return code == 0x061c || (code >= 0x200b && code <= 0x200f) ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2060 && code <= 0x2069) ||
           code == 0xfeff;
}

/* Returns the bytes used, or 0 if broken. Traces are UTF-8 whatever the user's locale is. */
static size_t decode(const char *raw, wchar_t *code, int *cells)
{
    static locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t usual = uselocale(utf8);
    mbstate_t state = {0};
    const size_t length = mbrtowc(code, raw, strnlen(raw, 4), &state);
    const bool whole = length <= 4 && *code <= 0x10ffff;
    *cells = whole ? wcwidth(*code) : -1;
    uselocale(usual);
    return whole ? length : 0;
}

static struct character next_character(const char *raw)
{
    const unsigned char first = (unsigned char)*raw;
    struct character next = {.length = 1, .cells = 1, .shown = {*raw}};
    if (first >= ' ' && first < 0x7f)
        return next;
    wchar_t code = 0;
    const size_t length = decode(raw, &code, &next.cells);
    next.broken = length == 0;
    next.length = MAX(length, 1);
    if (length <= 1)
        next.cells = snprintf(next.shown, sizeof next.shown, "\\x%02x", first);
    else if (ascii_only || next.cells < 0 || is_deceptive(code))
        next.cells = snprintf(next.shown, sizeof next.shown, "\\u%04x", (unsigned)code);
    else
        memcpy(next.shown, raw, length);
    return next;
}

int text_width(const char *raw)
{
    int cells = 0;
    while (*raw) {
        const struct character next = next_character(raw);
        cells += next.cells;
        raw += next.length;
    }
    return cells;
}

int text_fit(struct buffer *out, const char *raw, int cells)
{
    /* No byte is shown in more than four cells. */
    const bool cut = cells > 0 && strlen(raw) > (size_t)cells / 4 && text_width(raw) > cells;
    int used = 0;
    while (*raw) {
        const struct character next = next_character(raw);
        if (used + next.cells > cells - cut)
            break;
        buffer_add(out, next.shown, strlen(next.shown));
        used += next.cells;
        raw += next.length;
    }
    if (cut)
        buffer_printf(out, "%s", ascii_only ? "~" : "…");
    return used + cut;
}

size_t text_wrap(const char *raw, int cells)
{
    size_t length = 0;
    size_t last_space = 0;
    while (raw[length]) {
        if (raw[length] == ' ')
            last_space = length;
        const struct character next = next_character(raw + length);
        cells -= next.cells;
        if (cells < 0 && length > 0)
            return last_space ? last_space : length;
        length += next.length;
    }
    return length;
}

void text_mend(struct buffer *out, const char *raw)
{
    while (*raw) {
        const struct character next = next_character(raw);
        if (next.broken)
            buffer_printf(out, "\xef\xbf\xbd");
        else
            buffer_add(out, raw, next.length);
        raw += next.length;
    }
}

void text_line(FILE *file, const char *format, ...)
{
    struct buffer raw = {0};
    struct buffer safe = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&raw, format, args);
    va_end(args);
    text_fit(&safe, buffer_text(&raw), INT_MAX);
    fprintf(file, "%s\n", buffer_text(&safe));
    VEC_FREE(&raw);
    VEC_FREE(&safe);
}
