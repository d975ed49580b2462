/* Where a job only waited, its network segments and its peer's round trip say what for. */
#ifndef WW_EXPLAIN_CAUSES_NETWORK_STEPS_H
#define WW_EXPLAIN_CAUSES_NETWORK_STEPS_H

#include "explain/causes/step_cause.h"

/* The call that a walk is in. A zeroed one stands for none. */
struct call_in_hand {
    const struct segment *call;
    nanos round_trip_left; /* that has not yet been given to a step */
};

struct call_in_hand network_begin_call(const struct trace *trace, const struct job *job,
                                       const struct segment *call);
/* When the network last let go of the call, if it held it; otherwise the call's start. */
nanos network_held_call_until(const struct job *job, const struct segment *call);
/* Shortens the step to its last piece that has one cause. If that is the network, it changes
 * `cause` to say so. */
void network_explain(const struct step_context *context, struct call_in_hand *in_hand,
                     struct slice *step, struct cause *cause);

#endif
