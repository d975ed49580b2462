/* Which hooks a server's way of using its sockets makes necessary, whatever they cost. It only
 * decides. */
#ifndef WW_RECORD_BPF_HABITS_H
#define WW_RECORD_BPF_HABITS_H

#include "base/nanos.h"

/* What the program has been seen to do since its habits were last reviewed. */
struct socket_uses {
    uint64_t answers;
    uint64_t handed_over; /* answers that another thread sent than had read the request */
    bool calls_peers, uses_unix;
    bool reads_others; /* datagrams, or over MPTCP */
    bool routes_datagrams;
};

/* Zeroed, they are those of a server that has yet to be seen. */
struct habits {
    nanos age; /* of the recording */
    nanos called_until, unix_until, others_until;
    nanos next_datagram_trial;
    bool answers_directly;
    uint64_t answers, handed_over; /* since that was judged */
};

/* After a round of that length. It empties `uses`. */
void habits_review(struct habits *habits, struct socket_uses *uses, nanos length);
/* Without that hook, a send is put down to the thread that read from the socket before. */
bool habits_need_sends(const struct habits *habits);
/* Those hooks cost TCP something too, so they are on only while they are of use, or on trial. */
bool habits_need_unix(const struct habits *habits);
/* Likewise the hooks on reads and sends, which are all that shows UDP and MPTCP. */
bool habits_need_other_reads(const struct habits *habits);

#endif
