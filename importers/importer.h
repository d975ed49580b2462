/* An importer turns one format's bytes into events. The table in importer.c lists them all. */
#ifndef WW_IMPORTERS_IMPORTER_H
#define WW_IMPORTERS_IMPORTER_H

#include "importers/input.h"
#include "model/event.h"
#include "model/trace.h"

struct importer {
    /* Looks only at the input's head. */
    bool (*recognise)(const struct input *input);
    /* Sends events roughly in time order, and adds to the trace's names, stacks and counters.
     * If the sink stops it, returns false and leaves `error` alone. */
    bool (*read)(struct input *input, struct trace *trace, struct event_sink sink,
                 struct error *error);
    /* Its events are EVENT_STATED, samples and spans, and name the threads that it declared. */
    bool states_facts;
    /* It uses a library that is known to crash or hang on a damaged file. */
    bool crashes_on_damage;
    /* Reading takes longer than tracking, so its events are sorted by the process that tracks. */
    bool is_slow;
};

extern const struct importer TEXT_IMPORTER, PERF_IMPORTER, DAT_IMPORTER, EVENTS_IMPORTER,
    JSON_IMPORTER, PERFETTO_IMPORTER, GO_IMPORTER;

/* Chooses by content. Failing that, says what the input seems to be and what to do instead. */
const struct importer *importer_for(struct input *input, struct error *error);

#endif
