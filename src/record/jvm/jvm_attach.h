/* Loads the agent into a JVM that is already running, through HotSpot's attach socket. */
#ifndef WW_RECORD_JVM_ATTACH_H
#define WW_RECORD_JVM_ATTACH_H

#include "base/error.h"
#include "record/proc/proc.h"

/* Does so for each JVM among the processes. One is signalled only if it will take
 * that as a request to listen. `warning` says why if one goes without, or if there is none. Call it
 * before recording begins, since the JVM serves it as a request. */
void jvm_attach_all(const struct ids *pids, struct error *warning);

#endif
