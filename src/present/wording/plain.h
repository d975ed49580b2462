/* The terms of the analysis in plain words, for people who have not read the manual. The terms
 * themselves stay in JSON and SQL, and stand beside these in the Path view and in the help. */
#ifndef WW_PRESENT_WORDING_PLAIN_H
#define WW_PRESENT_WORDING_PLAIN_H

#include "model/results.h"
#include "model/slice.h"
#include "model/trace.h"

extern const char *const LEVEL_WORDS[LEVEL_COUNT];
extern const char *const BEHAVIOUR_WORDS[BEHAVIOUR_COUNT];

/* " (80% user, 20% system)", or "" if they are too short. These are shares because the kernel
 * counts by ticks, and over a window of its own, so its times need not add up to the time that was
 * seen. */
struct label plain_cpu_split(nanos user, nanos system);
/* The time that the program was on a CPU. Where switches were not seen, its running includes its
 * waits for a CPU, so the kernel's own account is taken. */
nanos plain_cpu_time(const struct trace *trace, struct usage usage);

#endif
