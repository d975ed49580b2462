#include "record/preload/note_stacks.h"

#include <string.h>

#include "record/proc/proc.h"

/* A program whose stacks never repeat copies this much a round, which takes about 0.5% of a CPU. */
#define COPY_BYTES_A_ROUND (512 << 10)
#define FRAMES_MAX (PATTERN_CALLERS + 1)

struct unwound {
    uint64_t addresses[FRAMES_MAX], slots[FRAMES_MAX];
    size_t count;
};

void note_stacks_begin_round(struct note_stacks *stacks)
{
    struct shared_control *control = &stacks->shared->control;
    const uint64_t copied = control->copied;
    const uint64_t left = control->copy_limit - copied;
    const uint64_t saved_up = copied ? (left <= COPY_BURST_BYTES ? left : 0) : COPY_BURST_BYTES;
    control->copy_limit = copied + MIN(saved_up + COPY_BYTES_A_ROUND, COPY_BURST_BYTES);
    map_free(&stacks->maps_read);
}

/* Reads a process's mappings if they lack this address, but only once in a round. */
static bool learn_mapping(struct note_stacks *stacks, struct space space, uint64_t address)
{
    struct spaces *spaces = &stacks->symbols->spaces;
    if (!stacks->reads_maps || map_get(&stacks->maps_read, 0, (uint64_t)space.pid) ||
        spaces_locate_code(spaces, space, address).module || !proc_is_alive(space.pid))
        return false;
    map_put(&stacks->maps_read, 0, (uint64_t)space.pid, 1);
    spaces_read(spaces, space);
    return true;
}

/* Takes the bytes out of the ring. Returns the key for the stack's pattern, or 0. */
static uint64_t take_copy(struct note_stacks *stacks, uint64_t position)
{
    stacks->bytes.count = 0;
    if (position == NOT_COPIED)
        return 0;
    const struct copy_head *shared = shared_copy_at(&stacks->shared->buffers, position);
    const struct copy_head head = *(const volatile struct copy_head *)shared;
    const size_t size = MIN(head.bytes, COPY_MAX_BYTES);
    VEC_RESERVE(&stacks->bytes, size + 1);
    memcpy(stacks->bytes.items, shared + 1, size);
    const bool overwritten = stacks->shared->control.copied - position > COPY_RING_BYTES;
    stacks->bytes.count = overwritten ? 0 : size;
    return overwritten ? 0 : head.key;
}

/* The word at which the walk stopped, which may be an address in a mapping that is not yet known.
 */
static uint64_t next_address(const struct unwound *unwound, const struct stack_copy *copy)
{
    uint64_t word = unwound->count ? 0 : copy->pc;
    const uint64_t offset = unwound->slots[unwound->count % FRAMES_MAX] - copy->sp;
    if (unwound->count && offset < copy->size && copy->size - offset >= sizeof word)
        memcpy(&word, copy->bytes + offset, sizeof word);
    return word;
}

static void walk(struct note_stacks *stacks, struct space space, const struct stack_copy *copy,
                 struct unwound *unwound)
{
    memset(unwound->slots, 0, sizeof unwound->slots);
    unwound->count = unwind_from_call(&stacks->symbols->unwinder, &stacks->symbols->spaces, space,
                                      *copy, unwound->addresses, unwound->slots, FRAMES_MAX);
}

/* The way of the key's set that was written longest ago, or NULL if the pattern is there already.
 */
static struct published *choose_way(struct note_stacks *stacks, uint64_t key, uint64_t identity)
{
    struct published *set = &stacks->published[pattern_set_of(key)];
    struct published *oldest = set;
    for (struct published *way = set; way < set + PATTERN_WAYS; way++) {
        if (way->identity == identity)
            return NULL;
        oldest = way->order < oldest->order ? way : oldest;
    }
    return oldest;
}

static void publish(struct note_stacks *stacks, uint64_t key, const struct stack_copy *copy,
                    const struct unwound *unwound, stack_id stack)
{
    uint64_t callers[PATTERN_CALLERS];
    const size_t count = unwound->count - 1;
    for (size_t i = 0; i < count; i++) {
        const uint64_t offset = unwound->slots[i + 1] - copy->sp;
        if (offset >= copy->size || offset % sizeof(uint64_t))
            return;
        callers[i] = offset / sizeof(uint64_t) << CALLER_ADDRESS_BITS | unwound->addresses[i + 1];
    }
    const uint64_t identity = key ^ map_hash(callers, count * sizeof *callers);
    struct published *way = choose_way(stacks, key, identity);
    if (!way)
        return;
    *way = (struct published){identity, ++stacks->published_count};
    struct shared_buffers *buffers = &stacks->shared->buffers;
    struct stack_pattern *pattern = &buffers->patterns[way - stacks->published];
    pattern->id = 0;
    buffers->pattern_keys[way - stacks->published] = key;
    for (size_t i = 0; i < count; i++)
        atomic_store_explicit(&pattern->callers[i], callers[i], memory_order_release);
    pattern->count = (uint32_t)count;
    pattern->id = stack;
}

stack_id note_stacks_unwind(struct note_stacks *stacks, struct space space, const struct note *note)
{
    const uint64_t key = take_copy(stacks, note->copy.position);
    const struct stack_copy copy = {.pc = note->copy.pc,
                                    .sp = note->copy.sp,
                                    .fp = note->copy.fp,
                                    .bytes = stacks->bytes.items,
                                    .size = stacks->bytes.count};
    struct unwound unwound;
    walk(stacks, space, &copy, &unwound);
    const uint64_t next = next_address(&unwound, &copy);
    if (next && learn_mapping(stacks, space, next))
        walk(stacks, space, &copy, &unwound);
    const stack_id stack =
        symbols_raw_stack(stacks->symbols, space, unwound.addresses, unwound.count, true);
    if (key && stack)
        publish(stacks, key, &copy, &unwound, stack);
    return stack;
}

stack_id note_stacks_of_site(struct note_stacks *stacks, struct space space, uint64_t address)
{
    if (!address)
        return 0;
    learn_mapping(stacks, space, address);
    return symbols_raw_stack(stacks->symbols, space, &address, 1, true);
}

stack_id note_stacks_of_pattern(const struct note_stacks *stacks, uint32_t id)
{
    return id <= stacks->symbols->raw.count ? id : 0;
}

void note_stacks_free(struct note_stacks *stacks)
{
    map_free(&stacks->maps_read);
    VEC_FREE(&stacks->bytes);
}
