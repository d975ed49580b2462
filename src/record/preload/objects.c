#include "record/preload/objects.h"

#define SITES 65536

/* Objects are made far more often than they are fought over, so their sites stay here until a
 * wait needs one. A newer object may push an older one out. */
static struct site {
    _Atomic(const void *) object, site;
} sites[SITES];

static uint32_t hash_of(const void *object)
{
    return (uint32_t)((uintptr_t)object * UINT64_C(0x9e3779b97f4a7c15) >> 40);
}

void made_at(const void *object, const void *site)
{
    struct site *entry = &sites[hash_of(object) % SITES];
    if (!site && atomic_load_explicit(&entry->object, memory_order_relaxed) != object)
        return;
    atomic_store_explicit(&entry->object, NULL, memory_order_relaxed);
    atomic_store_explicit(&entry->site, site, memory_order_release);
    atomic_store_explicit(&entry->object, object, memory_order_release);
}

bool wait_begin(struct note wait, struct caller caller)
{
    if (!log_is_on())
        return false;
    const void *object = (void *)(uintptr_t)wait.address;
    const struct site *entry = &sites[hash_of(object) % SITES];
    const void *site = entry->site;
    wait.type = NOTE_WAIT;
    wait.site = entry->object == object ? (uintptr_t)site : 0;
    return log_note(wait, caller, NULL);
}

int wait_end(int error)
{
    log_done(WRAPPED_futex, -error);
    return error;
}

void release(const void *object, bool for_all, struct caller caller)
{
    log_note((struct note){.type = NOTE_RELEASE, .address = (uintptr_t)object, .flag = for_all},
             caller, NULL);
}
