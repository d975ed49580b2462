/* Pages: tables and sentences set out as lines for people, in a report or in the viewer. */
#ifndef WW_ANALYSIS_PAGE_H
#define WW_ANALYSIS_PAGE_H

#include "analysis/tables.h"

enum line_style {
    LINE_PLAIN,
    LINE_HEADING,
    LINE_TITLES,
    LINE_NOTE,
    LINE_WARNING,
};

struct line {
    char *text;
    enum line_style style;
    struct link link;
};

struct page {
    int width;
    VEC(struct line) lines;
};

/* Wrapped to the page's width. */
void page_add_text(struct page *page, enum line_style style, int indent, const char *text);
/* Its first `rows` rows, and how many more there are. */
void page_add_table(struct page *page, const struct table *table, size_t rows, int indent);
void page_add_summary(struct page *page, const struct analysis *analysis);
void page_add_why(struct page *page, const struct analysis *analysis, const struct why *why);
void page_free(struct page *page);

#endif
