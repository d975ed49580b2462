/* Pages: tables and sentences set out as lines for people, in a report or in the viewer. */
#ifndef WW_PRESENT_PAGES_PAGE_H
#define WW_PRESENT_PAGES_PAGE_H

#include "present/tables/tables.h"

#define PAGE_INDENT 2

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
    struct colour_runs runs;
};

struct page {
    int width;
    VEC(struct line) lines;
    bool roomy;         /* it has a whole screen, and not just a pane */
    bool hurried;       /* what is slow to make may be put off */
    bool provisional;   /* something was */
    struct link chosen; /* among the links of a line that has several */
};

/* Adds spaces to a line that is being made, until it is that wide. */
void page_pad_line(struct buffer *line, int cells);
/* Takes the text. */
struct line *page_add_line(struct page *page, enum line_style style, struct buffer *text);
/* Wrapped to the page's width. */
void page_add_text(struct page *page, enum line_style style, int indent, const char *text);
/* The same, with its first line leading somewhere. */
void page_add_link(struct page *page, enum line_style style, int indent, const char *text,
                   struct link link);
void page_add_blank(struct page *page);
/* After a blank line, unless the page is empty. */
void page_add_heading(struct page *page, const char *text);
/* Its first `rows` rows, and how many more there are. With SIZE_MAX it is all there, and a sentence
 * that ends a row is wrapped and not cut. These two free the table. */
void page_add_table(struct page *page, struct table table, size_t rows, int indent);
void page_add_section(struct page *page, const char *heading, struct table table, size_t rows);
/* If the page is hurried, adds the note in place of something slow, and returns true. */
bool page_puts_off(struct page *page, const char *note);
void page_free(struct page *page);

/* In summary.c. The summary is the answer, which is meant for a first screen, and its evidence. */
void page_add_summary(struct page *page, const struct analysis *analysis);
void page_add_answer(struct page *page, const struct analysis *analysis);
void page_add_evidence(struct page *page, const struct analysis *analysis);

enum request_measure {
    REQUESTS_IN_ALL,
    REQUESTS_A_SECOND,
};

/* A line for each of the busiest services, or for the `only` one if that is not 0. */
void page_add_services(struct page *page, const struct analysis *analysis, endpoint_id only,
                       size_t rows, enum request_measure measure);

/* In details.c. */
void page_add_why(struct page *page, const struct analysis *analysis, const struct why *why);
/* All about what the link leads to. */
void page_add_details(struct page *page, const struct analysis *analysis, struct link about);

#endif
