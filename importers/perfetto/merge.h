/* Merges the streams' events by time, and fills in what only that order tells: who leaves a CPU at
 * a compact switch, and when a thread is first named. */
#ifndef WW_IMPORTERS_PERFETTO_MERGE_H
#define WW_IMPORTERS_PERFETTO_MERGE_H

#include "importers/perfetto/survey.h"

struct merge;

/* The survey has at least one piece. */
struct merge *merge_new(struct survey *survey, struct event_sink sink);
/* Takes the events of each piece in the survey's order, and translates their names. Both return
 * false if the sink has refused events. */
bool merge_add(struct merge *merge, const struct piece *piece, const struct event *events,
               size_t count, const struct id_map *names);
bool merge_finish(struct merge *merge);
void merge_free(struct merge *merge);

#endif
