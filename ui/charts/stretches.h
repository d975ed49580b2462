/* Rows that are made of named stretches: spans, a CPU's turns, and a lock's holder and queue. */
#ifndef WW_UI_CHARTS_STRETCHES_H
#define WW_UI_CHARTS_STRETCHES_H

#include "explain/totals/spans.h"
#include "ui/charts/axis.h"

/* Of each kind, a thread's spans get no more rows than this. */
#define SPAN_ROWS_MAX 8

/* The asynchronous span in each cell of each row. Finding them reads all the jobs in sight, so they
 * are kept until the axis changes. A zeroed one is empty. */
struct async_cells {
    struct axis axis;
    struct map rows; /* 1 + a row's first cell, by thread and depth */
    VEC(struct span) cells;
};

void stretches_draw_spans(const struct analysis *analysis, const struct axis *axis, int y,
                          uint32_t lane, struct async_cells *async);
/* The span that is drawn at `time` in a lane's row. */
bool stretches_span_at(const struct analysis *analysis, const struct axis *axis, uint32_t lane,
                       struct async_cells *async, nanos time, struct span *span);
void stretches_free_async(struct async_cells *async);

/* A request, from its arrival to its answer: when it was queued, and when it called a peer. */
void stretches_draw_job(const struct analysis *analysis, const struct axis *axis, int y,
                        const struct job *job);

void stretches_draw_cpu(const struct analysis *analysis, const struct axis *axis, int y,
                        uint32_t cpu, thread_id chosen);

/* Who waits for the filtered objects at one moment. */
struct queue {
    uint32_t count;
    struct label names;
    thread_id holder; /* 0 if unknown */
    int brief;        /* the threads in slices far shorter than a cell */
};

struct queue stretches_queue_at(const struct analysis *analysis, const struct axis *axis,
                                nanos time);
/* Two rows: the holder, and the queue. */
void stretches_draw_lock(const struct analysis *analysis, const struct axis *axis, int y);

#endif
