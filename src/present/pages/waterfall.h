/* A waterfall as lines: what each row is, how long it took, and when. */
#ifndef WW_PRESENT_PAGES_WATERFALL_H
#define WW_PRESENT_PAGES_WATERFALL_H

#include "explain/why/waterfall.h"
#include "present/pages/page.h"

/* The cells to the left of the bars, on a page of that width. */
int waterfall_text_cells(int width);
/* One line, whose bar is drawn over those columns of time. If it `wraps`, words that do not fit go
 * on further lines. */
void page_add_waterfall_row(struct page *page, const struct waterfall *waterfall,
                            const struct waterfall_row *row, struct columns columns, bool wraps);
/* All that is known of the row, in sentences. */
void page_add_waterfall_facts(struct page *page, const struct waterfall *waterfall,
                              const struct waterfall_row *row);
/* The first `rows` of those that are shown, over the whole job. */
void page_add_waterfall_rows(struct page *page, const struct waterfall *waterfall, size_t rows);
/* That of a request or a span, as it first opens. `heading` may be NULL. */
void page_add_waterfall(struct page *page, const struct analysis *analysis,
                        const struct stall *stall, const char *heading);
/* What the marks mean; "" if none of the rows that are shown has one. */
const char *waterfall_legend(const struct waterfall *waterfall);
/* The row in few words. */
struct label waterfall_words(const struct analysis *analysis, const struct waterfall_row *row);

#endif
