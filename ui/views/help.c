#include "present/wording/plain.h"
#include "ui/navigation.h"

static const char *const TERMS[] = {
    "A request lasts from the arrival of its first byte until the last of its answer is sent. A "
    "slow one is among the worst 1%, or takes ten times the median.",
    "A cycle is a thread's time from one wait for work to the next.",
    "A stall is a slow request, span or cycle, or a long wait that one of those, or the whole run, "
    "had to wait for.",
    "The critical path is the chain of threads that decided when the program ended. Shortening "
    "anything else gains nothing.",
    "A waker marked inferred was not seen directly, and may be wrong.",
};

static void fill(struct page *page, const struct analysis *analysis, struct link about)
{
    (void)analysis, (void)about;
    keys_add_help(page);
    page_add_text(page, LINE_HEADING, 0, "Words");
    for (size_t i = 0; i < COUNT_OF(TERMS); i++)
        page_add_text(page, LINE_PLAIN, 2, TERMS[i]);
    page_add_text(page, LINE_HEADING, 0, "The terms of reports, JSON and SQL");
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        page_add_text(page, LINE_PLAIN, 2,
                      label("%-12s%s", LEVEL_NAMES[level], LEVEL_WORDS[level]).text);
    for (enum behaviour how = 0; how < BEHAVIOUR_COUNT; how++)
        page_add_text(
            page, LINE_PLAIN, 2,
            label("%-12sthe path's thread is %s", BEHAVIOUR_NAMES[how], BEHAVIOUR_WORDS[how]).text);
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
