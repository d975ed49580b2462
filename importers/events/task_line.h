/* A note about a task, as a line of the events format: `TIME task NUMBER STEP [WAIT] key=value`. */
#ifndef WW_IMPORTERS_EVENTS_TASK_LINE_H
#define WW_IMPORTERS_EVENTS_TASK_LINE_H

#include "importers/events/line.h"
#include "model/names.h"
#include "model/task_note.h"

/* Reads all that refers to no thread, process or site. False if the line makes no sense. */
bool task_line_read(const struct words *words, struct names *names, struct task_note *note);

#endif
