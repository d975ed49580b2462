/* Rare spellings are rewritten into common ones, in place, so that the usual line pays nothing for
 * them. Each function takes a terminated line, shortens it, and returns its new end. */
#ifndef WW_IMPORTERS_TEXT_RESPELL_H
#define WW_IMPORTERS_TEXT_RESPELL_H

#include <stdbool.h>

/* The space that does not break, in UTF-8. */
#define HARD_SPACE "\xc2\xa0"

/* Whether a tool such as grep has coloured the text. An escape in a thread's name is not that. */
bool respell_is_coloured(const char *text);
char *respell_without_colour(char *line);
char *respell_without_hard_spaces(char *line);
/* For a payload that was not understood. It undoes the tracefs option `fields`, and drops what
 * trace-cmd report --debug appends. */
char *respell_payload(char *payload, char *end);

#endif
