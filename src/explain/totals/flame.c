#include "explain/totals/flame.h"

#include "explain/totals/probes.h"

struct gatherer {
    const struct analysis *analysis;
    struct link about;
    struct tally *tally;
};

static void add(const struct gatherer *gatherer, thread_id thread, const struct slice *slice,
                enum behaviour behaviour, nanos weight)
{
    struct link link = link_to_moment(thread, slice->object, slice->start, slice->end);
    link.stack = slice->stack;
    link.behaviour = behaviour;
    const uint64_t leaf =
        behaviour == BEHAVIOUR_BLOCKING ? (uint64_t)slice->object + BEHAVIOUR_COUNT : behaviour;
    tally_add(gatherer->tally, gatherer->analysis->families[thread].first,
              leaf << 32 | slice->stack, weight, link);
}

static void add_sample(void *context, thread_id thread, const struct slice *sample, nanos time)
{
    (void)time;
    add(context, thread, sample, BEHAVIOUR_CRUISE, CLAMP(sample->weight, 0, NANOS_MAX));
}

static void add_samples_between(struct gatherer *gatherer, thread_id thread, nanos from, nanos to)
{
    const struct track track = {TRACK_SAMPLES, thread};
    struct slice sample = {.end = from};
    while (store_slice_after(gatherer->analysis->store, track, sample.end, &sample) &&
           sample.start < to)
        add_sample(gatherer, thread, &sample, 0);
}

static void add_wait(void *context, thread_id thread, const struct slice *slice, nanos time)
{
    const struct gatherer *gatherer = context;
    if (scan_wants_wait(gatherer->analysis, gatherer->about, slice))
        add(gatherer, thread, slice, BEHAVIOUR_BLOCKING, time);
}

static void add_step(void *context, thread_id unused, const struct slice *step, nanos time)
{
    (void)unused;
    const struct gatherer *gatherer = context;
    const struct analysis *analysis = gatherer->analysis;
    struct slice found = {.start = step->start, .end = step->end};
    if (!scan_wants_thread(analysis, gatherer->about, step->thread) ||
        !filter_has_object(&analysis->filter, step->object))
        return;
    const bool runs = behaviour_is_running(step->state);
    const bool has_timed_samples = trace_thread(analysis->trace, step->thread)->samples &&
                                   !analysis->trace->counters[COUNTER_UNTIMED_SAMPLES];
    if (runs && has_timed_samples) {
        const nanos from = MAX(step->start, analysis->totals.start);
        add_samples_between(context, step->thread, from, from + time);
        return;
    }
    if (step->state == BEHAVIOUR_BLOCKING)
        store_slice_at(analysis->store, track_of_thread(step->thread), step->start, &found);
    add(gatherer, step->thread, &found, runs ? BEHAVIOUR_CRUISE : (enum behaviour)step->state,
        time);
}

static const struct {
    enum track_kind track;
    slice_visitor *add;
} SOURCES[FLAME_KIND_COUNT] = {[FLAME_CPU] = {TRACK_SAMPLES, add_sample},
                               [FLAME_WAITS] = {TRACK_THREAD, add_wait},
                               [FLAME_PATH] = {TRACK_PATH, add_step}};

void flame_gather(const struct analysis *analysis, enum flame_kind kind, struct link about,
                  struct tally *tally)
{
    struct gatherer gatherer = {analysis, about, tally};
    if (kind == FLAME_PATH)
        scan_track(analysis, PATH_TRACK, add_step, &gatherer);
    else
        scan_threads(analysis, about, SOURCES[kind].track, SOURCES[kind].add, &gatherer);
}

bool flame_gather_quickly(const struct analysis *analysis, enum flame_kind kind,
                          struct tally *tally)
{
    const double times_longer = probes_scan(analysis, SOURCES[kind].track, SOURCES[kind].add,
                                            &(struct gatherer){analysis, EVERYTHING, tally});
    if (times_longer <= 1)
        return false;
    VEC_EACH (sum, &tally->sums) {
        sum->time = (nanos)MIN((double)sum->time * times_longer, (double)NANOS_MAX);
        sum->count = (int64_t)((double)sum->count * times_longer);
    }
    return true;
}
