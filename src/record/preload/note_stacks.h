/* Unwinds the stacks that the preload library copies, and publishes their patterns so that it need
 * not copy them again. preload/shared.h tells how the two work together. */
#ifndef WW_RECORD_NOTE_STACKS_H
#define WW_RECORD_NOTE_STACKS_H

#include "record/preload/library/shared.h"
#include "symbols/symbols.h"

/* Zeroed but for its first three fields, it is ready. */
struct note_stacks {
    struct symbols *symbols;
    struct shared *shared;
    bool reads_maps;      /* nothing else tells of the program's mappings */
    struct map maps_read; /* the pids whose mappings were read in this round */
    VEC(uint8_t) bytes;
    /* What was published. The program may have overwritten the shared copy. */
    struct published {
        uint64_t identity; /* a hash of the key and the callers */
        uint32_t order;
    } published[PATTERN_COUNT];
    uint32_t published_count;
};

/* Lets the library copy more. Call it at the start of each round. */
void note_stacks_begin_round(struct note_stacks *stacks);
/* These return raw stacks. */
stack_id note_stacks_unwind(struct note_stacks *stacks, struct space space,
                            const struct note *note);
stack_id note_stacks_of_site(struct note_stacks *stacks, struct space space, uint64_t address);
/* 0 if the id is forged. */
stack_id note_stacks_of_pattern(const struct note_stacks *stacks, uint32_t id);
void note_stacks_free(struct note_stacks *stacks);

#endif
