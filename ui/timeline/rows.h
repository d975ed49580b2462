/* The timeline's rows: threads by process and family, in some order, folded or not. */
#ifndef WW_UI_TIMELINE_ROWS_H
#define WW_UI_TIMELINE_ROWS_H

#include "explain/why/playback.h"
#include "present/wording/titles.h"

enum row_kind {
    ROW_THREAD,
    ROW_SPANS,
    ROW_PROCESS,
    ROW_FAMILY,
};

static inline bool row_is_group(enum row_kind kind)
{
    return kind == ROW_PROCESS || kind == ROW_FAMILY;
}

enum row_order {
    ORDER_CREATED,
    ORDER_PATH,
    ORDER_RUNNING,
    ORDER_WAITING,
    ORDER_NAME,
    ORDER_COUNT,
};

struct timeline_row {
    enum row_kind kind;
    thread_id thread; /* of a group, its first */
    uint32_t lane;
    uint32_t first, count; /* a group's, among `members` */
    uint8_t indent;
    bool folded;
};

struct rows {
    struct timeline_row *items;
    size_t count, capacity;
    VEC(thread_id) members;
    struct map lanes; /* by thread, kind and depth */
    struct title_words title_words;
    int name_cells, tid_cells;
    /* The user's choices. */
    enum row_order order;
    bool all_flipped;
    bool only_pinned;
    struct map flipped;
};

extern const char *const ROW_ORDER_NAMES[ORDER_COUNT];

/* The `pinned` threads come first and ungrouped, even if they are outside the program. */
void rows_arrange(struct rows *rows, const struct analysis *analysis,
                  const struct thread_set *pinned);
/* The thread's own row, or else the folded group that hides it, or else `count`. */
size_t rows_find(const struct rows *rows, thread_id thread);
/* Gives the thread a row of its own, by unfolding or else by adding one. */
void rows_reveal(struct rows *rows, const struct analysis *analysis,
                 const struct thread_set *pinned, thread_id thread);
/* Folds or unfolds the group at or around a row, for the next arranging. Returns the group's row.
 */
size_t rows_flip(struct rows *rows, const struct analysis *analysis, size_t row);
struct label rows_name(const struct rows *rows, const struct analysis *analysis,
                       const struct timeline_row *row, int cells);
/* Whether a search for `query` finds the thread. */
bool rows_thread_matches(const struct trace *trace, thread_id thread, const char *query);
void rows_free(struct rows *rows);

#endif
