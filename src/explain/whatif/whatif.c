#include "explain/whatif/whatif.h"

#include "base/invariant.h"
#include "explain/whatif/limits.h"
#include "explain/whatif/replay.h"

#define CALIBRATION_ROUNDS 6

static void doubt(struct prediction *prediction, enum doubt_kind kind, int64_t amount)
{
    VEC_PUSH(&prediction->doubts, (struct doubt){kind, amount});
}

static bool waits_by_looking(const struct analysis *analysis)
{
    VEC_EACH (finding, &analysis->diagnosis.findings)
        if (finding_has(finding, FINDING_SPINNING) || finding_has(finding, FINDING_POLLING) ||
            finding->causes->reason == REASON_POLLED_LOCK)
            return true;
    return false;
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
    if (waits_by_looking(analysis))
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

/* A workload, and what turns its replays into predictions. */
struct model {
    const struct analysis *analysis;
    struct workload workload;
    double scale;
    nanos tail; /* threads that are ended by the main one's exit outlast it a little */
};

static nanos elapsed_of(const struct model *model, struct replay replay)
{
    return model->tail +
           (nanos)MIN(model->scale * (double)replay.elapsed + 0.5, (double)NANOS_MAX / 2);
}

static nanos predict(const struct model *model, const struct changes *changes, uint32_t cpus)
{
    return elapsed_of(model, workload_replay(&model->workload, model->analysis, changes, cpus));
}

static bool is_well_below(nanos time, nanos other)
{
    return time < other - other / 10;
}

/* Each thing that the trace leaves open moves one end of the range, and is told for the last point.
 */
static void predict_point(struct model *model, const struct changes *changes, struct point *point,
                          struct prediction *prediction)
{
    const struct analysis *analysis = model->analysis;
    const bool is_last = point == VEC_LAST(&prediction->curve);
    const struct replay replay = workload_replay(&model->workload, analysis, changes, point->cpus);
    point->least = point->most = point->elapsed = elapsed_of(model, replay);
    if (analysis->program.exits && replay.undone > replay.elapsed / 10) {
        point->most += replay.undone;
        if (is_last)
            doubt(prediction, DOUBT_UNDONE_WORK, replay.undone);
    }
    model->workload.ignores_guessed_joins = true;
    const bool has_guessed_joins = model->workload.first_guessed_join < model->workload.signals;
    const nanos unjoined =
        has_guessed_joins ? predict(model, changes, point->cpus) : point->elapsed;
    model->workload.ignores_guessed_joins = false;
    if (is_well_below(unjoined, point->elapsed)) {
        point->least = unjoined;
        if (is_last)
            doubt(prediction, DOUBT_GUESSED_JOINS, unjoined);
    }
    const bool changes_anything = changes->threads || changes->objects || changes->stacks ||
                                  point->cpus != analysis->program.key.cpus;
    if (changes_anything && waits_by_looking(analysis)) {
        struct changes unwaited = changes_without_looking(changes, analysis);
        const nanos least = predict(model, &unwaited, point->cpus);
        point->least = is_well_below(least, point->least) ? least : point->least;
        changes_free(&unwaited);
    }
}

bool whatif_predict(const struct analysis *analysis, const struct changes *changes,
                    struct prediction *prediction, struct error *error)
{
    const struct program *program = &analysis->program;
    INVARIANT(prediction->curve.count);
    if (!limits_check_trace(analysis, error) || !limits_check_changes(analysis, changes, error))
        return false;
    /* Any change would seem to gain nothing, however much it shortened the requests. */
    if (analysis->diagnosis.lead == JOB_REQUEST && !program->exits)
        return FAIL(
            error,
            "a server's length is set by when its requests arrive, so it cannot be predicted; "
            "report --view slow-causes shows what each cause costs a request");
    VEC_EACH (point, &prediction->curve)
        if (!limits_check_cpus(analysis, point->cpus, error))
            return false;
    struct model model = {analysis,
                          .tail = program->end -
                                  trace_thread(analysis->trace, program->key.end_thread)->end};
    workload_build(&model.workload, analysis);
    prediction->recorded = program->end - program->start;
    const nanos replayed = calibrate(&model.workload, analysis, prediction->recorded - model.tail);
    model.scale = (double)(prediction->recorded - model.tail) / (double)MAX(replayed, 1);
    add_doubts(analysis, &model.workload, replayed + model.tail, prediction);
    VEC_EACH (point, &prediction->curve)
        predict_point(&model, changes, point, prediction);
    if (limits_check_cpus(analysis, UINT32_MAX, &(struct error){0}))
        prediction->limit = predict(&model, changes, UINT32_MAX);
    if (changes->removes_overhead)
        doubt(prediction, DOUBT_UNSEEN_OVERHEAD, 0);
    workload_free(&model.workload, analysis);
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
