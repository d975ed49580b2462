#include "record/go/go_stack.h"

#include <string.h>

#define WORD sizeof(uint64_t)
/* On arm64, a signal that makes a call first saves the link register in so many bytes. */
#define INJECTED_BYTES 16
/* The outermost frame lies within this of the stack's end. */
#define OUTERMOST_BYTES_MAX 128
/* Go asks for its heap far above the program itself. */
#define LOWEST_HEAP (UINT64_C(1) << 28)

uint64_t go_stack_word(const struct go_stack *stack, uint64_t address)
{
    const uint64_t index = (address - stack->low) / WORD;
    return index < stack->word_count ? stack->words[index] : 0;
}

uint64_t go_stack_argument(const struct go_stack *stack, const struct go_frame *frame, size_t index)
{
    return go_stack_word(stack, frame->arguments + index * WORD);
}

bool go_stack_may_point_to_heap(const struct go_stack *stack, uint64_t word)
{
    const bool is_on_stack = word - stack->low < stack->word_count * WORD;
    return word >= LOWEST_HEAP && word % WORD == 0 && !is_on_stack;
}

const struct go_frame *go_stack_find(const struct go_stack *stack, uint32_t roles)
{
    for (size_t i = 0; i < stack->count; i++)
        if (stack->frames[i].site.roles & roles)
            return &stack->frames[i];
    return NULL;
}

static bool copy_words(const struct go_reader *reader, uint64_t low, uint64_t high,
                       struct go_stack *stack)
{
    stack->count = 0;
    stack->low = low;
    stack->word_count =
        low < high && low % WORD == 0 ? MIN(high - low, sizeof stack->words) / WORD : 0;
    return stack->word_count && go_read(reader, low, stack->words, stack->word_count * WORD);
}

/* From a frame's stack pointer to its caller's. On x86-64 the return address lies between them. */
static uint64_t stride_of(const struct go_reader *reader, struct go_site site)
{
    return (uint64_t)site.frame_bytes +
           (go_table_has_link_register(reader->build->table) ? 0 : WORD);
}

/* A stack is sound if it leads to the outermost frame, or if all of it is Go's as far as it can be
 * followed: to the end of the copy, or to a call from C. */
static bool unwind(const struct go_reader *reader, uint64_t pc, uint64_t sp, uint64_t link,
                   struct go_stack *stack)
{
    const bool has_link = go_table_has_link_register(reader->build->table);
    uint32_t any = 0;
    uint32_t all = UINT32_MAX;
    bool is_return = false;
    for (stack->count = 0; stack->count < GO_STACK_FRAMES_MAX;) {
        const struct go_site site = go_site_at(reader, pc, is_return);
        if (!site.is_go)
            return false;
        const uint64_t caller_sp = site.frame_bytes < 0 ? sp : sp + stride_of(reader, site);
        /* Every place is given as a return address, which names the instruction before it. */
        stack->pcs[stack->count] = pc + !is_return;
        stack->frames[stack->count++] =
            (struct go_frame){sp, caller_sp + (has_link ? WORD : 0), site};
        any |= site.roles;
        all &= site.roles;
        const bool is_cut = stack->word_count == COUNT_OF(stack->words) &&
                            caller_sp - stack->low >= sizeof stack->words;
        if (site.frame_bytes < 0 || is_cut)
            break;
        if (has_link)
            pc = site.frame_bytes ? go_stack_word(stack, sp) : link;
        else
            pc = go_stack_word(stack, caller_sp - WORD);
        is_return = !(site.roles & GO_ROLE_INJECTED);
        link = has_link && !is_return ? go_stack_word(stack, caller_sp) : 0;
        sp = caller_sp + (has_link && !is_return ? INJECTED_BYTES : 0);
    }
    stack->roles = (any & ~(uint32_t)GO_ROLE_RUNTIME) | (all & GO_ROLE_RUNTIME);
    return true;
}

bool go_stack_read(const struct go_reader *reader, const struct go_header *header,
                   struct go_stack *stack)
{
    /* Only a goroutine that has not begun stands at a function's entry, and not after a call. */
    const uint64_t pc = header->pc - (header->pc != header->start);
    return copy_words(reader, header->sp, header->stack_high, stack) &&
           unwind(reader, pc, header->sp, header->link, stack);
}

static bool has_frames(const struct go_stack *stack, const uint64_t *pcs, size_t count)
{
    return stack->count == count && memcmp(stack->pcs, pcs, count * sizeof *pcs) == 0;
}

/* The frames' sizes say how far each lies from the outermost one, whose return address is near the
 * stack's end. */
bool go_stack_read_sampled(const struct go_reader *reader, const struct go_header *header,
                           const uint64_t *pcs, size_t count, struct go_stack *stack)
{
    if (count < 2 || count > GO_STACK_FRAMES_MAX)
        return false;
    uint64_t depths[GO_STACK_FRAMES_MAX];
    size_t first = count - 1;
    for (depths[first] = 0; first > 0; first--) {
        const struct go_site site = go_site_at(reader, pcs[first - 1], true);
        depths[first - 1] = depths[first] + stride_of(reader, site);
        if (site.frame_bytes < 0 || depths[first - 1] + OUTERMOST_BYTES_MAX >= sizeof stack->words)
            break;
    }
    const bool has_link = go_table_has_link_register(reader->build->table);
    const uint64_t high = header->stack_high;
    if (first == count - 1 ||
        !copy_words(reader, high - depths[first] - OUTERMOST_BYTES_MAX, high, stack))
        return false;
    /* The goroutine's own function keeps that address just above its frame, or at the bottom of it.
     */
    const uint64_t slot_depth = has_link ? depths[count - 2] : WORD;
    uint64_t top = high;
    while (high - top < OUTERMOST_BYTES_MAX &&
           go_stack_word(stack, top - slot_depth) != pcs[count - 1])
        top -= WORD;
    for (; first < count - 1; first++)
        if (unwind(reader, pcs[first] - 1, top - depths[first], 0, stack) &&
            has_frames(stack, pcs + first, count - first))
            return true;
    return false;
}
