#include "explain/why/waterfall.h"

#include "base/invariant.h"
#include "explain/causes/trails.h"
#include "explain/jobs/handlers.h"
#include "explain/jobs/jobs.h"
#include "explain/jobs/tiers.h"
#include "explain/sites/sites.h"

/* These only choose what is on the screen at first. All that they fold can be opened. */
#define LIKE_CALLS_MIN 4
/* A call keeps a row of its own if it takes this many times as long as those like it. */
#define ODD_CALL_RATIO 5
/* In hundredths of their parent: steps with less are small, and a call with more is large. */
#define SMALL_SHARE 3
#define LARGE_CALL_SHARE 10

static bool is_large(nanos part, nanos whole)
{
    return part >= whole / 100 * LARGE_CALL_SHARE;
}

static nanos time_of(const struct segment *call)
{
    return call->total_time ? call->total_time : call->end - call->start;
}

static void add_call(struct waterfall_row *row, const struct segment *call)
{
    VEC_PUSH(&row->calls, *call);
    waterfall_add_stretch(
        row, (struct waterfall_stretch){call->start, call->end, call->thread, call->inferred});
}

static struct waterfall_row row_of_call(const struct analysis *analysis, const struct job *caller,
                                        const struct segment *call)
{
    struct waterfall_row row = {WATERFALL_CALL, .caller = caller,
                                .place = sites_place(analysis, call->stack)};
    add_call(&row, call);
    return row;
}

/* `like` are calls to one peer from one place. */
static void add_like_calls(const struct analysis *analysis, struct waterfall_row *parent,
                           const struct job *job, const struct segments *like)
{
    struct waterfall_row counted = {WATERFALL_LIKE_CALLS, .caller = job};
    nanos total = 0;
    VEC_EACH (call, like)
        total += time_of(call);
    VEC_EACH (call, like) {
        const nanos usual = (total - time_of(call)) / (nanos)MAX(like->count - 1, 1);
        const bool is_odd = time_of(call) / ODD_CALL_RATIO > usual &&
                            is_large(time_of(call), job->end - job->start);
        if (!call->total_time && (like->count < LIKE_CALLS_MIN || is_odd)) {
            VEC_PUSH(&parent->children, row_of_call(analysis, job, call));
            continue;
        }
        add_call(&counted, call);
        counted.time -= call->end - call->start - time_of(call);
        counted.place = counted.place ? counted.place : sites_place(analysis, call->stack);
    }
    waterfall_sort_stretches(&counted.stretches);
    if (counted.calls.count)
        VEC_PUSH(&parent->children, counted);
}

/* Not every call has a stack. One that has none goes with the last one to its peer. */
static void add_calls(const struct analysis *analysis, struct waterfall_row *parent,
                      const struct job *job)
{
    VEC(struct segments) groups = {0};
    struct map by_place = {0};
    struct map latest_place = {0};
    VEC_EACH (call, &job->calls)
        if (!map_get(&latest_place, 0, call->peer) && sites_place(analysis, call->stack))
            map_put(&latest_place, 0, call->peer, sites_place(analysis, call->stack));
    VEC_EACH (call, &job->calls) {
        if (sites_place(analysis, call->stack))
            map_put(&latest_place, 0, call->peer, sites_place(analysis, call->stack));
        const uint64_t key = trail_key(analysis, map_get(&latest_place, 0, call->peer), true);
        const uint32_t scope = 2 * call->peer + call->is_handshake;
        struct segments *like = MAP_ITEM(&by_place, scope, key, &groups, (struct segments){0});
        VEC_PUSH(like, *call);
    }
    VEC_EACH (like, &groups) {
        add_like_calls(analysis, parent, job, like);
        VEC_FREE(like);
    }
    VEC_FREE(&groups);
    map_free(&by_place);
    map_free(&latest_place);
}

/* Appends what is left of [from, to) without the `holes`, which it sorts. */
static void add_gaps(struct waterfall_stretches *gaps, nanos from, nanos to,
                     struct waterfall_stretches *holes)
{
    waterfall_sort_stretches(holes);
    VEC_EACH (hole, holes) {
        if (MIN(hole->start, to) > from)
            VEC_PUSH(gaps, (struct waterfall_stretch){from, .end = MIN(hole->start, to)});
        from = MAX(from, hole->end);
    }
    if (to > from)
        VEC_PUSH(gaps, (struct waterfall_stretch){from, .end = to});
}

