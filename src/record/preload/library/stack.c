#include "record/preload/library/stack.h"

#include "record/preload/library/real.h"

/* When the ring is running out, copies are cut to this, which holds the innermost frames. */
#define SHORT_COPY_BYTES 1024

static uint64_t own_image;
static THREAD_LOCAL struct {
    uintptr_t low, high;
} bounds;

void stack_set_image(uint64_t image)
{
    own_image = image;
}

void stack_set_bounds(uintptr_t low, uintptr_t high)
{
    bounds.low = low;
    bounds.high = high;
}

/* A program may carve coroutines' stacks, with guard pages between them, out of a thread's. */
void stack_avoid(uintptr_t address)
{
    if (address > (uintptr_t)__builtin_dwarf_cfa() && address < bounds.high)
        bounds.high = address;
}

static uint32_t match(const struct stack_pattern *pattern, const uint64_t *stack, size_t words)
{
    const uint32_t id = atomic_load_explicit(&pattern->id, memory_order_acquire);
    const uint32_t count = atomic_load_explicit(&pattern->count, memory_order_relaxed);
    for (uint32_t i = 0; i < count && i < PATTERN_CALLERS; i++) {
        const uint64_t caller = atomic_load_explicit(&pattern->callers[i], memory_order_relaxed);
        const uint64_t distance = caller >> CALLER_ADDRESS_BITS;
        if (distance >= words || (stack[distance] ^ caller) & CALLER_ADDRESS_MASK)
            return 0;
    }
    atomic_thread_fence(memory_order_acquire);
    return atomic_load_explicit(&pattern->id, memory_order_relaxed) == id ? id : 0;
}

static uint64_t copy(struct shared_control *control, struct shared_buffers *buffers, uint64_t key,
                     const uint64_t *stack, size_t bytes)
{
    const int64_t left = (int64_t)(control->copy_limit - control->copied);
    if (left <= 0)
        return NOT_COPIED;
    if (left < COPY_BURST_BYTES / 4 && bytes > SHORT_COPY_BYTES) {
        bytes = SHORT_COPY_BYTES;
        key = 0;
    }
    const uint64_t position = atomic_fetch_add(&control->copied, sizeof(struct copy_head) + bytes);
    struct copy_head *head = shared_copy_at(buffers, position);
    *head = (struct copy_head){key, bytes};
    uint64_t *words = (uint64_t *)(head + 1);
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        words[i] = stack[i];
    return position;
}

uint32_t stack_identify(struct shared_control *control, struct shared_buffers *buffers,
                        const struct caller *caller, struct note *note)
{
    const uint64_t *stack = (const uint64_t *)caller->sp;
    const bool known = caller->sp >= bounds.low && caller->sp < bounds.high;
    const size_t depth =
        (known ? bounds.high - caller->sp : -caller->sp % SMALLEST_PAGE) & ~(sizeof *stack - 1);
    const size_t bytes = depth < COPY_MAX_BYTES ? depth : COPY_MAX_BYTES;
    /* With the depth in place of the address, threads that run the same code share patterns. */
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    const uint64_t key = (((own_image ^ caller->pc) * odd ^ depth) * odd) | 1;
    for (uint32_t way = pattern_set_of(key), end = way + PATTERN_WAYS; way < end; way++) {
        _Atomic uint64_t *stored = &buffers->pattern_keys[way];
        const uint32_t id =
            *stored == key ? match(&buffers->patterns[way], stack, bytes / sizeof *stack) : 0;
        if (id && *stored == key)
            return id;
    }
    note->type = NOTE_STACK;
    note->stack = 0;
    note->text_bytes = 0;
    note->copy.pc = caller->pc;
    note->copy.sp = caller->sp;
    note->copy.fp = caller->fp;
    note->copy.position = copy(control, buffers, key, stack, bytes);
    return STACK_JUST_NOTED;
}
