/* Which threads matter most, and which hardly ran. */
#ifndef WW_UI_TIMELINE_RANKING_H
#define WW_UI_TIMELINE_RANKING_H

#include "explain/analysis.h"

enum row_order {
    ORDER_IMPORTANCE,
    ORDER_PATH,
    ORDER_RUNNING,
    ORDER_WAITING,
    ORDER_NAME,
    ORDER_CREATED,
    ORDER_COUNT,
};

struct ranked_thread {
    const struct thread_total *total;
    const char *name; /* only in ORDER_NAME */
    nanos value;
    uint32_t mention; /* its place among the threads that the findings name; else UINT32_MAX */
    bool matters;     /* a finding blames it, or the critical path spends long on it */
    bool hardly_ran;
};

struct ranking {
    struct ranked_thread *items;
    size_t count, capacity;
};

extern const char *const ROW_ORDER_NAMES[ORDER_COUNT];

/* Of the threads that the filter lets through. It points into the totals. */
void ranking_make(struct ranking *ranking, const struct analysis *analysis, enum row_order order);

#endif
