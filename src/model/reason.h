/* Why a thread was off its CPU, where that says more than the object does. A reason comes from
 * events, and is then kept on the slice, or from the stack, by a rule of model/runtimes/. Adding a
 * kind is a name here and a row in the table: causes and findings then know of it. */
#ifndef WW_MODEL_REASON_H
#define WW_MODEL_REASON_H

#include <stdbool.h>

#include "base/map.h"
#include "base/mem.h"
#include "model/finding_kind.h"
#include "model/ids.h"

/* What held a job. */
enum __attribute__((packed)) cause_what {
    WHAT_UNKNOWN,
    WHAT_RUNNING,
    WHAT_SLEEP, /* or a time-out */
    WHAT_PEER,
    WHAT_DISK,
    WHAT_MEMORY,
    WHAT_KERNEL_LOCK,
    WHAT_CPU,
    WHAT_QUOTA,
    WHAT_COLLECTOR,
    WHAT_KERNEL, /* a wait in it that is for no lock, disk or memory */
    WHAT_NETWORK,
    WHAT_COUNT,
};

enum __attribute__((packed)) reason_kind {
    REASON_NONE,
    REASON_CLIENT,       /* for a connection, or for data on a served socket; names the service */
    REASON_PEER,         /* for the answer to a call; names the peer */
    REASON_DNS,          /* likewise, where the peer is a name server */
    REASON_HOUSEKEEPING, /* a runtime's own thread or loop has nothing to do */
    REASON_UNSEEN,       /* a runtime schedules tasks of its own, whose waits are not seen */
    REASON_COLLECTOR,
    REASON_SPIN,
    REASON_KERNEL_LOCK,
    REASON_DISK, /* in a way that none of the next seven names */
    REASON_DISK_READ,
    REASON_DISK_SYNC,
    REASON_JOURNAL,
    REASON_METADATA,
    REASON_RESERVATION,
    REASON_DIRTY_PAGES,
    REASON_MAJOR_FAULT,
    REASON_SWAP,
    REASON_RECLAIM,
    REASON_COMPACTION,
    REASON_MIGRATION,
    REASON_MEMORY_LIMIT,
    REASON_RCU, /* names the kernel's function that asked for it */
    REASON_DESCRIPTOR_TABLE,
    REASON_KERNEL, /* in a way that no rule knows; names the kernel's function */
    REASON_QUOTA,
    REASON_INTERRUPTS,
    REASON_STEAL,
    REASON_IDLE_CPU,
    REASON_SUSPEND,
    REASON_STOPPED,
    /* These name the peer, or nothing if they concern an answer to a client. */
    REASON_NAGLE,
    REASON_RECEIVE_WINDOW,
    REASON_SEND_BUFFER,
    REASON_CONGESTION,
    REASON_UNSENT,
    REASON_RETRANSMISSION,
    REASON_ROUND_TRIP,
    REASON_LISTEN_QUEUE,
    REASON_CONNECT,
    REASON_CONNECT_UNANSWERED,
    REASON_CONNECT_REFUSED,
    REASON_POLLED_LOCK,
    /* A file is served by a daemon or by another machine, and not by a disk. These name the file.
     */
    REASON_FUSE,
    REASON_NETWORK_FS,
    /* Samples show these, of a thread that runs. They are overhead, and no waits. */
    REASON_LOCK_CALLS,
    REASON_RWLOCK_CALLS,
    REASON_CONTENDED_LOCK, /* in the part of a lock call that runs only if another has the lock */
    REASON_SWITCHING,
    REASON_BROADCAST,
    REASON_HANDING_OVER,
    REASON_PAGE_FAULTS,
    REASON_FORK, /* copying page tables, and tearing them down again */
    REASON_KIND_COUNT,
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): few rows, in the order that reads best
struct reason_kind_info {
    const char *name; /* in the store, in JSON and in the events format */
    enum cause_what what;
    enum finding_kind label;
    bool for_work;      /* a thread that waits for this has nothing else to do */
    bool is_final;      /* it is the cause whoever ends the wait, so the walk follows no waker */
    const char *phrase; /* follows "waits" */
    const char *before_subject; /* joins the phrase to the subject, if there is one */
    const char *advice;         /* "" leaves that of the label */
};

static inline bool reason_is_of_served_file(enum reason_kind kind)
{
    return kind == REASON_FUSE || kind == REASON_NETWORK_FS;
}

struct reason {
    enum reason_kind kind;
    bool inferred;
    name_id subject; /* the peer, the lock, the file or the cgroup; or 0 */
    name_id detail;  /* shown after it in brackets, such as a cgroup's limit; or 0 */
};

/* The subject and the detail of REASON_MEMORY_LIMIT for a process; both 0 if none is known. */
struct memory_limit {
    name_id cgroup;
    name_id size; /* "limit 16 MiB" */
};

/* Interned: equal reasons have equal ids. A zeroed pool is empty. */
struct reasons {
    VEC(struct reason) all;
    struct map by_value;
};

extern const char *const WHAT_NAMES[WHAT_COUNT];
extern const struct reason_kind_info REASON_KINDS[REASON_KIND_COUNT];

static inline bool reason_is_answer(enum reason_kind kind)
{
    return kind == REASON_PEER || kind == REASON_DNS;
}

/* REASON_DNS if the address is that of a name server, and otherwise REASON_PEER. */
enum reason_kind reason_of_answer_from(const char *address);
static inline bool reason_is_lock_call(enum reason_kind kind)
{
    return kind >= REASON_LOCK_CALLS && kind <= REASON_CONTENDED_LOCK;
}

static inline bool reason_is_handing_over(enum reason_kind kind)
{
    return kind >= REASON_SWITCHING && kind <= REASON_HANDING_OVER;
}

/* Whether it is a cost that all code has a little of. Its phrase follows "runs". */
static inline bool reason_is_overhead(enum reason_kind kind)
{
    return REASON_KINDS[kind].what == WHAT_RUNNING && kind != REASON_SPIN;
}

/* 0 for REASON_NONE. */
reason_id reasons_add(struct reasons *reasons, struct reason reason);
struct reason reasons_get(const struct reasons *reasons, reason_id id);
void reasons_free(struct reasons *reasons);
/* REASON_NONE if there is none of that name. */
enum reason_kind reason_kind_named(const char *name);

#endif
