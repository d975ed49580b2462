/* The rows of a waterfall that come from the steps of a walk. */
#include <string.h>

#include "explain/causes/causes.h"
#include "explain/sites/sites.h"
#include "explain/why/waterfall.h"

struct step_gatherer {
    const struct analysis *analysis;
    struct waterfall_row *parent;
    const struct job *job;
    const struct waterfall_stretches *windows;
    struct map rows; /* by whether it is unread, and the hash of a cause's key */
};

void waterfall_add_stretch(struct waterfall_row *row, struct waterfall_stretch stretch)
{
    VEC_PUSH(&row->stretches, stretch);
    row->time += stretch.end - stretch.start;
    row->inferred_time += stretch.inferred ? stretch.end - stretch.start : 0;
}

static int by_start(const void *left, const void *right)
{
    const struct waterfall_stretch *a = left;
    const struct waterfall_stretch *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->end, b->end);
}

void waterfall_sort_stretches(struct waterfall_stretches *stretches)
{
    VEC_SORT(stretches, by_start);
}

static bool is_own_peer(const struct step_gatherer *gatherer, const char *peer)
{
    const struct trace *trace = gatherer->analysis->trace;
    const struct segments *calls = &gatherer->parent->calls;
    return peer && calls->count &&
           strcmp(peer,
                  names_text(&trace->names, trace_endpoint(trace, calls->items->peer)->name)) == 0;
}

/* The row of a call says already in which peer its steps lie, and where it was made. Where a thread
 * sat while the network held the job says nothing. */
static void leave_out_the_obvious(const struct step_gatherer *gatherer, struct cause *cause)
{
    if (is_own_peer(gatherer, cause->peer)) {
        cause->peer = NULL;
        if (cause_is_awaited(cause) && !cause->waiter.thread)
            cause->through = THROUGH_NOTHING;
    }
    const bool awaits_answer =
        cause->reason == REASON_PEER && is_own_peer(gatherer, cause->subject);
    if (cause->through == THROUGH_NOTHING && (awaits_answer || cause->what == WHAT_NETWORK))
        cause->culprit = (struct party){.thread = cause->culprit.thread};
}

/* Whether the walk has come to a thread that is not known to work for the request, such as one of a
 * pool. The step may then be another's task, which this request queues behind. */
static bool is_handed_over(const struct job *job, const struct cause *cause)
{
    const bool is_direct = cause->through == THROUGH_NOTHING || cause_is_awaited(cause);
    return job->kind == JOB_REQUEST && is_direct && !cause->peer && !job_task(job) &&
           !job_has_thread(job, cause->culprit.thread);
}

static struct cause_key key_of(const struct analysis *analysis, struct cause cause)
{
    /* A thread is kept from a CPU by one rival after another, and each would be too small to see.
     */
    if (cause_is_wait_for_cpu(&cause) && cause.through == THROUGH_NOTHING) {
        cause.rival = 0;
        cause.flags = 0;
    }
    if (cause_is_awaited(&cause))
        cause.waiter = (struct party){0};
    return cause_key_of(analysis, &cause, BY_FAMILY);
}

static void add_piece(struct step_gatherer *gatherer, struct waterfall_stretch piece,
                      struct cause cause)
{
    const struct analysis *analysis = gatherer->analysis;
    const struct segment *work = job_work_at(gatherer->job, piece.thread, piece.start);
    const bool is_unread = piece.end <= gatherer->job->taken;
    const bool is_elsewhere = is_handed_over(gatherer->job, &cause);
    const bool is_unsure = is_elsewhere && !is_unread && !cause_is_awaited(&cause);
    piece.inferred = cause.flags & CAUSE_INFERRED || (work && work->inferred) || is_unsure;
    cause.through = is_elsewhere ? THROUGH_QUEUE : cause.through;
    cause.time = piece.end - piece.start;
    leave_out_the_obvious(gatherer, &cause);
    cause.culprit.stack = sites_place(analysis, cause.culprit.stack);
    cause.waiter.stack = sites_place(analysis, cause.waiter.stack);
    const struct cause_key key = key_of(analysis, cause);
    struct waterfall_row *row = MAP_ITEM(
        &gatherer->rows, is_unread, map_hash(&key, sizeof key), &gatherer->parent->children,
        (struct waterfall_row){WATERFALL_STEPS, .is_unread = is_unread});
    const bool has_many_threads = row->cause.flags & CAUSE_MANY_THREADS ||
                                  (row->time && row->cause.culprit.thread != cause.culprit.thread);
    if (cause.time > row->cause.time)
        row->cause = cause;
    row->cause.flags |= has_many_threads && is_elsewhere ? CAUSE_MANY_THREADS : 0;
    waterfall_add_stretch(row, piece);
}

