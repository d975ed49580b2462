#include "importers/marker.h"

#include <string.h>

bool marker_parse(struct names *names, const char *text, size_t length, struct event *event)
{
    static const char LETTERS[] = {[SPAN_BEGIN] = 'B',
                                   [SPAN_END] = 'E',
                                   [SPAN_ASYNC_BEGIN] = 'S',
                                   [SPAN_ASYNC_END] = 'F',
                                   [SPAN_COUNTER] = 'C'};
    struct label copy = label("%.*s", (int)MIN(length, sizeof copy.text), text);
    char *at = copy.text;
    at[strcspn(at, "\n")] = '\0';
    const char *letter = memchr(LETTERS, *at, sizeof LETTERS);
    if (!letter || (at[1] != '|' && at[1] != '\0'))
        return false;
    event->kind = EVENT_SPAN;
    event->span.step = (enum span_step)(letter - LETTERS);
    if (event->span.step == SPAN_END)
        return true;
    /* The pid may be a container's, so the line's own is better. */
    char *name = at[1] ? strchr(at + 2, '|') : NULL;
    if (!name)
        return false;
    name++;
    char *number = event->span.step == SPAN_BEGIN ? NULL : strchr(name, '|');
    if (number) {
        *number = '\0';
        event->span.number = strtoll(number + 1, NULL, 10);
    }
    event->span.name = names_intern(names, name);
    return number || event->span.step == SPAN_BEGIN;
}
