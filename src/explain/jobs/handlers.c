/* A stack may enter the user's code several times:
 *
 *     framework > log_requests > framework > order_list > framework > Account.from_row
 *                 middleware                 the handler              a callback
 *
 * The handler is the outermost entry, unless that is middleware: an entry that nearly always leads
 * on to another, and to several different ones. */
#include "explain/jobs/handlers.h"

#include <pthread.h>
#include <stdatomic.h>

#include "db/jobs.h"
#include "explain/jobs/counted_names.h"
#include "explain/jobs/counts.h"
#include "explain/jobs/jobs.h"
#include "explain/jobs/set_aside.h"
#include "explain/jobs/tiers.h"
#include "explain/sites/sites.h"
#include "explain/thresholds.h"
#include "model/own_frames.h"
#include "model/runtimes/patterns.h"

#define ENTRIES_MAX 8
/* So many of a request's calls, and of the slices and samples of each stretch of its work, are
 * looked at for a stack. */
#define LOOKS_MAX 16
/* So many requests tell which entries are middleware. */
#define REQUESTS_SURVEYED 4096

/* The frames at which a stack enters the user's code, outermost first. */
struct entries {
    stack_id frames[ENTRIES_MAX];
    uint32_t count;
    bool is_of_package; /* it enters none, and this one stands in */
};

struct handlers {
    pthread_mutex_t lock;
    atomic_bool is_surveyed;
    bool *has_framework; /* by process id; NULL if none has */
    struct map middleware;
    struct map known; /* by stack, to 1 + its place in `entries` */
    VEC(struct entries) entries;
};

struct handlers *handlers_new(void)
{
    struct handlers *handlers = mem_alloc(1, sizeof *handlers);
    pthread_mutex_init(&handlers->lock, NULL);
    return handlers;
}

void handlers_free(struct handlers *handlers)
{
    if (!handlers)
        return;
    pthread_mutex_destroy(&handlers->lock);
    free(handlers->has_framework);
    map_free(&handlers->middleware);
    map_free(&handlers->known);
    VEC_FREE(&handlers->entries);
    free(handlers);
}

/* Such as "(anonymous)" or "<lambda>". Routes in Express and Koa are mostly that, in one file. */
static bool is_nameless(const struct trace *trace, const struct frame *frame)
{
    const char first = *names_text(&trace->names, frame->function);
    return frame->file && (first == '(' || first == '<');
}

uint64_t handlers_key(const struct trace *trace, stack_id handler)
{
    if (!handler)
        return 0;
    const struct frame *frame = stacks_frame(&trace->stacks, handler);
    const uint64_t key = (uint64_t)frame->function << 32 | frame->file;
    return is_nameless(trace, frame) ? map_scramble(key) + frame->line : key;
}

struct label handlers_name(const struct trace *trace, stack_id handler)
{
    const bool needs_line = is_nameless(trace, stacks_frame(&trace->stacks, handler));
    return (needs_line ? stacks_describe : stacks_function)(&trace->stacks, &trace->names, handler);
}

/* In Go, routers and middleware pass a request on by calling ServeHTTP, so the innermost of those
 * is the handler, or else the function that it adapts. It may be a package's, as all of Caddy's
 * are. Returns 0 if the frame is no such handler. */
static stack_id go_handler_at(const struct trace *trace, stack_id stack, stack_id callee)
{
    const char *function = names_text(&trace->names, stacks_frame(&trace->stacks, stack)->function);
    if (!runtime_matches("*.ServeHTTP", function))
        return 0;
    const stack_id handler = runtime_matches("*Func.ServeHTTP", function) ? callee : stack;
    return handler && stacks_is_own(&trace->stacks, &trace->names, handler) ? handler : 0;
}

static struct entries read_entries(const struct analysis *analysis, stack_id stack)
{
    const struct trace *trace = analysis->trace;
    stack_id inward[STACK_MAX_DEPTH];
    size_t count = 0;
    stack_id of_package = 0;
    for (stack_id callee = 0; stack && count < STACK_MAX_DEPTH;
         callee = stack, stack = stacks_frame(&trace->stacks, stack)->caller) {
        const stack_id handler = go_handler_at(trace, stack, callee);
        if (handler && stacks_is_users(&trace->stacks, &trace->names, handler)) {
            if (!count || inward[count - 1] != handler)
                inward[count++] = handler;
            break;
        }
        of_package = of_package ? of_package : handler;
        if (handler && count)
            break;
        if (stacks_is_entry(&trace->stacks, &trace->names, stack) &&
            !sites_is_wrapper(analysis, stack))
            inward[count++] = stack;
    }
    if (!count && of_package)
        return (struct entries){{of_package}, 1, true};
    struct entries entries = {0};
    while (count && entries.count < ENTRIES_MAX)
        entries.frames[entries.count++] = inward[--count];
    return entries;
}

