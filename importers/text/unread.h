/* Lines that hold a scheduler event in a form that is not read. None may pass unnoticed. */
#ifndef WW_IMPORTERS_TEXT_UNREAD_H
#define WW_IMPORTERS_TEXT_UNREAD_H

#include <stdbool.h>

/* Whether a terminated line, followed by LINE_PADDING, holds a switch or a wake-up. */
bool unread_holds_event(const char *line);
/* What such a line lacks, and which option to change. */
const char *unread_advice(const char *line);

#endif
