/* What a recording keeps when keeping everything would cost the program too much.
 *
 * Its time is then cut into stretches, each with or without detail, and its source may count and
 * time every request whether or not there is detail of it:
 *
 *     detail    |= whole =|           |= slow =|      |= whole =|
 *     counts    |    |    |    |    |    |    |    |    |    |    |
 *
 * A stretch without detail was left out on purpose, so it is no loss. Nothing is known of the
 * threads in it, and nothing is concluded from it. */
#ifndef WW_MODEL_DETAIL_H
#define WW_MODEL_DETAIL_H

#include "base/mem.h"
#include "base/nanos.h"
#include "model/ids.h"

enum __attribute__((packed)) detail_level {
    DETAIL_WHOLE, /* every event, at a time that was chosen with no regard to what happened */
    DETAIL_SLOW,  /* every event, because a slow request was open; so it is no fair sample */
    DETAIL_NONE,
    DETAIL_LEVEL_COUNT,
};

struct detail_stretch {
    nanos start, end;
    enum detail_level level;
};

/* In order and without gaps. A recording that kept everything has none. */
struct detail_stretches {
    struct detail_stretch *items;
    size_t count, capacity;
};

/* So many of a service's requests ended between `start` and `end`, and each took from `least` to
 * `most`, both included. */
struct request_count {
    nanos start, end;
    nanos least, most;
    uint32_t count;
    endpoint_id service;
    stack_id name; /* as a job has it; or 0 */
};

struct request_counts {
    struct request_count *items;
    size_t count, capacity;
};

extern const char *const DETAIL_LEVEL_NAMES[DETAIL_LEVEL_COUNT];

enum detail_level detail_at(const struct detail_stretches *stretches, nanos time);
/* How much of that time is at that level. */
nanos detail_time(const struct detail_stretches *stretches, enum detail_level level, nanos from,
                  nanos to);
/* How many events one at that time stands for, between `from` and `to`. A fair sample stands for
 * the left-out time that is nearest to it, since the load may be quite another further away. */
double detail_sample_weight(const struct detail_stretches *stretches, nanos time, nanos from,
                            nanos to);

#endif
