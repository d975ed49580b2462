/* Adds the steps of each job to the sums, splitting them where other tracks tell more: running
 * time by its samples and by whether the thread ran alone, and a wait for a CPU by who had it. */
#include "explain/causes/causes.h"

#include "explain/jobs/stalls.h"
#include "explain/sites/pacing.h"
#include "explain/sites/sites.h"
#include "explain/sites/whole_waits.h"
#include "explain/thresholds.h"
#include "explain/walk/rivals.h"

/* So many moments of a wait tell what its waker mostly did. */
#define WAKER_LOOKS 5

/* The worst case of a lock is its longest wait, in however many steps the holders passed it. */
static nanos weight_of(const struct cause *step)
{
    return step->time && step->through == THROUGH_LOCK
               ? MAX(step->worst.end - step->worst.start, step->time)
               : step->time;
}

static nanos scale_up(struct scale *scale, nanos time)
{
    if (scale->part == scale->whole)
        return time;
    const nanos before = scale->given;
    scale->taken += time;
    scale->given = (nanos)((__int128)scale->taken * scale->whole / scale->part);
    return scale->given - before;
}

/* How many steps or samples one of those in hand stands for. */
static int64_t whole_count(const struct cause_gatherer *gatherer)
{
    const struct scale *scale = &gatherer->to_job;
    return (int64_t)(gatherer->count * (double)scale->whole / (double)scale->part + 0.5);
}

/* A step may come in pieces, and with many samples, but it counts once. */
static void note_step(const struct cause_gatherer *gatherer, struct cause_sum *sum,
                      const struct cause *cause)
{
    const struct slice *step = gatherer->step;
    const bool is_same =
        sum->step.thread && (sum->last_start == step->start || sum->last_start == step->end);
    sum->last_start = step->start;
    sum->cause.steps += is_same ? 0 : whole_count(gatherer);
    if (step->end - step->start <= sum->step.end - sum->step.start)
        return;
    sum->step = *step;
    sum->step.stack = cause->culprit.stack;
    sum->waiter_stack = cause->waiter.stack;
}

static uint32_t add_time(struct cause_gatherer *gatherer, const struct cause *cause, nanos time)
{
    time = scale_up(&gatherer->to_job, time);
    struct cause_sum *sum = cause_sums_choose(&gatherer->sums, gatherer->analysis, cause, time);
    const uint32_t number = (uint32_t)(sum - gatherer->sums.all.items) + 1;
    if (time && !sum->in_job)
        VEC_PUSH(&gatherer->touched, number - 1);
    sum->in_job += time;
    sum->cause.sum = number;
    note_step(gatherer, sum, cause);
    sum->cause.flags |= cause->flags;
    if (cause->culprit.thread != sum->cause.culprit.thread)
        sum->cause.flags |= CAUSE_MANY_THREADS;
    if (cause->holder.thread != sum->cause.holder.thread)
        sum->cause.flags |= CAUSE_MANY_HOLDERS;
    if (weight_of(cause) > weight_of(&sum->longest))
        sum->longest = *cause;
    return number;
}

static void name_memory_limit(const struct trace *trace, struct cause *cause)
{
    const struct memory_limit limit =
        trace_process(trace, trace_thread(trace, cause->culprit.thread)->process)->memory_limit;
    cause->subject = limit.cgroup ? names_text(&trace->names, limit.cgroup) : NULL;
    cause->detail = limit.size ? names_text(&trace->names, limit.size) : NULL;
}

