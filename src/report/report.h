/* Results as text, JSON or TSV. Whether the stream took them is the caller's to check. */
#ifndef WW_REPORT_REPORT_H
#define WW_REPORT_REPORT_H

#include <stdio.h>

#include "present/pages/compare.h"
#include "present/wording/doubts.h"

void report_text(FILE *out, const struct page *page);
void report_tsv(FILE *out, const struct table *table);

/* The answer and its main evidence, short enough for a ticket. `file` is what to call the trace. */
void report_markdown(FILE *out, const struct analysis *analysis, const char *file);
/* Its first `rows` rows. Frees the table. */
void report_markdown_table(FILE *out, struct table table, size_t rows);

void report_json_summary(FILE *out, const struct analysis *analysis);
/* Frees the table. */
void report_json_view(FILE *out, const char *view, struct table table);
/* With no `why`, the same keys with nothing in them. */
void report_json_why(FILE *out, const struct analysis *analysis, const struct why *why);
void report_json_whatif(FILE *out, const struct prediction *prediction, struct table curve);
void report_json_diff(FILE *out, const struct comparison *comparison);
/* These two free the table. The second takes a table of stacks. */
void report_json_rows(FILE *out, struct table table);
void report_folded(FILE *out, struct table table);
void report_events(FILE *out, const struct analysis *analysis);
void report_chrome(FILE *out, const struct analysis *analysis);

#endif
