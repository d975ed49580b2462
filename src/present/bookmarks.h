/* A user's bookmarks in a trace. Viewing never changes a trace, and its folder may be read-only, so
 * they are kept in the user's state folder. A trace is known there by what it holds, and so keeps
 * its bookmarks when it is moved, imported or given names. */
#ifndef WW_PRESENT_BOOKMARKS_H
#define WW_PRESENT_BOOKMARKS_H

#include "present/tables/table.h"

struct bookmark {
    nanos time;
    nanos from, length; /* that was on the screen */
    int32_t tid;        /* or 0 */
    struct label note;
};

/* In order of time, and one at most for each time. A zeroed list is empty. */
struct bookmarks {
    struct bookmark *items;
    size_t count, capacity;
};

/* Replaces the list with what is saved, which may be nothing. */
bool bookmarks_load(struct bookmarks *bookmarks, const struct trace *trace, struct error *error);
/* These two load first, since another viewer may have the same trace open. If they cannot save, the
 * list still has the change. */
bool bookmarks_set(struct bookmarks *bookmarks, const struct trace *trace,
                   const struct bookmark *bookmark, struct error *error);
bool bookmarks_remove(struct bookmarks *bookmarks, const struct trace *trace, nanos time,
                      struct error *error);
/* NULL if there is none at that time. */
const struct bookmark *bookmarks_at(const struct bookmarks *bookmarks, nanos time);
/* The thread that had its tid then; or 0. */
thread_id bookmark_thread(const struct bookmark *bookmark, const struct trace *trace);
/* It borrows the list. */
struct table bookmarks_table(const struct analysis *analysis, const struct bookmarks *bookmarks);

#endif