static void add_sample(struct cause_gatherer *gatherer, struct cause cause, uint32_t pool,
                       stack_id stack, nanos time)
{
    const struct stack_info *info = sites_stack_info(gatherer->analysis, stack);
    if (info->running.kind) {
        cause.reason = info->running.kind;
        cause.what = cause.rival ? WHAT_CPU : REASON_KINDS[cause.reason].what;
        cause.subject = info->running.subject;
    }
    if (cause.reason == REASON_MEMORY_LIMIT)
        name_memory_limit(gatherer->analysis->trace, &cause);
    cause.culprit.stack = info->user || cause.what == WHAT_COLLECTOR ? info->user : stack;
    /* Until it is placed, a sample in a system call is known by the function that made it. */
    const struct trace *trace = gatherer->analysis->trace;
    const bool is_in_call = info->user && info->user != stack && info->user != info->site;
    const bool may_be_plain = !cause.reason || reason_is_overhead(cause.reason);
    if (cause.reason == REASON_PAGE_FAULTS)
        cause.detail = "page faults";
    else if (may_be_plain && is_in_call &&
             stacks_has_symbol(&trace->stacks, &trace->names, info->user))
        cause.detail =
            names_text(&trace->names, stacks_frame(&trace->stacks, info->user)->function);
    const uint32_t number = add_time(gatherer, &cause, time);
    struct cause_sum *sum = &gatherer->sums.all.items[number - 1];
    sum->pool = pool;
    sum->samples++;
    if (time)
        return;
    *(gatherer->is_slow ? &sum->slow_votes : &sum->votes) += whole_count(gatherer);
    if (!sum->samples_in_job++)
        VEC_PUSH(&gatherer->sampled, number - 1);
    gatherer->sums.all.items[pool - 1].samples_in_job++;
}

static bool next_sample(const struct analysis *analysis, thread_id thread, nanos end,
                        struct slice *sample)
{
    const struct track track = {TRACK_SAMPLES, thread};
    while (store_slice_after(analysis->store, track, sample->end, sample) && sample->start < end)
        if (sample->stack)
            return true;
    return false;
}

/* A wait for a CPU is divided as the running of its rival is. */
static void add_running(struct cause_gatherer *gatherer, struct cause cause, nanos start, nanos end)
{
    const struct analysis *analysis = gatherer->analysis;
    const thread_id runner = cause.rival ? cause.rival : cause.culprit.thread;
    cause.time = end - start;
    int64_t count = 0;
    nanos period = 0;
    struct slice sample = {.end = start};
    if (trace_thread(analysis->trace, runner)->samples)
        for (; next_sample(analysis, runner, end, &sample); count++)
            period = analysis->trace->counters[COUNTER_UNTIMED_SAMPLES] ? 0 : sample.weight;
    const bool is_long = count > 1 || (count && cause.time >= period);
    const uint32_t pool = add_time(gatherer, &cause, is_long ? 0 : cause.time);
    nanos left = is_long ? cause.time : 0;
    for (sample.end = start; count && next_sample(analysis, runner, end, &sample); count--) {
        add_sample(gatherer, cause, pool, sample.stack, left / count);
        left -= left / count;
    }
}

/* Only a run is told apart in that way, and only if enough of it is serial to matter. */
static bool has_serial_phases(const struct analysis *analysis, const struct job *job)
{
    const nanos length = job->end - job->start;
    struct state_times levels = {0};
    if (job->kind != JOB_RUN || analysis->program.key.cpus < 2)
        return false;
    store_state_times(analysis->store, &CONCURRENCY_TRACK, 1,
                      (struct columns){job->start, length, 1}, &levels);
    return levels.states[LEVEL_SERIAL] >= length / 100 * LARGE_SHARE;
}

static void add_running_by_level(struct cause_gatherer *gatherer, const struct slice *step,
                                 struct cause cause)
{
    struct slice level;
    nanos start = step->start;
    const bool may_run_alone = gatherer->has_serial_phases && cause.through != THROUGH_LOCK;
    for (nanos at = start; at < step->end && may_run_alone &&
                           store_slice_at(gatherer->analysis->store, CONCURRENCY_TRACK, at, &level);
         at = level.end) {
        /* A serial phase outlasts the moments in which the helpers of V8, Go or the JVM wake. */
        const bool alone = level.state == LEVEL_SERIAL;
        const bool is_interruption = at > start && !alone && level.end - at < TINY_THREAD;
        if (alone == !!(cause.flags & CAUSE_ALONE) || is_interruption)
            continue;
        if (at > start)
            add_running(gatherer, cause, start, at);
        cause.flags ^= CAUSE_ALONE;
        start = at;
    }
    add_running(gatherer, cause, start, step->end);
}