/* The caller has the lock. */
static struct entries entries_of_stack(const struct analysis *analysis, stack_id stack)
{
    struct handlers *handlers = analysis->handlers;
    if (!stack)
        return (struct entries){0};
    return *MAP_ITEM(&handlers->known, 0, stack, &handlers->entries, read_entries(analysis, stack));
}

static void keep_deeper(const struct analysis *analysis, stack_id stack, struct entries *best)
{
    const struct entries entries = entries_of_stack(analysis, stack);
    if (entries.count > best->count ||
        (entries.count && best->is_of_package && !entries.is_of_package))
        *best = entries;
}

static void look_on_track(const struct analysis *analysis, struct track track,
                          const struct segment *work, struct entries *best)
{
    struct slice slice = {.end = work->start};
    for (int looks = 0; looks < LOOKS_MAX; looks++) {
        if (!store_slice_after(analysis->store, track, slice.end, &slice) ||
            slice.start >= work->end)
            return;
        if (slice.start >= work->start)
            keep_deeper(analysis, slice.stack, best);
    }
}

/* A task's stack may be that of a wait whose start was dated a little before the request. */
static void look_on_task(const struct analysis *analysis, const struct segment *on_task,
                         struct entries *best)
{
    struct slice first;
    if (store_slice_at(analysis->store, track_of_thread(on_task->thread), on_task->start, &first))
        keep_deeper(analysis, first.stack, best);
    look_on_track(analysis, track_of_thread(on_task->thread), on_task, best);
    if (trace_thread(analysis->trace, on_task->thread)->samples)
        look_on_track(analysis, (struct track){TRACK_SAMPLES, on_task->thread}, on_task, best);
}

/* Those of the request's stack that has most. */
static struct entries entries_of(const struct analysis *analysis, const struct job *request)
{
    struct entries best = {0};
    VEC_EACH (on_task, &request->tasks) {
        keep_deeper(analysis, on_task->stack, &best);
        look_on_task(analysis, on_task, &best);
    }
    for (size_t i = 0; i < MIN(request->calls.count, LOOKS_MAX); i++)
        keep_deeper(analysis, request->calls.items[i].stack, &best);
    for (size_t i = 0; i < MIN(request->work.count, LOOKS_MAX) && !best.count; i++) {
        const struct segment *work = &request->work.items[i];
        look_on_track(analysis, track_of_thread(work->thread), work, &best);
        if (trace_thread(analysis->trace, work->thread)->samples)
            look_on_track(analysis, (struct track){TRACK_SAMPLES, work->thread}, work, &best);
    }
    return best;
}

struct entry_use {
    uint64_t key, first_next;
    int64_t requests, leading_on;
    bool leads_to_several;
};

struct survey {
    const struct analysis *analysis;
    VEC(struct entry_use) uses;
    struct map by_key;
    uint32_t *requests; /* by process id */
};

static void note_entry(struct survey *survey, uint64_t key, uint64_t next)
{
    struct entry_use *use =
        MAP_ITEM(&survey->by_key, 0, key, &survey->uses, (struct entry_use){.key = key});
    use->requests++;
    use->leading_on += next != 0;
    use->first_next = use->first_next ? use->first_next : next;
    use->leads_to_several |= next && next != use->first_next;
}

static void survey_request(void *receiver, const struct job *request)
{
    struct survey *survey = receiver;
    const struct trace *trace = survey->analysis->trace;
    const process_id process = trace_thread(trace, request->thread)->process;
    /* Slow requests are the ones that are sure to have stacks. */
    const bool is_slow = request->end - request->start >= DELAY_MIN;
    if (survey->requests[process] >= (is_slow ? 2 * REQUESTS_SURVEYED : REQUESTS_SURVEYED))
        return;
    survey->requests[process]++;
    const struct entries entries = entries_of(survey->analysis, request);
    survey->analysis->handlers->has_framework[process] |= entries.count > 0;
    for (uint32_t i = 0; i < entries.count; i++)
        note_entry(survey, handlers_key(trace, entries.frames[i]),
                   i + 1 < entries.count ? handlers_key(trace, entries.frames[i + 1]) : 0);
}

static bool has_any_entry(const struct trace *trace)
{
    struct map seen = {0};
    bool is_found = false;
    for (stack_id id = 1; id <= trace->stacks.frames.count && !is_found; id++) {
        const struct frame *frame = stacks_frame(&trace->stacks, id);
        if (frame->in_kernel || map_get(&seen, frame->module, frame->file))
            continue;
        map_put(&seen, frame->module, frame->file, 1);
        is_found = stacks_may_call_handlers(&trace->stacks, &trace->names, id);
    }
    map_free(&seen);
    return is_found;
}

