/* Counts and times every request from its records alone, as soon as they are read, and asks the
 * backlog for the detail of the slow ones. The tracker finds requests with far more care, but only
 * where there is detail. */
#ifndef WW_RECORD_BPF_COUNTING_H
#define WW_RECORD_BPF_COUNTING_H

#include "record/bpf/backlog.h"
#include "record/bpf/habits.h"
#include "record/bpf/known_sockets.h"
#include "record/bpf/request_names.h"
#include "record/counts/histograms.h"

struct looks {
    struct socket_to_look_at *items;
    size_t count, capacity;
};

/* Set the first four and `histograms.since`, and zero the rest. */
struct counting {
    struct known_sockets *sockets;
    struct backlog *backlog;
    struct request_names *names; /* or NULL */
    nanos stall;                 /* no shorter request is slow; 0 for the default */
    bool sees_sends; /* their hook is attached; counting_choose_looks keeps this up to date */
    struct histograms histograms;
    struct socket_uses uses;
    bool has_stall; /* a request has waited for `stall`, and not by habit; the caller clears it */
    VEC(uint32_t) watched; /* the sockets that may have a request waiting */
    uint32_t next_to_tend, next_to_look_at;
};

/* For a record of a socket, in the newest batch. It completes the entry. */
void counting_take(struct counting *counting, struct entry *entry);
/* Appends the sockets of which the attached hooks leave something open. */
void counting_choose_looks(struct counting *counting, nanos now, uint32_t hooks, bool is_last,
                           struct looks *looks);
/* All records up to `now` have been taken, over a round of that length. */
void counting_end_round(struct counting *counting, nanos now, nanos length);
/* Tells of each slow request that is still waiting, unless its connection always does. */
void counting_report_open(struct counting *counting, nanos now, struct events *out);
/* Records were lost, so what is open cannot be timed. */
void counting_on_loss(struct counting *counting);
/* Counts the requests that have been answered, and may have got more of their answers. */
void counting_finish(struct counting *counting);
void counting_free(struct counting *counting);

#endif
