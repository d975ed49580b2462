/* Every view, by the name of its `struct view_type` without "_VIEW". Those that have a tab come
 * first, in the order of their digits. */
#ifndef WW_UI_VIEW_LIST_H
#define WW_UI_VIEW_LIST_H

#define EACH_VIEW(ROW)                                                                             \
    ROW(SUMMARY)                                                                                   \
    ROW(TIMELINE)                                                                                  \
    ROW(THREADS)                                                                                   \
    ROW(OBJECTS)                                                                                   \
    ROW(STALLS)                                                                                    \
    ROW(PATH)                                                                                      \
    ROW(CPUS)                                                                                      \
    ROW(STACKS)                                                                                    \
    ROW(REQUESTS)                                                                                  \
    ROW(TRANSITIONS)                                                                               \
    ROW(DETAILS)                                                                                   \
    ROW(WATERFALL)                                                                                 \
    ROW(BOOKMARKS)                                                                                 \
    ROW(SOURCE)                                                                                    \
    ROW(HELP)

#define VIEW_ID(name) VIEW_##name,
enum view_id {
    EACH_VIEW(VIEW_ID) VIEW_COUNT,
    VIEW_TABS = VIEW_TRANSITIONS, /* how many have a tab */
};

#define VIEW_DECLARATION(name) extern const struct view_type name##_VIEW;
EACH_VIEW(VIEW_DECLARATION)

#endif
