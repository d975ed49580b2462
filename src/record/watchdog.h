/* Keeps the recorder from losing events on an overloaded machine. Among hundreds of runnable
 * threads its fair share of a CPU is too small to read what they do. But if it always went first,
 * it would delay the program that it measures. So it goes first only while a buffer is filling up.
 */
#ifndef WW_RECORD_WATCHDOG_H
#define WW_RECORD_WATCHDOG_H

#include "base/nanos.h"
#include "record/proc/proc.h"

struct watchdog;

/* Watches over the calling thread. Each of `buffers` is a descriptor that is readable while its
 * buffer is filling up, and must stay open until watchdog_stop. NULL if there are none, or if that
 * thread's priority cannot or need not be raised. The other functions take NULL too. */
struct watchdog *watchdog_start(const struct ids *buffers);
/* A round is over, and the next is `due`. The thread has its usual priority again. */
void watchdog_expect_round(struct watchdog *watchdog, nanos due);
void watchdog_stop(struct watchdog *watchdog);

#endif
