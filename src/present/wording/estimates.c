#include "present/wording/estimates.h"

bool estimates_are_weighted(const struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    return trace->request_counts.count && !trace->counters[COUNTER_TRIGGER_TID];
}

static const char *what_is_exact(const struct analysis *analysis)
{
    bool are_exact = true;
    VEC_EACH (total, &analysis->diagnosis.services)
        are_exact &= !total->is_estimate;
    if (!analysis->diagnosis.services.count)
        return "Findings and totals are of that time alone.";
    if (are_exact && !estimates_are_weighted(analysis))
        return "Every request was counted and timed; findings and causes are of that time alone.";
    if (are_exact)
        return "Every request was counted and timed; the causes and totals are estimates.";
    if (analysis->trace->request_counts.count)
        return "Under this filter all figures are estimates.";
    return "Counts and percentiles are estimates, findings are of that time alone, and a slow "
           "request outside it is missed.";
}

struct label estimates_note(const struct analysis *analysis)
{
    const struct totals *totals = &analysis->totals;
    if (!analysis_lacks_detail(analysis))
        return (struct label){0};
    const bool has_slow =
        detail_time(&analysis->trace->detail, DETAIL_SLOW, totals->start, totals->end) > 0 &&
        estimates_are_weighted(analysis);
    return label("To spare the program, detail was kept for %s of the time%s. %s --full keeps "
                 "everything.",
                 label_percent(analysis_detailed_time(analysis), totals->end - totals->start).text,
                 has_slow ? ", around slow requests and in samples" : "", what_is_exact(analysis));
}

struct label estimates_brief_note(const struct analysis *analysis)
{
    const nanos length = analysis->totals.end - analysis->totals.start;
    return label("It is busy, so %s of the time has detail. %s",
                 label_percent(analysis_detailed_time(analysis), length).text,
                 analysis->trace->request_counts.count ? "Every request is timed."
                                                       : "A stall outside it is missed.");
}
