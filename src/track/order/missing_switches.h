/* Supplies the switch-ins that a trace lacks, where sched_stat_runtime gives them away.
 *
 * A recording of one process has only its switch-outs, and some kernels trace nothing on an idle
 * CPU. But before a thread leaves a CPU, the scheduler says how long it has run. If no switch put
 * it there, it must have arrived that long ago. This stage comes before the sorter, which moves the
 * arrival back to its place. It needs each CPU's events in order, and passes on no EVENT_RUNTIME.
 */
#ifndef WW_TRACK_ORDER_MISSING_SWITCHES_H
#define WW_TRACK_ORDER_MISSING_SWITCHES_H

#include "model/event.h"

struct missing_switches {
    const struct trace *trace;
    struct event_sink next;
    struct cpu_history {
        nanos last;     /* its last event; 0 before the first, and after a loss */
        nanos earliest; /* `tid` came with no switch, and no earlier than this; otherwise 0 */
        int32_t tid;
    } cpus[CPU_LIMIT];
};

struct event_sink missing_switches_sink(struct missing_switches *stage);

#endif
