/* One walk of a stack, as the files of the unwinder share it. */
#ifndef WW_SYMBOLS_UNWINDING_H
#define WW_SYMBOLS_UNWINDING_H

#include "symbols/spaces.h"

/* The largest frame in which a lost frame pointer is looked for. */
#define FRAME_SEARCH_BYTES 16384

struct stack_copy {
    uint64_t pc, sp;
    uint64_t fp, link;    /* 0 if unknown */
    const uint8_t *bytes; /* from `sp` up */
    size_t size;
};

/* A zeroed one is ready. */
struct unwinder {
    VEC(struct rule) rules;
    struct map rule_by_location;
    struct map call_fits; /* by a frame's offset and its caller: 1 for no, and 2 for yes */
    struct map imports;   /* the same: 1 + the exported function between them, or 1 */
};

struct registers {
    uint64_t sp, fp, cfa;
};

struct unwinding {
    struct unwinder *unwinder;
    struct spaces *spaces;
    struct space space;
    const struct stack_copy *copy;
    uint64_t *addresses;
    size_t room;
    uint64_t *slots; /* or NULL */
};

enum walk_end {
    END_OUTERMOST,
    END_NO_FRAME_POINTER, /* the last frame is found by it, and it is unknown */
    END_IN_MUSL,
    END_LOST,
};

struct walked {
    size_t count;
    struct registers now;
    enum walk_end end;
};

/* Goes outwards from the frame that is `count` deep. */
struct walked unwinding_walk(const struct unwinding *unwinding, size_t count, uint64_t pc,
                             struct registers now);
struct location unwinding_locate(const struct unwinding *unwinding, uint64_t pc, size_t depth);
/* Where the function of the frame that is `depth` deep begins. */
struct location unwinding_function(const struct unwinding *unwinding, size_t depth);
/* 0 if the copy of the stack does not have it. */
uint64_t unwinding_word(const struct unwinding *unwinding, uint64_t address);
bool unwinding_is_in_musl(const struct unwinding *unwinding, struct location location);

#endif
