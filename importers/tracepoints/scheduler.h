/* What the decoders of the scheduler's binary records remember from one record to the next. */
#ifndef WW_IMPORTERS_TRACEPOINTS_SCHEDULER_H
#define WW_IMPORTERS_TRACEPOINTS_SCHEDULER_H

#include <event-parse.h>

#include "model/names.h"

#define COMMS_KEPT 1024

struct scheduler_memo {
    struct tep_handle *formats; /* NULL for Perfetto's records */
    bool shifted_states;
    struct map leavings;     /* by prev_state; each plus 1 */
    struct map drop_reasons; /* for drops.c: 2 for an overflow's, and 1 for any other */
    /* The name that a task last had, which is quicker to compare than to look up. */
    struct comm {
        uint8_t bytes[16];
        name_id name;
    } comms[COMMS_KEPT];
};

#endif
