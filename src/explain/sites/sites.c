#include "explain/sites/sites.h"

#include <pthread.h>
#include <stdatomic.h>

#include "explain/analysis.h"
#include "model/calls.h"
#include "model/runtimes/running.h"

/* Few of a trace's stacks are ever asked about, so each is read when it first is. */
struct stack_cache {
    pthread_mutex_t lock;
    struct cached_stack {
        atomic_bool known;
        struct stack_info info;
    } by_stack[];
};

void sites_init(struct sites *sites, const struct trace *trace)
{
    const size_t stacks = trace->stacks.frames.count + 1;
    *sites = (struct sites){
        .serves = mem_alloc(trace_thread_limit(trace), sizeof *sites->serves),
        .has_timer = mem_alloc(trace_thread_limit(trace), sizeof *sites->has_timer),
        .stacks = mem_alloc(1, sizeof *sites->stacks + stacks * sizeof(struct cached_stack))};
    pthread_mutex_init(&sites->stacks->lock, NULL);
    sites->calls = mem_alloc(trace->calls.count, sizeof *sites->calls);
    for (size_t id = 1; id < MIN(trace->calls.count, UINT16_MAX + 1); id++) {
        const struct call *call = call_by_name(trace_call_name(trace, (call_id)id));
        const enum call_family family = call ? call->family : CALL_OTHER;
        sites->calls[id] =
            (struct call_traits){family == CALL_SEND || family == CALL_WRITE,
                                 family == CALL_SIGNAL || (call && call->action == ACTION_ACCEPT)};
    }
}

void sites_free(struct sites *sites)
{
    if (sites->stacks)
        pthread_mutex_destroy(&sites->stacks->lock);
    VEC_FREE(&sites->all);
    map_free(&sites->by_place);
    map_free(&sites->wrappers);
    free(sites->calls);
    free(sites->serves);
    free(sites->has_timer);
    free(sites->stacks);
    *sites = (struct sites){0};
}

static struct stack_info read_stack(const struct trace *trace, stack_id stack)
{
    const struct stack_traits traits = runtime_traits(&trace->stacks, &trace->names, stack);
    /* A thread that runs in a runtime's idle loop, or in its resolver, is running all the same. */
    const bool is_only_of_waits =
        !traits.reason || REASON_KINDS[traits.reason].for_work || traits.reason == REASON_DNS;
    const struct running_reason running =
        is_only_of_waits ? running_reason_of(&trace->stacks, &trace->names, stack)
                         : (struct running_reason){traits.reason, traits.subject};
    /* Such a stack does not tell one place in the program from another, so it counts as none. */
    if (traits.lacks_callers)
        stack = 0;
    while (stack && stacks_frame(&trace->stacks, stack)->in_kernel)
        stack = stacks_frame(&trace->stacks, stack)->caller;
    const stack_id site = stacks_site(&trace->stacks, &trace->names, stack);
    stack_id users = site;
    while (users && !stacks_is_users(&trace->stacks, &trace->names, users))
        users = stacks_frame(&trace->stacks, users)->caller;
    return (struct stack_info){
        stack, site, users, traits.reason, traits.subject, traits.is_own_thread, running};
}

const struct stack_info *sites_stack_info(const struct analysis *analysis, stack_id stack)
{
    struct stack_cache *cache = analysis->sites.stacks;
    struct cached_stack *cached = &cache->by_stack[stack];
    if (stack && !atomic_load_explicit(&cached->known, memory_order_acquire)) {
        pthread_mutex_lock(&cache->lock);
        if (!cached->known)
            cached->info = read_stack(analysis->trace, stack);
        cached->known = true;
        pthread_mutex_unlock(&cache->lock);
    }
    return &cached->info;
}

struct wait_reason sites_reason(const struct analysis *analysis, const struct slice *slice)
{
    const struct stack_info *info = sites_stack_info(analysis, slice->stack);
    if (!slice->reason && slice->state == STATE_WAITING &&
        trace_object(analysis->trace, slice->object)->kind == OBJECT_STOPPED)
        return (struct wait_reason){.kind = REASON_STOPPED};
    /* The rules for stacks tell why threads sleep. A task's source has said why the task does. */
    if (!slice->reason && trace_object(analysis->trace, slice->object)->of_tasks)
        return (struct wait_reason){0};
    if (!slice->reason)
        return (struct wait_reason){.kind = info->reason, .subject = info->subject};
    const struct names *names = &analysis->trace->names;
    const struct reason reason = reasons_get(&analysis->trace->reasons, slice->reason);
    return (struct wait_reason){reason.kind, reason.inferred,
                                reason.subject ? names_text(names, reason.subject) : NULL,
                                reason.detail ? names_text(names, reason.detail) : NULL};
}

uint64_t sites_place_key(stack_id user_stack, object_id object)
{
    return user_stack ? (uint64_t)user_stack << 32 : object;
}

