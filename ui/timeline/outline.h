/* Every row that the timeline can have, with nothing folded: a tree, in the order of the screen.
 *
 *     ninja                   a process, drawn as its main thread
 *      cc1plus                a process of one thread. The shell that started it is left out.
 *      (lane)                 short processes, one after another
 *      ld                     a process
 *       worker        x3      a family: threads of one role, or whose names differ by a number
 *        worker ...
 *     hardly ran      x51     all the rest, shells included
 *      sh ...                                                                                   */
#ifndef WW_UI_TIMELINE_OUTLINE_H
#define WW_UI_TIMELINE_OUTLINE_H

#include "explain/why/playback.h"
#include "ui/timeline/ranking.h"

enum row_kind {
    ROW_THREAD,
    ROW_SPANS,
    ROW_FLAME,
    ROW_LANE,
    ROW_PROCESS,
    ROW_FAMILY,
    ROW_REST,
};

static inline bool row_is_group(enum row_kind kind)
{
    return kind == ROW_PROCESS || kind == ROW_FAMILY || kind == ROW_REST;
}

struct timeline_row {
    enum row_kind kind;
    thread_id thread; /* of a group or a lane, the one that matters most */
    union {
        uint32_t lane;  /* of spans */
        uint32_t depth; /* of a flame chart's row */
        uint32_t below; /* the rows of the outline that lie under a group or a main thread */
    };
    uint32_t first,
        count; /* among the members: all threads under it. A lane's are in order of time. */
    uint8_t indent;
    bool folded;
    bool matters;
    bool is_parent;    /* of other processes */
    bool follows_name; /* the row above it in the tree has said which program it is */
    uint64_t identity; /* of a group, from one arranging to the next */
};

struct thread_list {
    thread_id *items;
    size_t count, capacity;
};

struct outline {
    struct timeline_row *items;
    size_t count, capacity;
    bool has_lanes;
};

struct outline_rules {
    const struct thread_set *omitted;
    const struct map *apart; /* threads that may not share a lane */
    bool hides;              /* shells, and threads that hardly ran */
    bool shares_lanes;
};

void outline_make(struct outline *outline, struct thread_list *members,
                  const struct analysis *analysis, const struct ranking *ranking,
                  struct outline_rules rules);

#endif
