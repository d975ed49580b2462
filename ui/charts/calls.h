/* The functions of a stack that are worth a place on the timeline. */
#ifndef WW_UI_CHARTS_CALLS_H
#define WW_UI_CHARTS_CALLS_H

#include "explain/analysis.h"

/* Of a deeper stack, the innermost are kept. */
#define CALLS_MAX 48

/* A function; or a library, which stands for its frames where none of them has a name. */
struct callee {
    stack_id frame; /* one of those in which it was seen */
    bool is_library;
};

/* Outermost first, each as a place among the cache's callees. */
struct calls {
    const uint32_t *items;
    uint32_t count;
};

/* A zeroed one is empty. */
struct calls_cache {
    VEC(struct callee) callees;
    VEC(uint32_t) lists; /* each is a count, and so many places */
    struct map by_name, by_stack;
    uint8_t *frame_kinds; /* by stack id; 0 until known */
};

/* The program's own frames, or failing those the innermost that there is. Valid until the next
 * call. */
struct calls calls_of(struct calls_cache *cache, const struct trace *trace, stack_id stack);
struct label calls_name(const struct calls_cache *cache, const struct trace *trace,
                        uint32_t callee);
/* The end of `name`, without its namespace and its class. */
const char *calls_own_name(const char *name);
/* With its class if that fits into so many cells. Drawing cuts what is still too long. */
struct label calls_shorten(const char *name, int cells);
void calls_cache_free(struct calls_cache *cache);

/* Running that has no sample takes the nearest, up to a few periods of sampling away. */
#define SAMPLE_REACH (20 * MILLISECOND)

/* The thread's sample that is nearest to `time`, if one lies between `from` and `to`. */
bool calls_sample_near(const struct analysis *analysis, thread_id thread, nanos time, nanos from,
                       nanos to, struct slice *sample);

#endif
