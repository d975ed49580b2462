#include "explain/whatif/whatif.h"

#include "base/invariant.h"
#include "explain/whatif/replay.h"

#define CALIBRATION_ROUNDS 6

static bool check_support(const struct analysis *analysis, struct error *error)
{
    const int64_t *counters = analysis->trace->counters;
    const struct usage usage = analysis->totals.usage;
    const bool has_releases = trace_is_recording(analysis->trace) && !counters[COUNTER_UNWATCHED];
    const bool has_wakers = counters[COUNTER_WAKEUPS] || counters[COUNTER_STATED] || has_releases;
    if (!trace_has_states(analysis->trace) || !has_wakers)
        return FAIL(error, "this trace cannot support a prediction, since it does not show who "
                           "woke whom; record with: sudo whywait record");
    return usage.unknown <= usage.lived / 10 ||
           FAIL(error,
                "this trace cannot support a prediction, since %s of its threads' time is unknown; "
                "choose one program with --pid, or record again",
                label_percent(usage.unknown, usage.lived).text);
}

static void doubt(struct prediction *prediction, enum doubt_kind kind, int64_t amount)
{
    VEC_PUSH(&prediction->doubts, (struct doubt){kind, amount});
}

static void add_doubts(const struct analysis *analysis, const struct workload *workload,
                       nanos replayed, struct prediction *prediction)
{
    const bool adds_cpus = VEC_LAST(&prediction->curve)->cpus > analysis->program.key.cpus;
    if (!analysis->program.exits)
        doubt(prediction, DOUBT_NO_EXIT, 0);
    if (llabs(replayed - prediction->recorded) > prediction->recorded / 10)
        doubt(prediction, DOUBT_REPLAY_DIFFERS, replayed);
    if (workload->lock_waits && adds_cpus)
        doubt(prediction, DOUBT_UNSEEN_LOCKING, 0);
    if (trace_is_recording(analysis->trace) && !trace_saw(analysis->trace, CAPABILITY_SWITCHES))
        doubt(prediction, DOUBT_UNSEEN_PREEMPTION, 0);
    if (workload->inferred)
        doubt(prediction, DOUBT_INFERRED_WAKERS, workload->inferred);
    VEC_EACH (finding, &analysis->diagnosis.findings)
        if (finding_has(finding, FINDING_SPINNING) || finding_has(finding, FINDING_POLLING))
            doubt(prediction, DOUBT_SPINNING, 0);
}

/* What looks like one critical section may be several, with unseen gaps. If the replay is too slow
 * for that reason, the sections shrink until it fits. Returns the replay's length. */
static nanos calibrate(struct workload *workload, const struct analysis *analysis, nanos recorded)
{
    const struct changes none = {0};
    const uint32_t cpus = analysis->program.key.cpus;
    nanos replayed = workload_replay(workload, analysis, &none, cpus).elapsed;
    for (int round = 0; round < CALIBRATION_ROUNDS && workload->lock_waits; round++) {
        const bool fits = replayed <= recorded + recorded / 25;
        if (fits)
            break;
        const nanos before = replayed;
        workload_shorten_holds(workload, analysis, (double)recorded / (double)replayed);
        replayed = workload_replay(workload, analysis, &none, cpus).elapsed;
        const bool helped = replayed <= before - before / 100;
        if (!helped)
            break;
    }
    return replayed;
}

static nanos predict(const struct workload *workload, const struct analysis *analysis,
                     const struct changes *changes, uint32_t cpus, double scale)
{
    const nanos elapsed = workload_replay(workload, analysis, changes, cpus).elapsed;
    return (nanos)MIN(scale * (double)elapsed + 0.5, (double)NANOS_MAX / 2);
}

static void doubt_undone_work(const struct workload *workload, const struct analysis *analysis,
                              const struct changes *changes, struct prediction *prediction)
{
    const struct replay replay =
        workload_replay(workload, analysis, changes, VEC_LAST(&prediction->curve)->cpus);
    if (analysis->program.exits && replay.undone > replay.elapsed / 10)
        doubt(prediction, DOUBT_UNDONE_WORK, replay.undone);
}

bool whatif_predict(const struct analysis *analysis, const struct changes *changes,
                    struct prediction *prediction, struct error *error)
{
    const struct program *program = &analysis->program;
    INVARIANT(prediction->curve.count);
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
    if (workload.first_guessed_join < workload.signals) {
        const struct point *last = VEC_LAST(&prediction->curve);
        workload.ignores_guessed_joins = true;
        const nanos unjoined = tail + predict(&workload, analysis, changes, last->cpus, scale);
        if (unjoined < last->elapsed - last->elapsed / 10)
            doubt(prediction, DOUBT_GUESSED_JOINS, unjoined);
    }
    workload_free(&workload, analysis);
    if (!store_check(analysis->store, error))
        return false;
    return replayed ||
           FAIL(error,
                "this trace cannot support a prediction, since its wakers go round in a circle");
}

void prediction_free(struct prediction *prediction)
{
    VEC_FREE(&prediction->curve);
    VEC_FREE(&prediction->doubts);
}
