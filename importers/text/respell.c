#include "importers/text/respell.h"

#include <fnmatch.h>

#include "importers/scan.h"

#define ESCAPE "\x1b["

bool respell_is_coloured(const char *text)
{
    if (!strstr(text, ESCAPE))
        return false;
    if (strstr(text, ESCAPE "m" ESCAPE "K")) /* how grep ends each match */
        return true;
    size_t lines = 0;
    size_t coloured = 0;
    for (const char *end; (end = strchr(text, '\n')); text = end + 1, lines++)
        coloured += memmem(text, (size_t)(end - text), ESCAPE, strlen(ESCAPE)) != NULL;
    return coloured * 10 >= lines * 9;
}

char *respell_without_colour(char *line)
{
    char *out = line;
    for (const char *at = line; *at;) {
        if (!scan_word(&at, ESCAPE)) {
            *out++ = *at++;
            continue;
        }
        at += strspn(at, "0123456789;:");
        at += *at != '\0';
    }
    *out = '\0';
    return out;
}

char *respell_without_hard_spaces(char *line)
{
    char *out = line;
    for (const char *at = line; *at;) {
        if (scan_word(&at, HARD_SPACE))
            *out++ = ' ';
        else
            *out++ = *at++;
    }
    *out = '\0';
    return out;
}

/* If `at` is like "0x1f4 (500)", returns its end and where the decimal begins. */
static const char *find_both_bases(const char *at, const char **decimal)
{
    uint64_t hex = 0;
    int64_t number = 0;
    if (!starts_with(at, "0x") || !scan_hex(&at, &hex) || !scan_word(&at, " ("))
        return NULL;
    *decimal = at;
    return scan_decimal(&at, &number) && scan_word(&at, ")") ? at : NULL;
}

/* The kernel itself prints flags in hex, and the other numbers of these events in decimal. */
static char *keep_one_base(char *payload)
{
    char *out = payload;
    for (const char *at = payload; *at;) {
        const bool flags = starts_with(at, "flags=");
        const size_t length = flags ? strlen("flags=") : 1;
        const bool before_value = at[length - 1] == '=';
        memmove(out, at, length);
        out += length;
        at += length;
        const char *decimal = NULL;
        const char *end = before_value ? find_both_bases(at, &decimal) : NULL;
        if (!end)
            continue;
        const size_t kept = (size_t)(flags ? decimal - strlen(" (") - at : end - 1 - decimal);
        memmove(out, flags ? at : decimal, kept);
        out += kept;
        at = end;
    }
    *out = '\0';
    return out;
}

char *respell_payload(char *payload, char *end)
{
    char *last = (char *)find_last(payload, end, " [");
    if (last && fnmatch(" \\[[0-9]*:0x*:[0-9]*]", last, 0) == 0)
        *last = '\0';
    return keep_one_base(payload);
}
