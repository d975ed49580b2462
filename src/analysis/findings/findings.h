/* The diagnosis. Each kind is one function, which says nothing unless enough time is at stake. */
#ifndef WW_ANALYSIS_FINDINGS_FINDINGS_H
#define WW_ANALYSIS_FINDINGS_FINDINGS_H

#include "analysis/tables/tables.h"
#include "analysis/wording/words.h"

/* Less than this is never worth a finding, however short the run. */
#define STAKE_MIN (5 * MILLISECOND)

/* Of one thread. */
struct conduct {
    int64_t naps, empty_naps; /* short sleeps; those after which it did next to nothing */
    nanos nap_time, lock_time;
    nanos peer_time;           /* waiting for its own family, on anything but a known lock */
    _Atomic nanos caused_time; /* its family's waiting of that sort, which it ended */
    int64_t peer_waits, retries;
    struct link nap, peer_wait; /* the longest */
};

struct inquiry {
    const struct analysis *analysis;
    struct findings *findings;
    nanos window;
    struct conduct *conduct; /* by thread id */
    struct table blocking;   /* sums of the path's waits by thread and object; parts[0] timed out */
    bool *blamed;            /* by object id: a finding has explained it */
};

typedef void detective(struct inquiry *inquiry);
detective find_deadlock, find_inversion, find_contention, find_turn_taking;
detective find_spinning, find_imbalance, find_overhead, find_oversubscription, find_serial;
detective find_timeouts, find_polling, find_missed_periods, find_io;

void inquiry_add(struct inquiry *inquiry, enum finding_kind kind, nanos stake, struct link link,
                 bool inferred, struct label text);
/* The most that any finding of the kind has at stake; 0 if there is none. */
nanos inquiry_stake(const struct inquiry *inquiry, enum finding_kind kind);
bool inquiry_matters(const struct inquiry *inquiry, nanos time, int percent);
/* "410 ms (43% of the run)" */
struct label inquiry_share(const struct inquiry *inquiry, nanos time);

#endif
