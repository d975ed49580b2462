/* While a recording lasts, a signal that would end whywait ends only the recording. */
#ifndef WW_RECORD_SIGNALS_H
#define WW_RECORD_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

#include "base/label.h"
#include "base/nanos.h"

/* A shell gives this plus a signal's number as the status of a command that died of it. */
#define STATUS_SIGNALLED 128

struct signals {
    sigset_t held, usual_mask;
    int last;   /* the last that asked us to stop, or 0 */
    bool typed; /* it came from the terminal's keyboard */
};

void signals_hold(struct signals *signals);
/* Waits at most `time`, and returns whether a signal to stop came. That signal is passed on to
 * `command`, unless that is 0 or has had it too. */
bool signals_await(struct signals *signals, pid_t command, nanos time);
void signals_release(const struct signals *signals);
/* Before its exec, gives the command the mask and the ignored signals that whywait was given. */
void signals_restore_for_command(const struct signals *signals);

#endif
