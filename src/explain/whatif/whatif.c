#include <fnmatch.h>

#include "explain/whatif/workload.h"

#define CALIBRATION_ROUNDS 6

static void set_speed(double **speeds, size_t count, uint32_t id, double speed)
{
    *speeds = *speeds ? *speeds : mem_alloc(count, sizeof **speeds);
    (*speeds)[id] = speed;
}

void changes_set_object(struct changes *changes, const struct analysis *analysis, object_id object,
                        double speed)
{
    set_speed(&changes->objects, trace_object_limit(analysis->trace), object, speed);
}

void changes_set_thread(struct changes *changes, const struct analysis *analysis, thread_id thread,
                        double speed)
{
    set_speed(&changes->threads, trace_thread_limit(analysis->trace), thread, speed);
}

static bool match_objects(struct changes *changes, const struct analysis *analysis,
                          const char *pattern, double speed)
{
    bool found = false;
    EACH_OBJECT_TOTAL (total, &analysis->totals) {
        if (object_matches(analysis->trace, total->object, pattern)) {
            changes_set_object(changes, analysis, total->object, speed);
            found = true;
        }
    }
    return found;
}

static bool match_threads(struct changes *changes, const struct analysis *analysis,
                          const char *pattern, double speed)
{
    bool found = false;
    VEC_EACH (thread, &analysis->program.threads) {
        if (thread_matches(analysis->trace, *thread, pattern)) {
            changes_set_thread(changes, analysis, *thread, speed);
            found = true;
        }
    }
    return found;
}

/* With all that it calls. */
static bool match_function(struct changes *changes, const struct trace *trace, const char *pattern,
                           double speed)
{
    bool *inside = mem_alloc(trace->stacks.frames.count + 1, sizeof *inside);
    bool found = false;
    for (stack_id id = 1; id <= trace->stacks.frames.count && trace->counters[COUNTER_SAMPLES];
         id++) {
        const struct frame *frame = stacks_frame(&trace->stacks, id);
        inside[id] = inside[frame->caller] ||
                     fnmatch(pattern, names_text(&trace->names, frame->function), 0) == 0;
        if (inside[id])
            set_speed(&changes->stacks, trace->stacks.frames.count + 1, id, speed);
        found |= inside[id];
    }
    free(inside);
    return found;
}

bool changes_add_without(struct changes *changes, const struct analysis *analysis,
                         const char *pattern, struct error *error)
{
    return match_objects(changes, analysis, pattern, SPEED_GONE) ||
           FAIL(error, "no object matches '%s'; list them with: whywait report --view objects",
                pattern);
}

bool changes_add_faster(struct changes *changes, const struct analysis *analysis,
                        const char *pattern, double speed, struct error *error)
{
    return match_threads(changes, analysis, pattern, speed) ||
           match_objects(changes, analysis, pattern, speed) ||
           match_function(changes, analysis->trace, pattern, speed) ||
           FAIL(error,
                "no thread, object or sampled function matches '%s'; list them with: whywait "
                "report --view threads, objects or functions",
                pattern);
}

void changes_free(struct changes *changes)
{
    free(changes->threads);
    free(changes->objects);
    free(changes->stacks);
}

static bool check_support(const struct analysis *analysis, struct error *error)
{
    const int64_t *counters = analysis->trace->counters;
    const struct usage usage = analysis->totals.usage;
    const bool has_wakers = counters[COUNTER_WAKEUPS] || counters[COUNTER_STATED] ||
                            (trace_is_recording(analysis->trace) && !counters[COUNTER_UNWATCHED]);
    if (!trace_has_states(analysis->trace) || !has_wakers)
        return FAIL(error, "this trace cannot support a prediction, since it does not show who "
                           "woke whom; record with: sudo whywait record");
    return usage.unknown <= usage.lived / 10 ||
           FAIL(error,
                "this trace cannot support a prediction, since %s of its threads' time is unknown; "
                "choose one program with --pid, or record again",
                label_percent(usage.unknown, usage.lived).text);
}

