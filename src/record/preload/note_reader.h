/* Turns the preload library's notes into events. Beside tracefs they only add names and stacks.
 * Without it they stand in for system calls, and without perf events for switches too. */
#ifndef WW_RECORD_NOTE_READER_H
#define WW_RECORD_NOTE_READER_H

#include "importers/kernel.h"
#include "record/preload/note_descriptors.h"
#include "record/preload/note_stacks.h"
#include "record/proc/command_lines.h"
#include "record/proc/proc.h"

/* The thread that wrote a chunk. */
struct note_author {
    int32_t tid, pid;
    int32_t inner_pid;   /* as it sees it */
    uint32_t container;  /* its pid namespace, if that is not ours */
    stack_id just_noted; /* by its last NOTE_STACK */
};

/* The parts of the recorder that reading needs. */
struct note_context {
    struct trace *trace; /* its capabilities decide how much the notes must stand in for */
    struct symbols *symbols;
    struct descriptors *descriptors;
    struct command_lines *command_lines;
};

struct note_reader {
    struct note_context context;
    struct note_stacks stacks;
    struct note_descriptors descriptors;
    struct call_identity calls[WRAPPED_COUNT];
    uint64_t futex_notes;  /* the waits and releases of this round */
    struct map parents;    /* by pid */
    struct map outer_tids; /* by container and the tid there */
    /* A new thread's note may be read before its creator's, so births wait for the round's end. */
    VEC(struct birth_note) births;
    struct map creation_stacks, creator_names; /* by pid and serial */
    /* These two are kept only where nothing else tells of threads' names and ends. */
    struct map thread_names;
    struct ids living;
};

/* `reads_maps` says that nothing else tells of the program's mappings. */
void note_reader_start(struct note_reader *reader, struct note_context context,
                       struct shared *shared, bool reads_maps);
void note_reader_begin_round(struct note_reader *reader);
/* `note` is followed by its text, and none of it is trusted. Give one round the same `out`. */
void note_reader_read(struct note_reader *reader, struct note_author *author,
                      const struct note *note, struct events *out);
void note_reader_end_round(struct note_reader *reader, nanos now, struct events *out);
/* A tid as we know it, given as the author knows it; 0 if unknown. */
int32_t note_reader_outer_tid(const struct note_reader *reader, const struct note_author *author,
                              int32_t tid);
void note_reader_stop(struct note_reader *reader);

#endif
