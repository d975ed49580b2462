#include "explain/derive/derive.h"
#include "present/wording/warnings.h"
#include "ui/navigation.h"

static void update(struct view *view)
{
    if (!view_is_slow(view))
        analysis_complete(view->analysis);
}

static void fill(struct page *page, const struct analysis *analysis, struct link about)
{
    (void)about;
    struct warnings warnings;
    page_add_answer(page, analysis);
    warnings_gather(analysis, &warnings);
    if (warnings.count)
        page_add_blank(page);
    VEC_EACH (warning, &warnings) {
        struct buffer line = {0};
        buffer_printf(&line, "Warning: %s.", warning->text);
        page_add_text(page, LINE_PLAIN, 0, buffer_text(&line));
        VEC_FREE(&line);
    }
    warnings_free(&warnings);
    page_add_evidence(page, analysis);
}

static void finish(struct view *view)
{
    analysis_complete(view->analysis);
    pager_finish(&view->pager, view->analysis, fill);
}

const struct view_type SUMMARY_VIEW = {
    .name = "Summary",
    .hints = HINTS(ACTION_NEXT_STALL, ACTION_DRILL, ACTION_PAGE_DOWN, ACTION_NEXT_VIEW,
                   ACTION_FILTER_THREAD, ACTION_FILTER_LOCK),
    .update = update,
    .is_provisional = view_page_is_provisional,
    .finish = finish,
    .fill = fill,
};
