#include "record/preload/library/objects.h"

#define SITE_INDEX_BITS 16
#define SITE_COUNT (1 << SITE_INDEX_BITS)

/* Objects are made far more often than they are fought over, so their sites stay here until a wait
 * needs one. An entry is a return address, below the bits of the object's hash that did not choose
 * the entry. A newer object may push an older one out. */
static _Atomic uint64_t sites[SITE_COUNT];

static uint64_t site_tag(uint32_t hash)
{
    return (uint64_t)(hash >> SITE_INDEX_BITS) << CALLER_ADDRESS_BITS;
}

static uint64_t site_of(uintptr_t object)
{
    const uint32_t hash = object_hash(object);
    const uint64_t entry = atomic_load_explicit(&sites[hash % SITE_COUNT], memory_order_relaxed);
    return (entry & ~CALLER_ADDRESS_MASK) == site_tag(hash) ? entry & CALLER_ADDRESS_MASK : 0;
}

void remember_site(const void *object, const void *site)
{
    const uint32_t hash = object_hash((uintptr_t)object);
    if (site || site_of((uintptr_t)object))
        atomic_store_explicit(&sites[hash % SITE_COUNT],
                              site_tag(hash) | ((uintptr_t)site & CALLER_ADDRESS_MASK),
                              memory_order_relaxed);
}

static void count_waiter(const struct note *note, int32_t step)
{
    _Atomic uint32_t *waiters = log_state.control->waiters;
    /* These releases are always noted, or never. */
    if (note->wait.kind == OBJECT_FUTEX || note->wait.kind == OBJECT_BARRIER ||
        note->wait.kind == OBJECT_JOIN)
        return;
    waiters[object_hash(note->wait.address) % WAITER_COUNTERS] += (uint32_t)step;
    /* A condition's waiter takes the mutex again inside the C library, where we do not see it. */
    if (note->wait.kind == OBJECT_CONDITION)
        waiters[object_hash(note->wait.partner) % WAITER_COUNTERS] += (uint32_t)step;
}

bool wait_begin(struct note *note, const struct caller *caller)
{
    if (!log_is_on())
        return false;
    note->wait.made_at = site_of(note->wait.address);
    if (!log_note(note, caller, NULL))
        return false;
    count_waiter(note, 1);
    return true;
}

void wait_end(const struct note *note, int error)
{
    count_waiter(note, -1);
    log_done(WRAPPED_futex, -error);
}

void note_release(const void *object, bool for_all, const struct caller *caller)
{
    log_note(&(struct note){.type = NOTE_RELEASE, .release = {(uintptr_t)object, for_all}}, caller,
             NULL);
}
