/* A frame must be past a call of Lock, and that call must have been for this very lock. The code
 * itself says so for a global. For a field, the frame must point to the object that it lies in. */
#include "record/go/go_holding.h"

#include "record/go/go_locks.h"

/* A method's receiver and its first arguments. */
#define ARGUMENTS_MAX 4

static bool has_word(const struct go_stack *stack, const struct go_frame *frame, uint64_t word)
{
    const uint64_t end =
        MIN(frame->arguments + ARGUMENTS_MAX * sizeof word, stack->low + sizeof stack->words);
    for (uint64_t at = frame->sp; at < end; at += sizeof word)
        if (go_stack_word(stack, at) == word)
            return true;
    return false;
}

static bool is_in_frame(const struct go_reader *reader, const struct go_stack *stack,
                        const struct go_frame *frame, struct go_lock lock, uint64_t address)
{
    const uint64_t offset = (uint64_t)lock.offset;
    const uint64_t object = address - offset;
    if (lock.pointer && go_read_word(reader, reader->bias + lock.pointer) == object)
        return true;
    /* If the frame has both, what looks like the object is the lock itself, in a neighbouring
     * field. */
    return has_word(stack, frame, object) && !(offset && has_word(stack, frame, object - offset));
}

/* The frame that asks for a lock points to it too, and so may its callers. */
static bool holds_what_it_wants(const struct go_stack *stack, const struct go_frame *frame,
                                struct go_lock lock, uint64_t address)
{
    const struct go_frame *asking = go_stack_find(stack, GO_ROLE_WRITE_LOCK | GO_ROLE_READ_LOCK);
    const bool is_inlined = asking && asking->site.roles & GO_ROLE_READ_LOCK;
    asking = asking ? asking : go_stack_find(stack, GO_ROLE_MUTEX);
    const bool is_further_out = asking && frame - asking > (is_inlined ? 0 : 1);
    return is_further_out && frame->site.receiver &&
           go_stack_argument(stack, frame, 0) + (uint64_t)lock.offset == address;
}

static bool frame_holds(const struct go_reader *reader, const struct go_stack *stack,
                        const struct go_frame *frame, uint64_t address, bool waits_too)
{
    for (size_t i = 0; i < frame->site.lock_count; i++) {
        const struct go_lock lock = reader->build->locks.items[frame->site.first_lock + i];
        if (lock.variable ? lock.variable + reader->bias == address
            : waits_too   ? holds_what_it_wants(stack, frame, lock, address)
                          : is_in_frame(reader, stack, frame, lock, address))
            return true;
    }
    return false;
}

bool go_stack_holds(const struct go_reader *reader, const struct go_stack *stack,
                    const struct go_wait *wait, bool waits_too)
{
    for (const struct go_frame *frame = stack->frames; frame < stack->frames + stack->count;
         frame++) {
        const bool uses_pool = frame->site.roles & GO_ROLE_USES_POOL &&
                               go_stack_argument(stack, frame, 0) == wait->address;
        if (wait->kind == TASK_WAIT_POOL
                ? uses_pool
                : frame_holds(reader, stack, frame, wait->address, waits_too))
            return true;
    }
    return false;
}

bool go_stack_points_to(const struct go_stack *stack, const struct go_wait *wait)
{
    const uint64_t address = wait->address ? wait->address : wait->channel;
    /* An errgroup.Group has one word before its WaitGroup. */
    const uint64_t reach = wait->kind == TASK_WAIT_GROUP ? sizeof(uint64_t) : 0;
    for (size_t i = 0; i < stack->word_count; i++)
        if (address - stack->words[i] <= reach)
            return true;
    return false;
}