static void take_step(void *receiver, const struct slice *step, struct cause *cause)
{
    struct step_gatherer *gatherer = receiver;
    const struct waterfall_stretches *windows = gatherer->windows;
    for (size_t i = VEC_COUNT_UP_TO(windows, end, step->start);
         i < windows->count && windows->items[i].start < step->end; i++)
        add_piece(gatherer,
                  (struct waterfall_stretch){MAX(step->start, windows->items[i].start),
                                             MIN(step->end, windows->items[i].end),
                                             .thread = step->thread},
                  *cause);
}

static void ignore_wait(void *receiver, const struct slice *wait, bool followed)
{
    (void)receiver, (void)wait, (void)followed;
}

/* The first sum is the pool that places_of_running expects all others to have. */
static void add_samples(const struct analysis *analysis, const struct waterfall_stretch *stretch,
                        struct cause_sums *sums)
{
    const struct track track = {TRACK_SAMPLES, stretch->thread};
    struct slice sample = {.end = stretch->start};
    while (store_slice_after(analysis->store, track, sample.end, &sample) &&
           sample.start < stretch->end) {
        struct cause_sum *sum =
            MAP_ITEM(&sums->by_key, 0, sample.stack, &sums->all,
                     (struct cause_sum){.cause.culprit.stack = sample.stack, .pool = 1});
        sum->samples++;
        sum->cause.slow_time = sum->cause.time = sum->samples * MILLISECOND;
    }
}

/* The place that has most of the samples within the stretches; or 0 if none has. */
static stack_id place_of_running(const struct analysis *analysis,
                                 const struct waterfall_stretches *stretches)
{
    struct cause_sums sums = {0};
    struct map counts = {0};
    uint32_t samples = 0;
    stack_id best = 0;
    VEC_PUSH(&sums.all, (struct cause_sum){0});
    VEC_EACH (stretch, stretches)
        add_samples(analysis, stretch, &sums);
    places_of_running(analysis, &sums);
    VEC_EACH (sum, &sums.all) {
        const stack_id place = sum->cause.culprit.stack;
        samples += (uint32_t)sum->samples;
        if (place)
            map_put(&counts, 0, place, map_get(&counts, 0, place) + (uint32_t)sum->samples);
        best = map_get(&counts, 0, place) > map_get(&counts, 0, best) ? place : best;
    }
    const bool has_most = map_get(&counts, 0, best) * 2 > samples;
    map_free(&counts);
    cause_sums_free(&sums);
    return has_most ? best : 0;
}

void waterfall_add_steps(const struct analysis *analysis, struct waterfall_row *parent,
                         const struct job *job, const struct waterfall_stretches *windows)
{
    struct step_gatherer gatherer = {analysis, parent, job, .windows = windows};
    const size_t first = parent->children.count;
    if (windows->count)
        job_walk(analysis, job, (struct job_walk_sink){take_step, ignore_wait, &gatherer});
    for (size_t i = first; i < parent->children.count; i++) {
        struct waterfall_row *row = &parent->children.items[i];
        waterfall_sort_stretches(&row->stretches);
        if (row->cause.what == WHAT_RUNNING)
            row->cause.culprit.stack = place_of_running(analysis, &row->stretches);
    }
    map_free(&gatherer.rows);
}
