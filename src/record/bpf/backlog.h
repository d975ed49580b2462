/* The records of the last moments, held back until it is known whether they are wanted.
 *
 * Each round of the recorder adds a batch. While every record is affordable, batches leave at once.
 * Otherwise they wait, so that a request that proves slow can still claim those that it began in:
 *
 *     batches    |   |   |   |   |   |   |   |   |   |   |
 *     leaving <- '-------------- BACKLOG_TIME -----------' now
 *     wanted                     |   '--- a slow request ---
 *
 * This file only decides. */
#ifndef WW_RECORD_BPF_BACKLOG_H
#define WW_RECORD_BPF_BACKLOG_H

#include "record/bpf/rings.h"

#define BACKLOG_TIME (200 * MILLISECOND)

/* How much a slow request deserves its detail. The higher may use more of the allowance. */
enum urgency {
    URGENCY_NONE,
    URGENCY_LOW,
    URGENCY_MEDIUM,
    URGENCY_HIGH,
    URGENCY_COUNT,
};

struct batch {
    nanos since, until;
    struct entries entries;
    struct entries late; /* sends that were found out afterwards, in no order */
    uint32_t reads;      /* from the program's sockets */
    uint32_t hooks;      /* that were attached all the while */
    bool is_affordable;  /* all records were, when it began */
    enum urgency urgency;
    enum detail_level detail; /* decided as it leaves */
};

/* Set `takes_samples`, and zero the rest. */
struct backlog {
    bool takes_samples;
    VEC(struct batch) batches; /* the oldest first, with no gaps */
    VEC(struct entries) spare;
    enum detail_level last_detail;
    double slow_debt, sample_debt; /* records that were kept beyond the allowances */
    double usual_rate;             /* of reads, a second */
    nanos sampling_until;
    uint64_t samples;
};

/* An empty one, which is valid until the next is added or one is removed. */
struct batch *backlog_add(struct backlog *backlog, nanos since);
/* Asks for the detail of that time, as far as it is still here. */
void backlog_want(struct backlog *backlog, nanos from, nanos to, enum urgency urgency);
/* Adds it to the batch of its time. If that has left, it goes to the oldest, with that one's time.
 */
void backlog_add_late(struct backlog *backlog, struct entry entry);
/* The oldest, with its detail decided and its late entries in place, if it may leave by `now`; or
 * NULL. Remove it before asking again. */
struct batch *backlog_next_due(struct backlog *backlog, nanos now);
void backlog_remove_oldest(struct backlog *backlog);
/* 0 if it holds nothing. */
nanos backlog_held_from(const struct backlog *backlog);
void backlog_free(struct backlog *backlog);

#endif
