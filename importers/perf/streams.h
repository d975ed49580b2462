/* The records of a perf.data, as whole and aligned records in roughly the order of time. They may
 * be compressed, and perf record --threads spreads them over the files of a folder. */
#ifndef WW_IMPORTERS_PERF_STREAMS_H
#define WW_IMPORTERS_PERF_STREAMS_H

#include "importers/perf/header.h"

struct record_sink {
    /* `after` is where the record ends in its file. Returns the record's time, or 0. */
    nanos (*take)(void *receiver, const struct perf_event_header *record, uint64_t after);
    /* Follows each few thousand records. Returning false stops the reading. */
    bool (*flush)(void *receiver);
    void *receiver;
};

/* `input` is seekable. Sets `cut` if the records end early or are damaged. If the sink stops it,
 * returns false and leaves `error` alone. */
bool perf_streams_read(const struct perf_header *header, const struct input *input,
                       struct record_sink sink, bool *cut, struct error *error);

#endif
