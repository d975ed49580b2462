/* What the ids in events stand for, as the bytes of a frame's first part.
 *
 * The part is a row of records. Each is a tag, a length and that many bytes, so a reader passes
 * over a tag that it does not know, and over fields at a record's end that it does not know. The
 * records are listed in facts.c. */
#ifndef WW_JOURNAL_FACTS_H
#define WW_JOURNAL_FACTS_H

#include "journal/event_codec.h"
#include "symbols/symbols.h"

/* All that a recording's events rest on. A recorder has these, and so has a journal once read. */
struct recorded_facts {
    struct trace *trace;     /* its names, its frames that are named already, and its counters */
    struct symbols *symbols; /* the raw stacks that events refer to, and the mappings */
};

static inline struct id_limits facts_id_limits(struct recorded_facts facts)
{
    return (struct id_limits){(name_id)facts.trace->names.texts.count,
                              (stack_id)facts.symbols->raw.count};
}

/* How much has been written. A zeroed one says nothing has. */
struct facts_written {
    bool has_begun;
    size_t names, frames, raw_frames;
    VEC(bool) modules; /* for each, whether its file was open by then */
    bool has_hidden_module;
    int64_t counters[COUNTER_COUNT];
};

/* Appends to the part whatever is new. It may add to the facts' names and frames. */
void facts_encode(struct recorded_facts facts, struct facts_written *written, struct buffer *part);
void facts_encode_counters(struct recorded_facts facts, struct facts_written *written,
                           struct buffer *part);
void facts_written_free(struct facts_written *written);
/* Adds a part's records to the facts. The cursor fails at the first that is impossible. */
void facts_decode(struct part_cursor *cursor, struct recorded_facts facts);

#endif