struct rival_adder {
    struct cause_gatherer *gatherer;
    struct cause cause;
    nanos start; /* of the next rival's turn */
};

static void add_rival(void *context, thread_id rival, nanos time)
{
    struct rival_adder *adder = context;
    adder->cause.rival = rival;
    adder->gatherer->sampler->steps += time < adder->cause.time;
    /* A request's short waits are too small to matter once they are divided. */
    const bool is_worth_dividing =
        !jobs_are_recorded(adder->gatherer->job->kind) || time >= STALL_MIN;
    if (adder->gatherer->analysis->program.members[rival] && is_worth_dividing)
        add_running(adder->gatherer, adder->cause, adder->start, adder->start + time);
    else
        add_time(adder->gatherer, &adder->cause, time);
    adder->start += time;
}

static bool is_wanted(const struct cause_gatherer *gatherer, const struct cause *cause)
{
    const struct filter *filter = gatherer->filter;
    return (filter_has_object(filter, cause->culprit.object) ||
            filter_has_object(filter, cause->waiter.object)) &&
           (gatherer->job->kind != JOB_RUN || filter_has_thread(filter, cause->culprit.thread) ||
            filter_has_thread(filter, cause->waiter.thread));
}

static void add_stall(struct cause_gatherer *gatherer, const struct stall *stall)
{
    if (gatherer->on_walk && stall->end - stall->start >= STALL_MIN) {
        stalls_add(gatherer->on_walk, gatherer->filter, stall);
        gatherer->longest_stall = MAX(gatherer->longest_stall, stall->end - stall->start);
    }
}

static void take_step(void *receiver, const struct slice *step, struct cause *cause)
{
    struct cause_gatherer *gatherer = receiver;
    const bool wants_cpu = step->state == BEHAVIOUR_PREEMPTED || step->state == BEHAVIOUR_OVERHEAD;
    gatherer->sampler->steps++;
    gatherer->step = step;
    if (cause->is_behind || (cause_is_queued(cause) && !cause->ceiling))
        gatherer->behind += cause->time;
    if (gatherer->observer)
        gatherer->observer->step(gatherer->observer->receiver, step, cause);
    if (!is_wanted(gatherer, cause))
        return;
    struct slice whole;
    if (wants_cpu && cause->time >= STALL_MIN / 2 &&
        store_slice_at(gatherer->analysis->store, track_of_thread(step->thread), step->start,
                       &whole))
        add_stall(gatherer, &(struct stall){whole.start, whole.end, .thread = step->thread,
                                            .kind = STALL_RUNNABLE});
    if (cause->what == WHAT_RUNNING && !cause->reason)
        add_running_by_level(gatherer, step, *cause);
    else if (step->state == BEHAVIOUR_PREEMPTED && !cause->reason)
        rivals_each(gatherer->analysis, step, add_rival,
                    &(struct rival_adder){gatherer, *cause, step->start});
    else
        add_time(gatherer, cause, cause->time);
}

/* Whether the thread that ended the wait was itself waiting for most of it. */
static bool was_waker_asleep(const struct analysis *analysis, const struct slice *wait)
{
    const nanos step = (wait->end - wait->since) / WAKER_LOOKS;
    int asleep = 0;
    struct slice slice;
    for (int look = 0; look < WAKER_LOOKS; look++)
        asleep += store_slice_at(analysis->store, track_of_thread(wait->waker),
                                 wait->since + step * look + step / 2, &slice) &&
                  slice.state == STATE_WAITING;
    return asleep > WAKER_LOOKS / 2;
}

/* In a run, a thread that waits for work from another is waiting for that work to be done. Where
 * the call is not known, that is believed only if the other was at work. */
