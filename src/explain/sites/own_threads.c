#include "explain/sites/own_threads.h"

#include "model/runtimes/runtimes.h"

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

bool own_threads_has(const struct analysis *analysis, thread_id thread)
{
    const struct wait_sites *sites = &analysis->sites.all;
    const struct trace *trace = analysis->trace;
    for (size_t i = first_site(sites, thread); i < sites->count && sites->items[i].thread == thread;
         i++)
        if (runtime_traits(&trace->stacks, &trace->names, sites->items[i].stack).is_own_thread)
            return true;
    return false;
}