static void add_job(const struct analysis *analysis, struct waterfall_row *row)
{
    const struct job *job = &row->request->job;
    struct waterfall_stretches calls = {0};
    struct waterfall_stretches between = {0};
    VEC_EACH (call, &job->calls)
        VEC_PUSH(&calls, (struct waterfall_stretch){call->start, .end = call->end});
    add_gaps(&between, job->start, job->end, &calls);
    waterfall_add_steps(analysis, row, job, &between);
    add_calls(analysis, row, job);
    row->handler = handlers_own(analysis, job);
    VEC_FREE(&calls);
    VEC_FREE(&between);
}

/* Of calls that are open together, the walk goes into only one. So it tells of the row's calls only
 * while the caller has no other. The request that a call became tells of its own time. */
static void add_steps_in_calls(const struct analysis *analysis, struct waterfall_row *row)
{
    struct waterfall_stretches holes = {0};
    struct waterfall_stretches windows = {0};
    const struct segment *own = row->calls.items;
    VEC_EACH (call, &row->caller->calls) {
        if (own < row->calls.items + row->calls.count && segment_compare(call, own) == 0)
            own++;
        else
            VEC_PUSH(&holes, (struct waterfall_stretch){call->start, .end = call->end});
    }
    add_gaps(&windows, row->caller->start, row->caller->end, &row->stretches);
    VEC_EACH (outside, &windows)
        VEC_PUSH(&holes, *outside);
    if (row->request)
        VEC_PUSH(&holes,
                 (struct waterfall_stretch){row->request->job.start, .end = row->request->job.end});
    windows.count = 0;
    add_gaps(&windows, row->caller->start, row->caller->end, &holes);
    waterfall_add_steps(analysis, row, row->caller, &windows);
    VEC_FREE(&holes);
    VEC_FREE(&windows);
}

static bool is_small_steps(const struct waterfall_row *row, const struct waterfall_row *parent)
{
    return row->kind == WATERFALL_STEPS && row->time < parent->time / 100 * SMALL_SHARE;
}

static int in_order(const void *left, const void *right)
{
    const struct waterfall_row *a = left;
    const struct waterfall_row *b = right;
    const int order = COMPARE(a->stretches.items->start, b->stretches.items->start);
    return order ? order : COMPARE(b->time, a->time);
}

static void fold_small_steps(struct waterfall_row *parent)
{
    struct waterfall_row small = {WATERFALL_SMALL_STEPS, .has_been_opened = true};
    size_t count = 0;
    VEC_EACH (row, &parent->children)
        count += is_small_steps(row, parent);
    if (count < 2)
        return;
    size_t kept = 0;
    VEC_EACH (row, &parent->children) {
        if (!is_small_steps(row, parent)) {
            parent->children.items[kept++] = *row;
            continue;
        }
        VEC_EACH (stretch, &row->stretches)
            waterfall_add_stretch(&small, *stretch);
        VEC_PUSH(&small.children, *row);
    }
    waterfall_sort_stretches(&small.stretches);
    parent->children.count = kept;
    VEC_PUSH(&parent->children, small);
}

static void find_request(const struct analysis *analysis, struct waterfall_row *row)
{
    struct kept_job *request = mem_alloc(1, sizeof *request);
    if (tiers_find_request(analysis, row->calls.items, request))
        row->request = request;
    else
        free(request);
}

/* Whether anything is known of what went on in the row's calls: at the peer, or in the network. */
static bool is_seen_inside(const struct trace *trace, const struct waterfall_row *row)
{
    const endpoint_id peer = row->calls.items->peer;
    VEC_EACH (call, &row->calls)
        if (call->answerer && !trace_thread(trace, call->answerer)->outside_filter)
            return row->tier < TIERS_MAX;
    VEC_EACH (wait, &row->caller->network)
        if (wait->peer == peer && wait->end > row->stretches.items->start &&
            wait->start < VEC_LAST(&row->calls)->end)
            return true;
    return trace_endpoint(trace, peer)->round_trip >= LONG_ROUND_TRIP_MIN;
}

/* Beside what went on in all of them, the calls themselves wait behind a row of their own. */
static void add_each_call(const struct analysis *analysis, struct waterfall_row *row)
{
    struct waterfall_row list = {WATERFALL_EACH_CALL, .has_been_opened = true};
    struct waterfall_row *parent = row->children.count ? &list : row;
    VEC_EACH (call, &row->calls) {
        if (call->total_time)
            continue;
        VEC_PUSH(&parent->children, row_of_call(analysis, row->caller, call));
        VEC_LAST(&parent->children)->tier = row->tier;
        if (parent == &list)
            waterfall_add_stretch(&list, *VEC_LAST(&list.children)->stretches.items);
    }
    waterfall_sort_stretches(&list.stretches);
    if (list.children.count)
        VEC_PUSH(&row->children, list);
}

