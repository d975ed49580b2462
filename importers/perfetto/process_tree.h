/* Which process each thread belongs to. Perfetto reads that from /proc, mostly some time after the
 * thread's first event, and often stores it after all events. So the whole tree is gathered first,
 * and a thread is introduced when an event first names it. Threads that none names are left out. */
#ifndef WW_IMPORTERS_PERFETTO_PROCESS_TREE_H
#define WW_IMPORTERS_PERFETTO_PROCESS_TREE_H

#include "importers/perfetto/wire.h"
#include "model/event.h"

/* Linux gives out no higher tid. */
#define TREE_TID_LIMIT (1 << 22)

struct process_tree {
    struct names *names; /* the trace's */
    VEC(struct tree_entry) entries;
    struct map first, last; /* by tid, to 1 + a place in `entries`; a tid may have several owners */
    uint8_t *introduced;    /* a bit for each tid */
};

void process_tree_init(struct process_tree *tree, struct names *names);
void process_tree_add(struct process_tree *tree, struct wire_bytes message, nanos time);
/* Adds events that say what is known of the thread. */
void process_tree_introduce(struct process_tree *tree, int32_t tid, nanos time, struct events *out);
/* The tid has a new owner from that time on, who is yet to be introduced. */
void process_tree_note_birth(struct process_tree *tree, int32_t tid, nanos time);
void process_tree_free(struct process_tree *tree);

static inline bool process_tree_may_introduce(const struct process_tree *tree, int32_t tid)
{
    return tid > TID_IDLE && tid < TREE_TID_LIMIT && !(tree->introduced[tid / 8] >> tid % 8 & 1);
}

#endif
