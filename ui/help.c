#include "ui/view.h"
#include "ui/viewer.h"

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

static void fill(struct page *page, const struct scene *scene)
{
    (void)scene;
    viewer_add_keys(page);
    page_add_text(page, LINE_HEADING, 0, "Words");
    for (size_t i = 0; i < COUNT_OF(TERMS); i++)
        page_add_text(page, LINE_PLAIN, 2, TERMS[i]);
}

static const enum action HINTS[] = {ACTION_PAGE_DOWN, ACTION_BACK, ACTION_NONE};

const struct view HELP_VIEW = {"Help",     pager_draw,     pager_act,   pager_selected,
                               pager_find, .hints = HINTS, .fill = fill};
