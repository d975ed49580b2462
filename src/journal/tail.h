/* The last rounds of a journal, kept in memory. Each round is the events of one frame. The facts
 * are not kept, since only the recorder, which has them, and its forked copies read a tail. */
#ifndef WW_JOURNAL_TAIL_H
#define WW_JOURNAL_TAIL_H

#include "journal/event_codec.h"

struct tail_round {
    nanos start;
    size_t events;
    struct buffer packed;
};

/* A zeroed one is empty. */
struct journal_tail {
    VEC(struct tail_round) rounds; /* the oldest first */
    size_t bytes;                  /* of all those */
    ZSTD_CCtx *packer;
    struct part_unpacker unpacker;
    struct buffer encoded, packed; /* the round that is being added */
};

void tail_add(struct journal_tail *tail, nanos start, const struct events *events);
void tail_drop_oldest(struct journal_tail *tail);
/* Replaces what `out` held with the events of one of `rounds`. Returns how many were unreadable. */
size_t tail_read(struct journal_tail *tail, size_t index, struct id_limits limits,
                 struct events *out);
void tail_free(struct journal_tail *tail);

#endif
