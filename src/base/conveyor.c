/* Invariant: taken <= begun <= filled <= taken + slots. */
#include "base/conveyor.h"

struct conveyor {
    const struct conveyor_steps *steps;
    void *context;
    size_t slots;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t filled, begun;
    bool done[CONVEYOR_SLOTS_MAX];
    bool stopped;
};

/* With the lock held. */
static void work_or_wait(struct conveyor *conveyor)
{
    if (conveyor->begun == conveyor->filled) {
        pthread_cond_wait(&conveyor->changed, &conveyor->lock);
        return;
    }
    const size_t slot = conveyor->begun++ % conveyor->slots;
    pthread_mutex_unlock(&conveyor->lock);
    conveyor->steps->work(conveyor->context, slot);
    pthread_mutex_lock(&conveyor->lock);
    conveyor->done[slot] = true;
    pthread_cond_broadcast(&conveyor->changed);
}

static void *help(void *argument)
{
    struct conveyor *conveyor = argument;
    pthread_mutex_lock(&conveyor->lock);
    while (!conveyor->stopped)
        work_or_wait(conveyor);
    pthread_mutex_unlock(&conveyor->lock);
    return NULL;
}

static void announce(struct conveyor *conveyor, bool filled)
{
    pthread_mutex_lock(&conveyor->lock);
    conveyor->filled += filled;
    conveyor->stopped = !filled;
    pthread_cond_broadcast(&conveyor->changed);
    pthread_mutex_unlock(&conveyor->lock);
}

static void await(struct conveyor *conveyor, size_t slot)
{
    pthread_mutex_lock(&conveyor->lock);
    while (!conveyor->done[slot])
        work_or_wait(conveyor);
    conveyor->done[slot] = false;
    pthread_mutex_unlock(&conveyor->lock);
}

void conveyor_run(const struct conveyor_steps *steps, void *context, size_t slots)
{
    struct conveyor conveyor = {steps, context, slots, PTHREAD_MUTEX_INITIALIZER,
                                .changed = PTHREAD_COND_INITIALIZER};
    pthread_t helpers[CONVEYOR_SLOTS_MAX];
    size_t count = 0;
    while (count + 2 < slots && parallel_start(&helpers[count], help, &conveyor))
        count++;
    bool more = true;
    for (size_t taken = 0;; taken++) {
        while (more && conveyor.filled < taken + slots &&
               (more = steps->fill(context, conveyor.filled % slots)))
            announce(&conveyor, true);
        if (taken == conveyor.filled)
            break;
        await(&conveyor, taken % slots);
        if (!steps->take(context, taken % slots))
            break;
    }
    announce(&conveyor, false);
    while (count)
        pthread_join(helpers[--count], NULL);
}
