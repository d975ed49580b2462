/* The CPU budget of a run, as one bar. */
#ifndef WW_PRESENT_PAGES_CPU_BUDGET_BAR_H
#define WW_PRESENT_PAGES_CPU_BUDGET_BAR_H

#include "present/pages/page.h"

void cpu_budget_add_bar(struct page *page, const struct analysis *analysis);
/* The largest parts of the overhead, if there is enough of it to tell of. */
void cpu_budget_add_overhead(struct page *page, const struct analysis *analysis, size_t rows);

#endif
