#include "explain/sites/own_threads.h"

#include "db/cursor.h"
#include "explain/sites/sites.h"

/* A helper soon comes to the loop in which it waits. */
#define FIRST_SLICES_EXAMINED 32

/* The sites are in the order of their threads. */
static size_t first_site(const struct wait_sites *sites, thread_id thread)
{
    size_t low = 0;
    for (size_t high = sites->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (sites->items[middle].thread < thread)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_runtimes_own(const struct analysis *analysis, thread_id thread)
{
    const struct wait_sites *sites = &analysis->sites.all;
    for (size_t i = first_site(sites, thread); i < sites->count && sites->items[i].thread == thread;
         i++)
        if (sites_stack_info(analysis, sites->items[i].stack)->is_own_thread)
            return true;
    return false;
}

bool own_threads_is_examined(const struct analysis *analysis, const struct filter *filter,
                             thread_id id)
{
    const struct thread *thread = trace_thread(analysis->trace, id);
    const bool is_chosen = filter_has_thread(filter, id) && !thread->outside_filter;
    const bool is_alive = thread->start < filter->to && thread->end > filter->from;
    /* What a request's task does is told by its requests, or was set aside with them. */
    const bool serves_as_task = thread->kind != THREAD_PLAIN && thread->service;
    return is_chosen && is_alive && !serves_as_task && !is_runtimes_own(analysis, id);
}

bool own_threads_begins_as_helper(const struct analysis *analysis, thread_id thread)
{
    struct slice slice = {.end = -1};
    if (!analysis->trace->stacks.frames.count)
        return false;
    for (int looks = 0;
         looks < FIRST_SLICES_EXAMINED &&
         store_slice_after(analysis->store, track_of_thread(thread), slice.end, &slice);
         looks++)
        if (sites_stack_info(analysis, slice.stack)->is_own_thread)
            return true;
    return false;
}
