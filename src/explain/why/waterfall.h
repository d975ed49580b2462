/* A request as a tree of rows, each of which says what took some stretches of its time:
 *
 *     nginx                        ##########################    the job
 *       runs                       #                        #    steps with one cause
 *       calls gunicorn              ########################     a call, opened into its request
 *         runs in order_list        ## # # # # # # # # # ###
 *         301 calls to postgres       # # # # # # # # # #        like calls, counted
 *
 * The steps are those of the job's walk, so they agree with `why` and with the findings. A row's
 * children are made when it is first opened, and stay where they are until all is freed. */
#ifndef WW_EXPLAIN_WHY_WATERFALL_H
#define WW_EXPLAIN_WHY_WATERFALL_H

#include "explain/analysis.h"

enum waterfall_kind {
    WATERFALL_JOB,
    WATERFALL_STEPS,
    WATERFALL_SMALL_STEPS, /* it holds the rows of steps that are too small to be worth a line */
    WATERFALL_CALL,
    WATERFALL_LIKE_CALLS,
    WATERFALL_EACH_CALL, /* it holds a row for each of its parent's calls */
};

struct waterfall_stretch {
    nanos start, end;
    thread_id thread;
    bool inferred;
};

struct waterfall_stretches {
    struct waterfall_stretch *items;
    size_t count, capacity;
};

struct waterfall_row {
    enum waterfall_kind kind;
    uint32_t depth, tier;
    struct waterfall_stretches stretches; /* by their starts; only those of calls may overlap */
    nanos time, inferred_time;
    /* Of steps. */
    struct cause cause; /* of the longest */
    bool is_unread;     /* they came before any thread had read the request */
    /* Of calls. */
    struct segments calls;
    const struct job *caller;
    stack_id place; /* where they were made; or 0 */
    /* The job itself, or once a call is opened the request that it became; or NULL. */
    struct kept_job *request;
    stack_id handler;

    bool is_open, has_been_opened;
    VEC(struct waterfall_row) children; /* in the order in which they begin */
};

struct waterfall {
    const struct analysis *analysis;
    struct waterfall_row *root;
    VEC(struct waterfall_row *) shown; /* those whose parents are open, from the top down */
};

/* The calls that took much of the stall's time begin opened. */
void waterfall_make(struct waterfall *waterfall, const struct analysis *analysis,
                    const struct stall *stall);
bool waterfall_can_open(const struct waterfall *waterfall, const struct waterfall_row *row);
void waterfall_set_open(struct waterfall *waterfall, struct waterfall_row *row, bool is_open);
/* Opens every row of calls, but does not list like ones; or closes all but the job. */
void waterfall_set_all_open(struct waterfall *waterfall, bool is_open);
const struct waterfall_stretch *waterfall_longest(const struct waterfall_row *row);
/* Those that totals stand for are counted too. */
int64_t waterfall_count_calls(const struct waterfall_row *row);
/* Takes a zeroed one too, and leaves it so. */
void waterfall_free(struct waterfall *waterfall);

static inline bool waterfall_is_list(const struct waterfall_row *row)
{
    return row->kind == WATERFALL_SMALL_STEPS || row->kind == WATERFALL_EACH_CALL;
}

static inline bool waterfall_is_inferred(const struct waterfall_row *row)
{
    return row->inferred_time * 2 > row->time;
}

/* In waterfall_steps.c. Adds to `parent` a row for each cause that the job's walk meets within the
 * windows, which are in order and do not overlap. */
void waterfall_add_steps(const struct analysis *analysis, struct waterfall_row *parent,
                         const struct job *job, const struct waterfall_stretches *windows);
void waterfall_add_stretch(struct waterfall_row *row, struct waterfall_stretch stretch);
void waterfall_sort_stretches(struct waterfall_stretches *stretches);

#endif
