#include "present/wording/doubts.h"

static void add_doubt(const struct prediction *prediction, const struct doubt *doubt,
                      struct warnings *warnings)
{
    switch (doubt->kind) {
    case DOUBT_NO_EXIT:
        warnings_add(warnings, "the program does not exit in this trace, so its length is set by "
                               "when work arrived, and a prediction says little");
        break;
    case DOUBT_REPLAY_DIFFERS:
        warnings_add(
            warnings,
            "replayed unchanged, the run takes %s and not %s, so the model misses something here, "
            "such as other programs' load; the prediction is scaled to match",
            nanos_span(doubt->amount).text, nanos_span(prediction->recorded).text);
        break;
    case DOUBT_UNSEEN_LOCKING:
        warnings_add(warnings, "locks are seen only when contended, and more CPUs bring more "
                               "contention, so this may be too hopeful");
        break;
    case DOUBT_UNSEEN_PREEMPTION:
        warnings_add(warnings, "time spent preempted was recorded as work");
        break;
    case DOUBT_INFERRED_WAKERS:
        warnings_add(warnings, "this rests on %s",
                     label_count((uint64_t)doubt->amount, "inferred waker").text);
        break;
    case DOUBT_SPINNING:
        warnings_add(warnings,
                     "threads that spin or poll hide what they wait for, and are "
                     "replayed as if that were work; the range begins where it takes no time");
        break;
    case DOUBT_UNSEEN_OVERHEAD:
        warnings_add(warnings, "threads that fight over data also slow each other's own code, "
                               "which no trace shows, so the gain may be larger");
        break;
    case DOUBT_UNDONE_WORK:
        warnings_add(warnings,
                     "the replay ends while other threads have %s of work left, since nothing was "
                     "seen to wait for it; if the program needs that work, this is too hopeful",
                     nanos_span(doubt->amount).text);
        break;
    case DOUBT_GUESSED_JOINS:
        warnings_add(warnings,
                     "this takes it that the program joins the threads that ended early, which a "
                     "trace does not show; if it does not, expect %s",
                     nanos_span(doubt->amount).text);
        break;
    }
}

void doubts_gather(const struct prediction *prediction, struct warnings *warnings)
{
    *warnings = (struct warnings){0};
    VEC_EACH (doubt, &prediction->doubts)
        add_doubt(prediction, doubt, warnings);
}

struct label doubts_range(const struct point *point)
{
    if (point->least == point->most)
        return nanos_span(point->elapsed);
    return label("%s to %s", nanos_span(point->least).text, nanos_span(point->most).text);
}