static bool is_idle_in_run(const struct analysis *analysis, const struct slice *wait, bool followed)
{
    const struct object *object = trace_object(analysis->trace, wait->object);
    if (object_is_join(object) || (!followed && wait->ended_by != WAKE_NETWORK))
        return true;
    return followed && object->kind == OBJECT_UNKNOWN && was_waker_asleep(analysis, wait);
}

static void take_wait(void *receiver, const struct slice *wait, bool followed)
{
    struct cause_gatherer *gatherer = receiver;
    const struct analysis *analysis = gatherer->analysis;
    if (gatherer->observer)
        gatherer->observer->wait(gatherer->observer->receiver, wait, followed);
    if (!gatherer->on_walk || wait->end - wait->since < STALL_MIN ||
        pacing_explains_wait(analysis, wait->thread, wait->since, wait->end))
        return;
    const bool is_lock = sites_is_lock(analysis, wait->thread, wait);
    const struct object *object = trace_object(analysis->trace, wait->object);
    const bool is_idle =
        sites_is_for_work(analysis, wait->thread, wait) &&
        (gatherer->job->kind != JOB_RUN || is_idle_in_run(analysis, wait, followed));
    /* A run's own sleeps are listed only if they are unusual, or make a finding. */
    if (is_lock || !(is_idle || (gatherer->job->kind == JOB_RUN && object->kind == OBJECT_SLEEP)))
        add_stall(gatherer, &(struct stall){wait->since,
                                            whole_waits_last_part(analysis, wait->thread, wait).end,
                                            .thread = wait->thread, .object = wait->object,
                                            .kind = is_lock ? STALL_LOCK : STALL_WAIT});
}

/* A job counts once for each cause. For running code it counts once among all its samples. */
static void end_job(struct cause_gatherer *gatherer, struct job_norm norm, nanos stands_for)
{
    struct cause_sum *sums = gatherer->sums.all.items;
    const struct job *job = gatherer->job;
    struct scale to_all = {job->end - job->start, .whole = stands_for};
    double running[2] = {0}; /* its own, and its rivals' */
    VEC_EACH (place, &gatherer->touched)
        if (sums[*place].pool || sums[*place].cause.what == WHAT_RUNNING)
            running[sums[*place].cause.rival != 0] += (double)sums[*place].in_job;
    VEC_EACH (place, &gatherer->touched) {
        struct cause_sum *sum = &sums[*place];
        struct cause *cause = &sum->cause;
        const double share = sum->pool ? (double)sum->in_job / running[cause->rival != 0] : 1;
        const nanos time = scale_up(&to_all, sum->in_job);
        const bool is_shown_whole = jobs_are_recorded(job->kind);
        cause->time = MIN(cause->time + time, NANOS_MAX);
        cause->jobs += share * gatherer->count;
        cause->slow_time = MIN(cause->slow_time + (gatherer->is_slow ? time : 0), NANOS_MAX);
        cause->slow_jobs += gatherer->is_slow ? share * gatherer->count : 0;
        const nanos measure = is_shown_whole ? sum->in_job : weight_of(&sum->longest);
        if (measure > cause->worst_time) {
            cause_take_threads(cause, &sum->longest);
            cause->worst_time = measure;
            cause->worst = is_shown_whole ? job_as_stall(job, norm) : sum->longest.worst;
            cause->worst.object = sum->longest.worst.object;
        }
        sum->in_job = sum->samples_in_job = sum->longest.time = 0;
    }
    VEC_EACH (place, &gatherer->sampled)
        sums[*place].samples_in_job = 0;
    gatherer->touched.count = gatherer->sampled.count = 0;
}

static void walk_stretch(struct cause_gatherer *gatherer, const struct job *stretch,
                         nanos stands_for)
{
    gatherer->to_job = (struct scale){stretch->end - stretch->start, .whole = stands_for};
    gatherer->sampler->steps++;
    gatherer->sampler->walked = MIN(gatherer->sampler->walked + gatherer->to_job.part, NANOS_MAX);
    job_walk(gatherer->analysis, stretch, (struct job_walk_sink){take_step, take_wait, gatherer});
}

