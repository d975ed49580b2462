/* Finds what the descriptors in the preload library's notes lead to. The library may make no system
 * call, so it gives only numbers, and they are looked up in /proc at the end of the round. A table
 * that follows closes, copies and forks answers for those that are gone by then.
 *
 * A pipe, or a connection within this machine, is also a pair of channels. A write releases the
 * channel that the other end's read waits for, which is how its waker is inferred. */
#ifndef WW_RECORD_NOTE_DESCRIPTORS_H
#define WW_RECORD_NOTE_DESCRIPTORS_H

#include "record/preload/library/shared.h"
#include "record/proc/descriptors.h"

enum __attribute__((packed)) descriptor_step_kind {
    STEP_READ,
    STEP_WRITE,
    STEP_USE, /* in some other way */
    STEP_CLOSE,
    STEP_REPLACE,
    STEP_TOLD, /* a starting program says what it leads to */
    STEP_FORK,
    STEP_EXEC,
};

struct descriptor_step {
    nanos time;
    int32_t tid, pid;
    int32_t inner_pid; /* as the process sees it */
    int32_t number;
    union {
        uint32_t intent;  /* STEP_READ and STEP_WRITE: the place of its EVENT_INTENT in the round */
        int32_t original; /* STEP_REPLACE */
        name_id link;     /* STEP_TOLD */
        int32_t parent;   /* STEP_FORK */
    };
    enum descriptor_step_kind kind;
};

/* Zeroed but for its first two fields, it is ready. */
struct note_descriptors {
    struct descriptors *descriptors;
    const struct shared_control *control;
    VEC(struct descriptor_step) steps; /* of this round, in any order */
    VEC(struct destination) destinations;
    struct map by_link;    /* destinations, by a hash of what /proc calls them */
    struct map by_number;  /* destinations, by pid and descriptor */
    struct map checked;    /* lately, by pid and descriptor */
    struct map exec_steps; /* the place of each pid's last STEP_EXEC, counted from 1 */
    nanos checked_since;
    uint32_t look_ups_left;
};

/* Takes the round's steps. It adds events, and gives the intents among `events` their channels. */
void note_descriptors_end_round(struct note_descriptors *table, nanos now, struct events *events);
void note_descriptors_free(struct note_descriptors *table);

#endif
