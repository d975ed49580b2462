/* A trail is how a finding names a place: its innermost few frames in the program. If those all lie
 * in installed packages, the last gives way to the user's own code that called them. */
#ifndef WW_EXPLAIN_CAUSES_TRAILS_H
#define WW_EXPLAIN_CAUSES_TRAILS_H

#include "explain/analysis.h"
#include "explain/thresholds.h"

/* At most TRAIL_FRAMES, innermost first, beginning at the place `stack`. Returns how many. */
size_t trail_frames(const struct analysis *analysis, stack_id stack, stack_id *frames);
/* Equal for equal trails, and 0 for none. Running code moves from line to line, and a wait does
 * not.
 */
uint64_t trail_key(const struct analysis *analysis, stack_id stack, bool with_line);
/* Two offsets in one stripped binary tell a reader nothing apart, as in gzip and sort. */
bool trail_are_nameless_neighbours(const struct trace *trace, stack_id a, stack_id b);
/* Whether one of the frames is in the function of `frame`. */
bool trail_has_function(const struct trace *trace, const stack_id *frames, size_t count,
                        stack_id frame);

#endif