static void add_wrappers(struct analysis *analysis, stack_id stack)
{
    for (; stack; stack = stacks_frame(&analysis->trace->stacks, stack)->caller)
        map_put(&analysis->sites.wrappers, 0,
                stacks_frame(&analysis->trace->stacks, stack)->function, 1);
}

/* A task's last sleep looks like idleness if its process exits before the next poll. And Go's
 * scheduler takes its own locks on top of whichever of the user's functions is running. */
static bool shows_wrappers(const struct analysis *analysis, const struct wait_site *site)
{
    if (!site_is_surely_for_work(site->role) || trace_is_task(analysis->trace, site->thread))
        return false;
    const struct stack_info *info = sites_stack_info(analysis, site->stack);
    return info->reason != REASON_UNSEEN || !info->users;
}

void sites_index(struct analysis *analysis)
{
    struct sites *sites = &analysis->sites;
    struct map stacks_seen = {0};
    map_reserve(&sites->by_place, sites->all.count);
    VEC_EACH (site, &sites->all) {
        sites->serves[site->thread] |= site->role == SITE_CLIENTS;
        sites->has_pacing |= site->role == SITE_PACING;
        sites->has_timer[site->thread] |= site->by_timer;
        if (site->role != SITE_PLAIN)
            map_put(&sites->by_place, site->thread, sites_place_key(site->stack, site->object),
                    site->role);
        if (shows_wrappers(analysis, site) && !map_get(&stacks_seen, 0, site->stack)) {
            map_put(&stacks_seen, 0, site->stack, 1);
            add_wrappers(analysis, site->stack);
        }
    }
    map_free(&stacks_seen);
}

enum site_role sites_role(const struct analysis *analysis, thread_id thread,
                          const struct slice *wait)
{
    const stack_id stack = sites_stack_info(analysis, wait->stack)->user;
    return (enum site_role)map_get(&analysis->sites.by_place, thread,
                                   sites_place_key(stack, wait->object));
}

bool sites_is_sending(const struct analysis *analysis, const struct slice *wait)
{
    return analysis->sites.calls[wait->call].sends;
}

bool sites_is_ruled_busy(const struct analysis *analysis, thread_id thread,
                         const struct slice *wait)
{
    return sites_role(analysis, thread, wait) == SITE_NOT_IDLE;
}

bool sites_is_for_work(const struct analysis *analysis, thread_id thread, const struct slice *wait)
{
    if (object_is_join(trace_object(analysis->trace, wait->object)))
        return true;
    const enum reason_kind reason = sites_reason(analysis, wait).kind;
    const enum site_role role = sites_role(analysis, thread, wait);
    if (role == SITE_NOT_IDLE)
        return false;
    if (REASON_KINDS[reason].for_work)
        return !sites_is_sending(analysis, wait);
    /* An event loop waits for its calls' answers where it waits for its clients. */
    return site_is_for_work(role) && (!reason || reason_is_answer(reason));
}

bool sites_is_surely_for_work(const struct analysis *analysis, thread_id thread,
                              const struct slice *wait)
{
    return site_is_surely_for_work(sites_role(analysis, thread, wait)) &&
           sites_is_for_work(analysis, thread, wait);
}

bool sites_is_lock(const struct analysis *analysis, thread_id thread, const struct slice *wait)
{
    const struct object *object = trace_object(analysis->trace, wait->object);
    if (object_is_lock(object))
        return !REASON_KINDS[sites_reason(analysis, wait).kind].is_final;
    /* Writers to one full pipe wake each other, as the kernel passes on the room that it has. The
     * workers of Starman and of gunicorn do so at their logs. */
    if (object->of_tasks || object_is_join(object) || sites_reason(analysis, wait).kind ||
        sites_is_sending(analysis, wait))
        return false;
    /* Where each client has a thread of its own, one of them waits for another only because that
     * has something that it needs, whatever the program builds its locks from. */
    const enum site_role role = sites_role(analysis, thread, wait);
    const bool both_serve = analysis->sites.serves[thread] && analysis->sites.serves[wait->waker];
    return role == SITE_TURNS || (both_serve && !site_is_for_work(role));
}

bool sites_is_wrapper(const struct analysis *analysis, stack_id frame)
{
    return map_get(&analysis->sites.wrappers, 0,
                   stacks_frame(&analysis->trace->stacks, frame)->function);
}

stack_id sites_place(const struct analysis *analysis, stack_id stack)
{
    const struct stacks *stacks = &analysis->trace->stacks;
    const stack_id site = sites_stack_info(analysis, stack)->site;
    stack_id place = site;
    while (place && sites_is_wrapper(analysis, place))
        place = sites_stack_info(analysis, stacks_frame(stacks, place)->caller)->site;
    /* If idle waits pass through all of it, the innermost frame tells most after all. */
    return place ? place : site;
}
