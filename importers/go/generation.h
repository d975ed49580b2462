/* One generation of a Go trace at a time. Its strings and stacks come after the events that use
 * them, so it is held whole, and nothing of the generations before it is. */
#ifndef WW_IMPORTERS_GO_GENERATION_H
#define WW_IMPORTERS_GO_GENERATION_H

#include "importers/go/wire.h"
#include "importers/input.h"
#include "model/trace.h"

/* A batch of events, by its place in the generation's bytes. */
struct go_batch {
    uint64_t thread, ticks;
    uint32_t start, end;
};

struct go_sample {
    uint64_t ticks, goroutine, stack;
};

/* Zeroed but for its first three fields, it is ready for the input's first generation. */
struct go_generation {
    struct input *input;
    struct trace *trace;
    bool has_end_marks; /* as from Go 1.26 on */

    VEC(uint8_t) bytes; /* its own, and then some of the next one's */
    size_t used;
    bool input_has_ended;
    double nanos_a_tick;
    uint64_t first_ticks;
    VEC(struct go_batch) batches; /* each thread's together, and in order */
    VEC(struct go_batch) stack_batches;
    VEC(struct go_sample) samples; /* in order of time */
    struct map strings;            /* by id: where its length stands */
    struct map stacks;             /* the trace's, by id */
};

enum go_reading {
    GO_READ_WHOLE,
    GO_READ_NONE, /* the trace has ended */
    GO_READ_DAMAGED,
    GO_READ_FAILED, /* with an error */
};

/* If it gives GO_READ_WHOLE, all of its events can be decoded, and all their stacks are known. */
enum go_reading go_generation_read(struct go_generation *generation, struct error *error);
nanos go_generation_time(const struct go_generation *generation, uint64_t ticks);
stack_id go_generation_stack(const struct go_generation *generation, uint64_t id);
/* Only what is asked for becomes a name of the trace, so the program's log lines never do. */
name_id go_generation_name(const struct go_generation *generation, uint64_t id);
bool go_generation_is(const struct go_generation *generation, uint64_t id, const char *text);
void go_generation_free(struct go_generation *generation);

/* Goes through the events of one thread. */
struct go_cursor {
    const struct go_batch *batch, *last;
    const uint8_t *bytes, *at;
    struct go_event event;
};

/* Of the thread whose first batch that is. Call go_cursor_next before using its event. */
struct go_cursor go_cursor_start(const struct go_generation *generation,
                                 const struct go_batch *first);
/* False at the end, and then `batch` is past `last` unless an event could not be decoded. */
bool go_cursor_next(struct go_cursor *cursor);

#define GO_EACH_THREAD(cursor, generation)                                                         \
    for (struct go_cursor cursor = go_cursor_start(generation, (generation)->batches.items);       \
         (cursor).last; (cursor) = go_cursor_start(generation, (cursor).last + 1))

#endif
