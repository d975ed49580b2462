/* The part of reading a Perfetto trace that needs no other piece, and so can be done on any CPU. */
#ifndef WW_IMPORTERS_PERFETTO_BUNDLES_H
#define WW_IMPORTERS_PERFETTO_BUNDLES_H

#include "importers/perfetto/payloads.h"

struct bundle_dialect {
    enum call_abi abi;
    bool shifted_states; /* as in importers/kernel.h */
};

struct bundle_decoder {
    struct names names; /* of its events */
    struct payload_decoder payloads;
    struct event_memo *memo;
    /* A bundle keeps its compact events apart from the others, each kind in order of time. */
    struct events switches, wakings;
    VEC(name_id) comms;          /* the table of the compact events in hand */
    uint64_t events, unreadable; /* so far, with those that are of no use */
};

/* With `votes`, system calls vote there on their architecture. */
void bundle_decoder_init(struct bundle_decoder *decoder, const struct survey *survey,
                         struct bundle_dialect dialect, struct abi_votes *votes);
/* Adds the piece's events in order, with times since boot. A compact event does not say which task
 * was current, so it has TID_UNKNOWN there, and a compact switch has `prev_is_untold`. */
void bundle_decode(struct bundle_decoder *decoder, const struct piece *piece, const void *bytes,
                   struct events *out);
void bundle_decoder_free(struct bundle_decoder *decoder);

/* From the clock of the events to the time since boot. */
static inline nanos bundle_time(const struct survey *survey, nanos time)
{
    return CLAMP(time + survey->clock_offset, 0, PERFETTO_TIME_MAX);
}

#endif
