/* Invariant: taken <= begun <= filled <= taken + slots. */
#include "base/ordered_work.h"

struct ordered_work {
    const struct ordered_work_steps *steps;
    void *context;
    size_t slots;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t filled, begun;
    bool done[ORDERED_WORK_SLOTS_MAX];
    bool stopped;
};

/* With the lock held. */
static void work_or_wait(struct ordered_work *ordered_work)
{
    if (ordered_work->begun == ordered_work->filled) {
        pthread_cond_wait(&ordered_work->changed, &ordered_work->lock);
        return;
    }
    const size_t slot = ordered_work->begun++ % ordered_work->slots;
    pthread_mutex_unlock(&ordered_work->lock);
    ordered_work->steps->work(ordered_work->context, slot);
    pthread_mutex_lock(&ordered_work->lock);
    ordered_work->done[slot] = true;
    pthread_cond_broadcast(&ordered_work->changed);
}

static void *help(void *argument)
{
    struct ordered_work *ordered_work = argument;
    pthread_mutex_lock(&ordered_work->lock);
    while (!ordered_work->stopped)
        work_or_wait(ordered_work);
    pthread_mutex_unlock(&ordered_work->lock);
    return NULL;
}

static void announce(struct ordered_work *ordered_work, bool filled)
{
    pthread_mutex_lock(&ordered_work->lock);
    ordered_work->filled += filled;
    ordered_work->stopped = !filled;
    pthread_cond_broadcast(&ordered_work->changed);
    pthread_mutex_unlock(&ordered_work->lock);
}

static void await(struct ordered_work *ordered_work, size_t slot)
{
    pthread_mutex_lock(&ordered_work->lock);
    while (!ordered_work->done[slot])
        work_or_wait(ordered_work);
    ordered_work->done[slot] = false;
    pthread_mutex_unlock(&ordered_work->lock);
}

void ordered_work_run(const struct ordered_work_steps *steps, void *context, size_t slots)
{
    struct ordered_work ordered_work = {steps, context, slots, PTHREAD_MUTEX_INITIALIZER,
                                        .changed = PTHREAD_COND_INITIALIZER};
    pthread_t helpers[ORDERED_WORK_SLOTS_MAX];
    size_t count = 0;
    while (count + 2 < slots && parallel_start(&helpers[count], help, &ordered_work))
        count++;
    bool more = true;
    for (size_t taken = 0;; taken++) {
        while (more && ordered_work.filled < taken + slots &&
               (more = steps->fill(context, ordered_work.filled % slots)))
            announce(&ordered_work, true);
        if (taken == ordered_work.filled)
            break;
        await(&ordered_work, taken % slots);
        if (!steps->take(context, taken % slots))
            break;
    }
    announce(&ordered_work, false);
    while (count)
        pthread_join(helpers[--count], NULL);
}
