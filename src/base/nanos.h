/* Times and durations, as 64-bit nanoseconds. */
#ifndef WW_BASE_NANOS_H
#define WW_BASE_NANOS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/label.h"

typedef int64_t nanos;

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
/* Later than any accepted time (146 years), yet two times still add without overflow. */
#define NANOS_MAX (INT64_MAX / 2)

/* Four significant digits and a unit: "202.8 ms". */
struct label nanos_span(nanos duration);
/* Seconds as traces print them, with enough decimals to tell apart moments `step` apart. */
struct label nanos_moment(nanos time, nanos step);
/* Reads "1.5", "20ms", "3us", "7ns", "2s" or "5m". A bare number is seconds. */
bool nanos_parse(const char *text, nanos *value);
/* For qsort. */
int nanos_ascending(const void *left, const void *right);
/* CLOCK_MONOTONIC. */
nanos nanos_now(void);
/* That the calling thread has used. */
nanos nanos_own_cpu_time(void);
/* What must now be added to that, to give the time since 1970. */
nanos nanos_wall_offset(void);

/* The length that [start, end) shares with [from, to). */
static inline nanos nanos_overlap(nanos start, nanos end, nanos from, nanos to)
{
    const nanos low = start > from ? start : from;
    const nanos high = end < to ? end : to;
    return high > low ? high - low : 0;
}

#endif
