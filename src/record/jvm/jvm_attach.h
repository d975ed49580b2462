/* Loads the agent into a JVM that is already running, through HotSpot's attach socket. */
#ifndef WW_RECORD_JVM_ATTACH_H
#define WW_RECORD_JVM_ATTACH_H

#include <stdint.h>

#include "base/error.h"

/* Does so for each JVM among the process and its descendants. One is signalled only if it will take
 * that as a request to listen. `warning` says why if one goes without, or if there is none. Call it
 * before recording begins, since the JVM serves it as a request. */
void jvm_attach_family(int32_t pid, struct error *warning);

#endif
