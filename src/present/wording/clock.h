/* Moments as people read and type them: from the program's start, as the time of day, or by the
 * trace's own clock. Whatever is shown can be typed back. */
#ifndef WW_PRESENT_WORDING_CLOCK_H
#define WW_PRESENT_WORDING_CLOCK_H

#include "explain/analysis.h"

/* "+7.000ms", "14:03:22.007000" or "100.007000", by the analysis's clock. It has enough digits to
 * tell apart moments that are `step` apart. */
struct label clock_digits(const struct analysis *analysis, nanos time, nanos step);
/* The same for a sentence, where the trace's own needs its unit. */
struct label clock_words(const struct analysis *analysis, nanos time, nanos step);
/* A time at which the clock shows a round number. */
nanos clock_origin(const struct analysis *analysis);
/* The date, time of day and zone of a moment; "" if the trace does not know them. */
struct label clock_date(const struct analysis *analysis, nanos time);

/* Whether the text has one of the forms of CLOCK_FORMS. */
bool clock_is_time(const char *text);
/* A time of day is in the local zone, or after "Z" in UTC. With no date, it is on the day that
 * brings it nearest to the program. */
bool clock_read(const struct analysis *analysis, const char *text, nanos *time,
                struct error *error);

#define CLOCK_FORMS                                                                                \
    "+150ms (from the program's start), 14:03:22.5 (the time of day) or 44.25 (seconds, as in "    \
    "the trace)"

#endif