static void walk_job(struct cause_gatherer *gatherer, const struct job *job, struct job_norm norm,
                     nanos stands_for)
{
    const nanos length = job->end - job->start;
    gatherer->job = job;
    gatherer->is_slow = job_is_slow(job, norm);
    gatherer->sampler = gatherer->is_slow ? &gatherer->slow : &gatherer->typical;
    gatherer->count = (double)stands_for / (double)length;
    gatherer->has_serial_phases = has_serial_phases(gatherer->analysis, job);
    gatherer->behind = 0;
    gatherer->walked_jobs++;
    const struct job_plan plan = sampler_plan(gatherer->sampler, job, stands_for);
    if (!plan.stretches)
        walk_stretch(gatherer, job, length);
    nanos end = job->end;
    for (int64_t parts = plan.stretches; parts; parts--) {
        const nanos part = (end - job->start) / parts;
        const struct job stretch = sampler_stretch(job, end - part, end, plan.share);
        walk_stretch(gatherer, &stretch, part);
        gatherer->longest_unwalked = MAX(gatherer->longest_unwalked, MIN(2 * part, length));
        end -= part;
    }
    job_delays_note(gatherer, norm);
    end_job(gatherer, norm, stands_for);
}

void causes_add_job(void *context, const struct job *job, struct job_norm norm)
{
    struct cause_gatherer *gatherer = context;
    const nanos length = job->end - job->start;
    const bool is_slow = job_is_slow(job, norm);
    gatherer->longest_stall = 0;
    gatherer->jobs++;
    gatherer->slow_jobs += is_slow;
    gatherer->unseen_jobs += norm.others;
    gatherer->unseen_slow_jobs += is_slow ? norm.others : 0;
    const nanos time = job_weighted_time(job, norm);
    gatherer->time = MIN(gatherer->time + time, NANOS_MAX);
    gatherer->slow_time = MIN(gatherer->slow_time + (is_slow ? time : 0), NANOS_MAX);
    struct job_sampler *sampler = is_slow ? &gatherer->slow : &gatherer->typical;
    const nanos stands_for = sampler_offer(sampler, job, norm);
    if (stands_for) {
        walk_job(gatherer, job, norm, stands_for);
        sampler_adjust(sampler, gatherer->analysis, gatherer->jobs,
                       is_slow ? SLOW_STEPS_EACH_JOB : TYPICAL_STEPS_EACH_JOB);
    } else {
        gatherer->longest_unwalked = MAX(gatherer->longest_unwalked, length);
    }

    /* A cycle is a stall only if it stands far out, and is not mostly one wait that is listed. */
    const struct stall stall = job_as_stall(job, norm);
    if (is_slow && (job->kind != JOB_CYCLE || (length / UNUSUAL_TIMES >= norm.median &&
                                               gatherer->longest_stall * 2 <= length)))
        add_stall(gatherer, &stall);
}

void causes_finish(struct cause_gatherer *gatherer, struct causes *placed)
{
    const struct job_sampler *const samplers[] = {&gatherer->typical, &gatherer->slow};
    for (size_t i = 0; i < COUNT_OF(samplers); i++)
        if (samplers[i]->unwalked)
            walk_job(gatherer, &samplers[i]->last.job, samplers[i]->last_norm,
                     samplers[i]->unwalked);
    places_of_running(gatherer->analysis, &gatherer->sums);
    VEC_EACH (sum, &gatherer->sums.all)
        if (sum->cause.time)
            VEC_PUSH(placed, sum->cause);
    places_of_waits(gatherer->analysis, placed);
}

void causes_free_gatherer(struct cause_gatherer *gatherer)
{
    VEC_FREE(&gatherer->delays.parts);
    VEC_FREE(&gatherer->delays.jobs);
    cause_sums_free(&gatherer->sums);
    VEC_FREE(&gatherer->typical.last.segments);
    VEC_FREE(&gatherer->slow.last.segments);
    VEC_FREE(&gatherer->touched);
    VEC_FREE(&gatherer->sampled);
}
