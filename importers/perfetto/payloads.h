/* Makes an event of the payload of one of Perfetto's. Most are laid out again as a binary record,
 * so that the decoders in tracepoints/ serve here too. */
#ifndef WW_IMPORTERS_PERFETTO_PAYLOADS_H
#define WW_IMPORTERS_PERFETTO_PAYLOADS_H

#include "importers/perfetto/survey.h"
#include "importers/tracepoints/scheduler.h"

/* Set the first four, and `calls.abi` and `memo.shifted_states`. Zero the rest. */
struct payload_decoder {
    const struct survey *survey;
    struct names *names;
    struct abi_votes *votes; /* NULL once the dialect is learnt */
    uint32_t symbol_table;   /* of the piece in hand */
    struct call_namer calls;
    struct scheduler_memo memo;
};

/* The event has its task and its context already. */
enum verdict payload_decode(struct payload_decoder *decoder, const struct wire_field *payload,
                            struct event *event);
void payload_decoder_free(struct payload_decoder *decoder);

#endif