static void make_children(const struct analysis *analysis, struct waterfall_row *row)
{
    row->has_been_opened = true;
    if (row->kind == WATERFALL_CALL)
        find_request(analysis, row);
    if (row->request)
        add_job(analysis, row);
    if (row->calls.count && is_seen_inside(analysis->trace, row))
        add_steps_in_calls(analysis, row);
    VEC_SORT(&row->children, in_order);
    fold_small_steps(row);
    VEC_EACH (child, &row->children)
        child->tier = MIN(row->tier + (row->kind == WATERFALL_CALL), TIERS_MAX);
    if (row->kind == WATERFALL_LIKE_CALLS)
        add_each_call(analysis, row);
}

bool waterfall_can_open(const struct waterfall *waterfall, const struct waterfall_row *row)
{
    if (row->has_been_opened || row->kind == WATERFALL_STEPS)
        return row->children.count;
    return row->kind != WATERFALL_CALL || is_seen_inside(waterfall->analysis->trace, row);
}

static void open_row(struct waterfall *waterfall, struct waterfall_row *row)
{
    if (!row->has_been_opened && waterfall_can_open(waterfall, row))
        make_children(waterfall->analysis, row);
    row->is_open = row->children.count;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by `tier`
static void list_shown(struct waterfall *waterfall, struct waterfall_row *row, uint32_t depth)
{
    INVARIANT(row->stretches.count > 0 && row->tier <= TIERS_MAX);
    row->depth = depth;
    VEC_PUSH(&waterfall->shown, row);
    VEC_EACH (child, &row->children)
        if (row->is_open)
            list_shown(waterfall, child, depth + 1);
}

static void list_all_shown(struct waterfall *waterfall)
{
    waterfall->shown.count = 0;
    list_shown(waterfall, waterfall->root, 0);
}

/* Opens the row, and under it the calls that took at least `least`. It closes the others. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by `tier`
static void open_calls(struct waterfall *waterfall, struct waterfall_row *row, nanos least)
{
    open_row(waterfall, row);
    VEC_EACH (child, &row->children) {
        child->is_open = false;
        const bool is_worth_opening = child->calls.count && child->time >= least &&
                                      is_seen_inside(waterfall->analysis->trace, child);
        if (is_worth_opening && row->kind != WATERFALL_LIKE_CALLS)
            open_calls(waterfall, child, least);
    }
}

void waterfall_make(struct waterfall *waterfall, const struct analysis *analysis,
                    const struct stall *stall)
{
    struct waterfall_row *root = mem_alloc(1, sizeof *root);
    *waterfall = (struct waterfall){analysis, .root = root};
    *root = (struct waterfall_row){WATERFALL_JOB, .request = mem_alloc(1, sizeof *root->request)};
    job_of_stall(analysis, stall, root->request);
    waterfall_add_stretch(
        root, (struct waterfall_stretch){stall->start, stall->end, .thread = stall->thread});
    open_calls(waterfall, root, root->time / 100 * LARGE_CALL_SHARE);
    list_all_shown(waterfall);
}

void waterfall_set_open(struct waterfall *waterfall, struct waterfall_row *row, bool is_open)
{
    row->is_open = false;
    if (is_open)
        open_row(waterfall, row);
    list_all_shown(waterfall);
}

void waterfall_set_all_open(struct waterfall *waterfall, bool is_open)
{
    open_calls(waterfall, waterfall->root, is_open ? 0 : NANOS_MAX);
    list_all_shown(waterfall);
}

const struct waterfall_stretch *waterfall_longest(const struct waterfall_row *row)
{
    const struct waterfall_stretch *longest = row->stretches.items;
    VEC_EACH (stretch, &row->stretches)
        if (stretch->end - stretch->start > longest->end - longest->start)
            longest = stretch;
    return longest;
}

int64_t waterfall_count_calls(const struct waterfall_row *row)
{
    int64_t count = 0;
    VEC_EACH (call, &row->calls)
        count += call->is_handshake ? 1 : segment_calls(call);
    return count;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by `tier`
static void free_row(struct waterfall_row *row)
{
    VEC_EACH (child, &row->children)
        free_row(child);
    if (row->request)
        VEC_FREE(&row->request->segments);
    free(row->request);
    VEC_FREE(&row->children);
    VEC_FREE(&row->stretches);
    VEC_FREE(&row->calls);
}

void waterfall_free(struct waterfall *waterfall)
{
    if (waterfall->root)
        free_row(waterfall->root);
    free(waterfall->root);
    VEC_FREE(&waterfall->shown);
    *waterfall = (struct waterfall){0};
}
