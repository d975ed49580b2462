/* The timeline's rows: the outline, folded to fit the screen and as the user likes. */
#ifndef WW_UI_TIMELINE_ROWS_H
#define WW_UI_TIMELINE_ROWS_H

#include "present/wording/titles.h"
#include "ui/timeline/outline.h"

enum folding {
    FOLDING_TO_FIT,
    FOLDING_ALL,
    FOLDING_NONE,
};

struct rows {
    struct timeline_row *items;
    size_t count, capacity;
    struct outline outline;
    struct thread_list members;
    struct thread_set leading; /* the pinned threads, and then those of a stall */
    size_t pinned_threads, pinned_rows;
    struct map lanes; /* of spans, by thread, kind and depth */
    struct title_words title_words;
    int name_cells, tid_cells;
    size_t room;     /* the rows that fit on the screen */
    bool is_cramped; /* so some families show only their first threads */
    /* The user's choices. */
    enum row_order order;
    enum folding folding;
    bool only_leading;
    struct map choices; /* an enum folding, by a group's kind and identity */
    struct map flames;  /* the rows of a thread's flame chart */
    thread_id revealed; /* it has a row, even in a folded group */
};

/* The `pinned` and the `involved` threads come first and ungrouped, even if they are outside the
 * program. */
void rows_arrange(struct rows *rows, const struct analysis *analysis,
                  const struct thread_set *pinned, const struct thread_set *involved);
/* Makes the rows again from the same outline. */
void rows_fold(struct rows *rows, const struct analysis *analysis);
/* The thread's own row or its lane, or else the folded group that hides it, or else `count`. */
size_t rows_find(const struct rows *rows, thread_id thread);
/* Gives the thread a row, if it has neither one of its own nor a lane. */
void rows_reveal(struct rows *rows, const struct analysis *analysis, thread_id thread);
/* Folds or unfolds the group at or around a row. Returns the group's row. */
size_t rows_flip(struct rows *rows, const struct analysis *analysis, size_t row);
/* Unfolds everything, or folds all families, for the next arranging. */
void rows_flip_all(struct rows *rows);
/* The row's thread. In a lane it is the one that lives at `time`, or the nearest. */
thread_id rows_thread_at(const struct rows *rows, const struct trace *trace,
                         const struct timeline_row *row, nanos time);
/* The place among a lane's threads of the first that ends after `time`. */
uint32_t rows_seek_in_lane(const struct rows *rows, const struct trace *trace,
                           const struct timeline_row *lane, nanos time);
/* With its program's name, unless that `follows_name`. */
struct label rows_thread_name(const struct rows *rows, const struct analysis *analysis,
                              thread_id thread, bool follows_name, int cells);
struct label rows_name(const struct rows *rows, const struct analysis *analysis,
                       const struct timeline_row *row, int cells);
/* A tid, a pid or a count; "" for a row that has none. */
struct label rows_number(const struct trace *trace, const struct timeline_row *row);
void rows_free(struct rows *rows);

#endif
