/* A runtime's own lock shows as no mutex: an interpreter's may be a condition, and a virtual
 * machine parks each thread on a word of its own. What shows is threads that wait at the same
 * place, wake each other, and do not run side by side. Idle workers also wait at one place, but
 * somebody else wakes them; threads at a barrier wake each other, but run side by side. */
#include "explain/sites/turns.h"

#include "explain/sites/sites.h"
#include "explain/thresholds.h"

/* What makes waits count as being at the same place, from the surest. */
enum likeness {
    SAME_LINE,
    SAME_OBJECT,
    SAME_CREATOR,
    LIKENESS_COUNT,
};

/* 0 if the site cannot be compared in that way. */
static uint64_t group_of(const struct analysis *analysis, const struct peer_site *peer,
                         enum likeness likeness)
{
    const struct trace *trace = analysis->trace;
    const struct wait_site *site = &peer->site;
    const struct thread *thread = trace_thread(trace, site->thread);
    const bool has_line = sites_stack_info(analysis, site->stack)->site;
    if (site->role == SITE_TURNS || has_line != (likeness == SAME_LINE))
        return 0;
    if (likeness == SAME_LINE)
        return stacks_site_key(&trace->stacks, &trace->names, site->stack);
    if (likeness == SAME_OBJECT)
        return site->object;
    return trace_object(trace, site->object)->kind == OBJECT_FUTEX
               ? (uint64_t)thread->process << 32 | thread->creator
               : 0;
}

static int by_group(const void *left, const void *right)
{
    const struct peer_site *a = left;
    const struct peer_site *b = right;
    return a->group != b->group ? COMPARE(a->group, b->group)
                                : COMPARE(a->site.thread, b->site.thread);
}

/* A lock passes from any of its threads to any other. A thread that alone wakes several others is
 * serving them instead. This moves the sites that are not its own to the front, and counts them. */
static size_t drop_servers(struct peer_site *group, size_t count)
{
    struct map first_client = {0};
    struct map servers = {0};
    for (const struct peer_site *peer = group; peer < group + count; peer++) {
        const thread_id client = map_get(&first_client, 0, peer->usual_waker);
        if (peer->has_one_waker && !client)
            map_put(&first_client, 0, peer->usual_waker, peer->site.thread);
        else if (peer->has_one_waker && client != peer->site.thread)
            map_put(&servers, 0, peer->usual_waker, 1);
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const struct peer_site site = group[i];
        if (!map_get(&servers, 0, site.site.thread)) {
            group[i] = group[kept];
            group[kept++] = site;
        }
    }
    map_free(&first_client);
    map_free(&servers);
    return kept;
}

/* Moves the sites whose usual waker is one of the group to the front, and counts them. */
static size_t keep_mutual(struct peer_site *group, size_t count)
{
    for (size_t before = SIZE_MAX; count != before;) {
        struct map members = {0};
        for (size_t i = 0; i < count; i++)
            map_put(&members, 0, group[i].site.thread, 1);
        before = count;
        count = 0;
        for (size_t i = 0; i < before; i++) {
            const struct peer_site site = group[i];
            if (map_get(&members, 0, site.usual_waker)) {
                group[i] = group[count];
                group[count++] = site;
            }
        }
        map_free(&members);
    }
    return count;
}

/* The slow stage of a pipeline does nearly all the running and seldom waits. Its queues may share
 * their code with each other, as is common in C, and then look like one lock. A server's
 * thread that keeps an interpreter's lock looks the same, so there the requests must decide. */
static bool has_slow_stage(const struct analysis *analysis, const struct peer_site *group,
                           size_t count, double running)
{
    if (analysis->trace->counters[COUNTER_REQUESTS])
        return false;
    thread_id stage = 0;
    double waited = 0;
    for (size_t i = 0; i < count; i++) {
        if ((double)trace_thread(analysis->trace, group[i].site.thread)->running >
            running * 2 / 3) {
            stage = group[i].site.thread;
            waited += (double)group[i].time;
        }
    }
    return stage && waited < running / 4;
}

static bool take_turns(const struct analysis *analysis, const struct peer_site *group, size_t count,
                       enum likeness likeness)
{
    double running = 0;
    double runnable = 0;
    double waiting = 0;
    int64_t waits = 0;
    size_t threads = 0;
    nanos start = NANOS_MAX;
    nanos end = 0;
    for (size_t i = 0; i < count; i++) {
        const struct thread *thread = trace_thread(analysis->trace, group[i].site.thread);
        const bool is_new = i == 0 || group[i].site.thread != group[i - 1].site.thread;
        threads += is_new;
        running += is_new ? (double)thread->running : 0;
        runnable += is_new ? (double)group[i].runnable : 0;
        waiting += (double)group[i].time;
        waits += group[i].waits;
        start = MIN(start, thread->start);
        end = MAX(end, thread->end);
    }
    /* Two siblings that wake each other through different words are a producer and a consumer. */
    const bool has_enough_threads = threads >= (likeness == SAME_CREATOR ? 3 : 2);
    const bool one_runs_at_a_time = running * 100 < (double)(end - start) * TURNS_CPU_MAX;
    const bool has_cpus_to_spare =
        (running + runnable) * 100 < (double)(end - start) * TURNS_WANTED_CPU_MAX;
    const bool waits_much = waits >= TURNS_IN_ALL_MIN && waiting * 2 > running;
    return has_enough_threads && one_runs_at_a_time && has_cpus_to_spare && waits_much &&
           !has_slow_stage(analysis, group, count, running);
}

void turns_find(const struct analysis *analysis, struct peer_sites *peers, struct wait_sites *sites)
{
    for (enum likeness likeness = 0; likeness < LIKENESS_COUNT; likeness++) {
        VEC_EACH (peer, peers)
            peer->group = group_of(analysis, peer, likeness);
        VEC_SORT(peers, by_group);
        for (size_t first = 0, end = 0; first < peers->count; first = end) {
            struct peer_site *group = &peers->items[first];
            while (end < peers->count && peers->items[end].group == group->group)
                end++;
            const size_t all = group->group ? end - first : 0;
            size_t count = likeness == SAME_LINE ? all : drop_servers(group, all);
            /* Where its clients wait for their answers, a server waits for their orders. */
            for (size_t i = count; i < all && likeness == SAME_OBJECT; i++) {
                group[i].site.role = SITE_WORK;
                VEC_PUSH(sites, group[i].site);
            }
            count = keep_mutual(group, count);
            if (!take_turns(analysis, group, count, likeness))
                continue;
            for (size_t i = 0; i < count; i++) {
                group[i].site.role = SITE_TURNS;
                VEC_PUSH(sites, group[i].site);
            }
        }
    }
}
