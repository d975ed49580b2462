/* A goroutine's stack, copied from its process and unwound by the sizes of its frames. */
#ifndef WW_RECORD_GO_STACK_H
#define WW_RECORD_GO_STACK_H

#include "record/go/go_sites.h"

/* Frames that lie further out than this are lost. */
#define GO_STACK_BYTES_MAX 65536
#define GO_STACK_FRAMES_MAX 256

struct go_frame {
    uint64_t sp;
    uint64_t arguments; /* where they begin, just above its own variables */
    struct go_site site;
};

struct go_stack {
    size_t count; /* of frames, the innermost first */
    uint64_t pcs[GO_STACK_FRAMES_MAX];
    struct go_frame frames[GO_STACK_FRAMES_MAX];
    uint32_t roles; /* of all its sites, but for GO_ROLE_RUNTIME, which they must all have */
    uint64_t low;   /* the address of the first word */
    size_t word_count;
    uint64_t words[GO_STACK_BYTES_MAX / sizeof(uint64_t)];
};

/* For a goroutine that does not run. False if the frames make no sense. They are right only if
 * go_is_unchanged says so afterwards. */
bool go_stack_read(const struct go_reader *reader, const struct go_header *header,
                   struct go_stack *stack);
/* For one that runs, whose record does not say where its frames are. `pcs` are those of a recent
 * sample, innermost first. It keeps the outer ones that are still on the stack. */
bool go_stack_read_sampled(const struct go_reader *reader, const struct go_header *header,
                           const uint64_t *pcs, size_t count, struct go_stack *stack);
/* 0 if it lies outside the copy. */
uint64_t go_stack_word(const struct go_stack *stack, uint64_t address);
/* A function saves an argument that came in a register only if it needs it later, so this may be
 * any stale word. */
uint64_t go_stack_argument(const struct go_stack *stack, const struct go_frame *frame,
                           size_t index);
/* It rules out most words that do not, without a system call. */
bool go_stack_may_point_to_heap(const struct go_stack *stack, uint64_t word);
/* The innermost frame with one of the roles; or NULL. */
const struct go_frame *go_stack_find(const struct go_stack *stack, uint32_t roles);

#endif
