#include "ui/navigation.h"

static const char *const TERMS[] = {
    "A stall is a wait for a lock or a CPU of 1 ms or more, or a wait or busy spell ten times as "
    "long as is usual for its thread.",
    "The critical path is the chain of threads that decided when the program ended. Shortening "
    "anything else gains nothing.",
    "On it, a thread cruises if nobody waits for it yet, has impact if the next thread does, and "
    "is blocking if it waits for something outside the program. Overhead is waking up.",
    "Concurrency counts the threads that run or could: none is idle, one is serial, and more is "
    "under, full or over the number of CPUs.",
    "A waker marked inferred was not seen directly, and may be wrong.",
};

static void fill(struct page *page, const struct analysis *analysis, struct link about)
{
    (void)analysis, (void)about;
    keys_add_help(page);
    page_add_text(page, LINE_HEADING, 0, "Words");
    for (size_t i = 0; i < COUNT_OF(TERMS); i++)
        page_add_text(page, LINE_PLAIN, 2, TERMS[i]);
}

static bool act(struct view *view, enum action action)
{
    const bool leaves = action == ACTION_HELP || action == ACTION_QUIT;
    if (leaves)
        navigation_back(view->nav);
    return leaves;
}

const struct view_type HELP_VIEW = {
    .name = "Help",
    .hints = HINTS(ACTION_PAGE_DOWN, ACTION_BACK),
    .fill = fill,
    .act = act,
};
