/* Turns the preload library's notes into events. Beside tracefs they only add names and stacks;
 * without it they stand in for system calls, and without perf events for switches too. */
#ifndef WW_RECORD_NOTE_READER_H
#define WW_RECORD_NOTE_READER_H

#include "record/preload/shared.h"
#include "record/preload_host.h"
#include "record/proc.h"

/* The thread that wrote a chunk, and the stacks that it has defined there. */
struct note_author {
    int32_t tid, pid;
    uint32_t container; /* its pid namespace, if that is not ours */
    stack_id stacks[STACK_SLOTS];
};

struct note_reader {
    struct preload_host_user user;
    bool reads_maps;
    struct wrapped_call {
        name_id name;
        enum call_family family;
    } calls[WRAPPED_COUNT];
    uint64_t futex_notes;  /* waits and releases, since it was last zeroed */
    struct map outer_tids; /* by container and the tid there */
    struct ids living;     /* where nothing else will say that they ended */
};

void note_reader_start(struct note_reader *reader, bool reads_maps);
/* `note` is followed by its extra bytes, and none of it is trusted. */
void note_reader_read(struct note_reader *reader, struct note_author *author,
                      const struct note *note, struct events *out);
void note_reader_find_vanished(struct note_reader *reader, nanos now, struct events *out);
/* A tid as we know it, given as the author knows it; 0 if unknown. */
int32_t note_reader_outer_tid(const struct note_reader *reader, const struct note_author *author,
                              int32_t tid);
void note_reader_stop(struct note_reader *reader);

#endif