static void survey_requests(const struct analysis *analysis)
{
    struct handlers *handlers = analysis->handlers;
    const uint32_t processes = trace_process_limit(analysis->trace);
    if (!analysis->trace->counters[COUNTER_REQUESTS] || !has_any_entry(analysis->trace))
        return;
    struct survey survey = {analysis, .requests = mem_alloc(processes, sizeof *survey.requests)};
    handlers->has_framework = mem_alloc(processes, sizeof *handlers->has_framework);
    store_each_job(analysis->store, JOB_REQUEST, 0, NANOS_MAX,
                   (struct job_sink){survey_request, &survey});
    VEC_EACH (use, &survey.uses)
        if (use->leads_to_several && use->leading_on > use->requests / 4 * 3)
            map_put(&handlers->middleware, 0, use->key, 1);
    VEC_FREE(&survey.uses);
    map_free(&survey.by_key);
    free(survey.requests);
}

static const struct handlers *surveyed(const struct analysis *analysis)
{
    struct handlers *handlers = analysis->handlers;
    if (atomic_load_explicit(&handlers->is_surveyed, memory_order_acquire))
        return handlers;
    pthread_mutex_lock(&handlers->lock);
    if (!handlers->is_surveyed)
        survey_requests(analysis);
    handlers->is_surveyed = true;
    pthread_mutex_unlock(&handlers->lock);
    return handlers;
}

static bool has_framework(const struct analysis *analysis, const struct job *request)
{
    const bool *by_process = surveyed(analysis)->has_framework;
    return by_process && by_process[trace_thread(analysis->trace, request->thread)->process];
}

static bool has_any_handler(const struct analysis *analysis)
{
    return analysis->trace->counters[COUNTER_NAMED_REQUESTS] || surveyed(analysis)->has_framework;
}

static stack_id handler_of(const struct analysis *analysis, const struct job *request)
{
    struct handlers *handlers = analysis->handlers;
    if (request->name || !has_framework(analysis, request))
        return request->name;
    pthread_mutex_lock(&handlers->lock);
    const struct entries entries = entries_of(analysis, request);
    pthread_mutex_unlock(&handlers->lock);
    for (uint32_t i = 0; i < entries.count; i++)
        if (!map_get(&handlers->middleware, 0, handlers_key(analysis->trace, entries.frames[i])))
            return entries.frames[i];
    return 0;
}

static const struct job *longest_inner(const struct analysis *analysis, const struct job *request)
{
    const struct segment *longest = NULL;
    VEC_EACH (call, &request->calls)
        if (call->answerer && (!longest || call->end - call->start > longest->end - longest->start))
            longest = call;
    return longest ? tiers_request_of(analysis, longest) : NULL;
}

stack_id handlers_own(const struct analysis *analysis, const struct job *request)
{
    const bool may_have_one = request->kind == JOB_REQUEST && has_any_handler(analysis);
    return may_have_one ? handler_of(analysis, request) : 0;
}

stack_id handlers_behind(const struct analysis *analysis, const struct job *request)
{
    if (request->kind != JOB_REQUEST || !has_any_handler(analysis))
        return 0;
    for (int tier = 0; request && tier < TIERS_MAX; tier++) {
        const stack_id handler = handler_of(analysis, request);
        if (handler)
            return handler;
        request = longest_inner(analysis, request);
    }
    return 0;
}

struct stall_search {
    const struct analysis *analysis;
    const struct stall *stall;
    stack_id handler;
};

static void take_if_stalled(void *receiver, const struct job *request)
{
    struct stall_search *search = receiver;
    const struct stall *stall = search->stall;
    const bool is_the_stall = request->start == stall->start && request->end == stall->end &&
                              request->thread == stall->thread;
    const bool is_stalled = stall->kind == STALL_REQUEST
                                ? is_the_stall
                                : job_work_at(request, stall->thread, stall_middle(stall)) != NULL;
    if (is_stalled && !search->handler)
        search->handler = handler_of(search->analysis, request);
}

stack_id handlers_of_stall(const struct analysis *analysis, const struct stall *stall)
{
    struct stall_search search = {analysis, stall, 0};
    const bool may_be_of_one = stall->kind == STALL_REQUEST || stall_is_wait(stall->kind);
    if (may_be_of_one && has_any_handler(analysis))
        store_each_job(analysis->store, JOB_REQUEST, stall_middle(stall), stall_middle(stall) + 1,
                       (struct job_sink){take_if_stalled, &search});
    return search.handler;
}

