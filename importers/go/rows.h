/* The goroutines that are alive, and their timelines.
 *
 * A goroutine is a stated thread of the trace, with its id as its tid. A server may start millions,
 * so once there are ROWS_APART_MAX rows, goroutines with the same entry take turns on shared ones.
 * Those are idle in between. */
#ifndef WW_IMPORTERS_GO_ROWS_H
#define WW_IMPORTERS_GO_ROWS_H

#include "importers/go/sites.h"
#include "importers/go/wire.h"
#include "model/event.h"

struct goroutine {
    uint64_t id;
    uint64_t sequence; /* of its last start or wake-up in this generation */
    thread_id row;
    name_id entry; /* 0 until a stack shows it */
    stack_id entry_frame;
    enum go_status status;
    enum object_kind awaited;
    bool shares_row;
    bool is_runtimes;
    bool in_long_call;  /* a system call or one of C, for which it gives up its CPU */
    bool waits_in_call; /* that call has been stated as a wait */
    stack_id call_stack;
    stack_id assist; /* where it is assisting the collector; or 0 */
    uint32_t regions;
    /* The request that it serves, if `asked` is not 0. */
    enum go_service service;
    enum go_phase phase;
    nanos asked;
};

/* Zeroed but for `sites`, it is ready. */
struct go_rows {
    struct go_sites sites;
    struct events events; /* for the caller to send on */
    nanos now;
    VEC(struct goroutine) alive;
    struct map by_id;
    struct map first_free; /* of the shared rows, by entry */
    struct map next_free;  /* by row */
    endpoint_id services[GO_SERVICE_COUNT];
};

/* These are valid until one is added or ended. The first gives NULL if there is none. */
struct goroutine *go_rows_find(const struct go_rows *rows, uint64_t id);
/* `stack` is any of its own, or 0. `is_reused` says that its row has been idle till now. */
struct goroutine *go_rows_add(struct go_rows *rows, uint64_t id, stack_id stack, bool *is_reused);
/* Names it after its entry, if that is not yet known. */
void go_rows_learn(struct go_rows *rows, struct goroutine *goroutine, stack_id stack);
void go_rows_end(struct go_rows *rows, struct goroutine *goroutine);

/* Each adds an event of this moment, which is valid until the next. */
struct event *go_rows_event(struct go_rows *rows, const struct goroutine *goroutine,
                            enum event_kind kind);
struct event *go_rows_state(struct go_rows *rows, const struct goroutine *goroutine,
                            enum verb verb);
void go_rows_block(struct go_rows *rows, struct goroutine *goroutine, struct go_wait wait,
                   stack_id stack);
/* States its request, if it has one, as ending now. `flags` are a set of enum job_flag. */
void go_rows_end_request(struct go_rows *rows, struct goroutine *goroutine, uint8_t flags);
void go_rows_free(struct go_rows *rows);

#endif
