/* perf record -F applies to tracepoints too. Then only some switches are kept, and
 * the time between two of them holds any number of others. No state can be told from that. */
#ifndef WW_IMPORTERS_SAMPLED_SWITCHES_H
#define WW_IMPORTERS_SAMPLED_SWITCHES_H

#include "model/event.h"

/* For text, which seldom says how it was recorded: whether these events show the thinning. */
bool sampled_switches_show_in(const struct events *events);
/* For each event of such a trace: makes a switch a sample. False if the event must be left out,
 * since it would make its thread seem to run. perf's own switch records are never thinned. */
bool sampled_switches_reduce(struct event *event);

#endif
