/* How processes end. */
#ifndef WW_MODEL_ENDINGS_H
#define WW_MODEL_ENDINGS_H

#include "base/label.h"
#include "model/trace.h"

/* From a status as wait gives it. Zeroed for a process that has only stopped or gone on. */
struct process_end ending_of_wait(int status);
/* Whether it died of a fault of its own, such as SIGSEGV or SIGABRT. */
bool ending_is_crash(struct process_end ending);
/* "SIGSEGV" */
struct label signal_name(int number);

#endif
