/* The processes of the machine as a table, for choosing which to watch. */
#ifndef WW_WATCH_PROCESS_TABLE_H
#define WW_WATCH_PROCESS_TABLE_H

#include "present/tables/table.h"
#include "record/proc/process_waits.h"

/* It borrows `waits`, and owns nothing. */
struct table process_table(const struct process_waits *waits);

#endif
