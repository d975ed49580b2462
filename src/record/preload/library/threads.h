/* Notes about the births, names and ends of threads. */
#ifndef WW_RECORD_PRELOAD_THREADS_H
#define WW_RECORD_PRELOAD_THREADS_H

#include <stdbool.h>
#include <stdint.h>

bool threads_start(void);
void threads_note_name(int32_t tid, const char *name);

#endif