static void add_doubts(const struct analysis *analysis, const struct workload *workload,
                       nanos replayed, struct prediction *prediction)
{
    struct warnings *doubts = &prediction->doubts;
    if (!analysis->program.exits)
        warnings_add(doubts, "the program does not exit in this trace, so its length is set by "
                             "when work arrived, and a prediction says little");
    if (llabs(replayed - prediction->recorded) > prediction->recorded / 10)
        warnings_add(
            doubts,
            "replayed unchanged, the run takes %s and not %s, so the model misses something here, "
            "such as other programs' load; the prediction is scaled to match",
            nanos_span(replayed).text, nanos_span(prediction->recorded).text);
    if (workload->lock_waits && VEC_LAST(&prediction->curve)->cpus > analysis->program.key.cpus)
        warnings_add(doubts, "locks are seen only when contended, and more CPUs bring more "
                             "contention, so this may be too hopeful");
    if (trace_is_recording(analysis->trace) && !trace_saw(analysis->trace, CAPABILITY_SWITCHES))
        warnings_add(doubts, "time spent preempted was recorded as work");
    if (workload->inferred)
        warnings_add(doubts, "this rests on %s",
                     label_count((uint64_t)workload->inferred, "inferred waker").text);
    VEC_EACH (finding, &analysis->diagnosis.findings)
        if (finding_has(finding, FINDING_SPINNING) || finding_has(finding, FINDING_POLLING))
            warnings_add(doubts, "threads that spin or poll hide what they wait for, and are "
                                 "replayed as if that were work");
}

/* What looks like one critical section may be several, with unseen gaps. If the replay is too slow
 * for that reason, the sections shrink until it fits. Returns the replay's length. */
static nanos calibrate(struct workload *workload, const struct analysis *analysis, nanos recorded)
{
    const struct changes none = {0};
    const uint32_t cpus = analysis->program.key.cpus;
    nanos replayed = workload_replay(workload, analysis, &none, cpus).elapsed;
    for (int round = 0;
         round < CALIBRATION_ROUNDS && workload->lock_waits && replayed > recorded + recorded / 25;
         round++) {
        const nanos before = replayed;
        workload_shorten_holds(workload, analysis, (double)recorded / (double)replayed);
        replayed = workload_replay(workload, analysis, &none, cpus).elapsed;
        if (replayed > before - before / 100)
            break;
    }
    return replayed;
}

static nanos predict(const struct workload *workload, const struct analysis *analysis,
                     const struct changes *changes, uint32_t cpus, double scale)
{
    return (nanos)MIN(scale * (double)workload_replay(workload, analysis, changes, cpus).elapsed +
                          0.5,
                      (double)NANOS_MAX / 2);
}

static void doubt_undone_work(const struct workload *workload, const struct analysis *analysis,
                              const struct changes *changes, struct prediction *prediction)
{
    const struct replay replay =
        workload_replay(workload, analysis, changes, VEC_LAST(&prediction->curve)->cpus);
    if (analysis->program.exits && replay.undone > replay.elapsed / 10)
        warnings_add(&prediction->doubts,
                     "the replay ends while other threads have %s of work left, since nothing was "
                     "seen to wait for it; if the program needs that work, this is too hopeful",
                     nanos_span(replay.undone).text);
}

bool whatif_predict(const struct analysis *analysis, const struct changes *changes,
                    struct prediction *prediction, struct error *error)
{
    const struct program *program = &analysis->program;
    if (!check_support(analysis, error))
        return false;
    struct workload workload;
    workload_build(&workload, analysis);
    prediction->recorded = program->end - program->start;
    /* Threads that are ended by the main one's exit outlast it a little. */
    const nanos tail = program->end - trace_thread(analysis->trace, program->key.end_thread)->end;
    const nanos replayed = calibrate(&workload, analysis, prediction->recorded - tail);
    const double scale = (double)(prediction->recorded - tail) / (double)MAX(replayed, 1);
    VEC_EACH (point, &prediction->curve)
        point->elapsed = tail + predict(&workload, analysis, changes, point->cpus, scale);
    prediction->limit = tail + predict(&workload, analysis, changes, UINT32_MAX, scale);
    add_doubts(analysis, &workload, replayed + tail, prediction);
    doubt_undone_work(&workload, analysis, changes, prediction);
    workload.ignores_guessed_joins = true;
    const struct point *last = VEC_LAST(&prediction->curve);
    const nanos unjoined = workload.first_guessed_join < workload.signals
                               ? predict(&workload, analysis, changes, last->cpus, scale) + tail
                               : last->elapsed;
    if (unjoined < last->elapsed - last->elapsed / 10)
        warnings_add(&prediction->doubts,
                     "this takes it that the program joins the threads that ended early, which a "
                     "trace does not show; if it does not, expect %s",
                     nanos_span(unjoined).text);
    workload_free(&workload, analysis);
    return store_check(analysis->store, error) &&
           (replayed ||
            FAIL(error,
                 "this trace cannot support a prediction, since its wakers go round in a circle"));
}

void prediction_free(struct prediction *prediction)
{
    VEC_FREE(&prediction->curve);
    warnings_free(&prediction->doubts);
}