struct handler_sum {
    struct handler_total total;
    struct distribution lengths;
    bool lacks_quick_ones;
    bool is_name; /* and no function, so it does not depend on stacks */
};

struct summer {
    const struct analysis *analysis;
    VEC(struct handler_sum) sums;
    struct map by_key;
    struct map counted; /* the services whose figures come from counts */
};

/* A proxy and the server behind it see the same names, so those are summed for each service. */
static struct handler_sum *sum_of(struct summer *summer, stack_id handler, endpoint_id service,
                                  bool is_name)
{
    const uint64_t key = handlers_key(summer->analysis->trace, handler);
    const struct handler_total total = {handler, .service = is_name ? service : 0};
    return MAP_ITEM(&summer->by_key, total.service, key, &summer->sums,
                    (struct handler_sum){total, .is_name = is_name});
}

static void add_counted(void *receiver, const struct request_count *row, double requests)
{
    struct handler_sum *sum = sum_of(receiver, row->name, row->service, row->name != 0);
    const nanos length = counts_length_of_row(row);
    sum->total.max = MAX(sum->total.max, length);
    const nanos time = (nanos)MIN(requests * (double)length, (double)NANOS_MAX);
    sum->total.time = MIN(sum->total.time + MIN(time, NANOS_MAX), NANOS_MAX);
    distribution_add_weighted(&sum->lengths, length, requests);
}

static void add_request(void *context, const struct job *request, struct job_norm norm)
{
    struct summer *summer = context;
    const struct analysis *analysis = summer->analysis;
    const bool may_have_one = request->name || has_framework(analysis, request) ||
                              trace_saw(analysis->trace, CAPABILITY_REQUEST_NAMES);
    if (request->flags & JOB_UNFINISHED || !may_have_one)
        return;
    const bool is_counted = map_get(&summer->counted, 0, request->service);
    const stack_id handler = is_counted ? request->name : handler_of(analysis, request);
    struct handler_sum *sum = sum_of(summer, handler, request->service, request->name != 0);
    const nanos length = request->end - request->start;
    sum->lacks_quick_ones |= set_aside_is_uncounted(summer->analysis, request);
    if (length >= sum->total.slowest.end - sum->total.slowest.start)
        sum->total.slowest = job_as_stall(request, norm);
    if (is_counted)
        return;
    sum->total.max = MAX(sum->total.max, length);
    sum->total.time = MIN(sum->total.time + job_weighted_time(request, norm), NANOS_MAX);
    distribution_add_weighted(&sum->lengths, length, 1 + norm.others);
}

/* Slow requests are likelier to have a stack, so a handler's percentiles could be far too high.
 * They hold if few requests lack a handler, or if those are all much quicker than any of its own.
 */
static bool is_complete(const struct distribution *lengths, const struct distribution *unnamed)
{
    return unnamed->count <= lengths->count / 10 || unnamed->p99 < lengths->least / 2;
}

static int costliest_first(const void *left, const void *right)
{
    const struct handler_total *a = left;
    const struct handler_total *b = right;
    if (!a->handler != !b->handler)
        return COMPARE(!a->handler, !b->handler);
    return a->time != b->time ? COMPARE(b->time, a->time) : COMPARE(a->handler, b->handler);
}

void handlers_sum(const struct analysis *analysis, const struct filter *filter,
                  struct diagnosis *diagnosis)
{
    struct summer summer = {.analysis = analysis};
    struct distribution unnamed = {0};
    counted_names_each(analysis, filter, &summer.counted, add_counted, &summer);
    if (has_any_handler(analysis))
        jobs_each(analysis, filter, JOB_REQUEST, add_request, &summer);
    VEC_EACH (sum, &summer.sums) {
        distribution_finish(&sum->lengths);
        unnamed = sum->total.handler ? unnamed : sum->lengths;
    }
    VEC_EACH (sum, &summer.sums) {
        sum->total.requests = sum->lengths.count;
        const bool needs_stacks = sum->total.handler && !sum->is_name;
        if (!sum->lacks_quick_ones && (!needs_stacks || is_complete(&sum->lengths, &unnamed))) {
            sum->total.p50 = sum->lengths.median;
            sum->total.p99 = sum->lengths.p99;
        }
        if (sum->total.requests && (sum->total.handler || summer.sums.count > 1))
            VEC_PUSH(&diagnosis->handlers, sum->total);
    }
    VEC_SORT(&diagnosis->handlers, costliest_first);
    VEC_FREE(&summer.sums);
    map_free(&summer.by_key);
    map_free(&summer.counted);
}
