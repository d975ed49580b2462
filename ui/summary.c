#include "analysis/warnings.h"
#include "ui/view.h"

static struct page make_page(const struct scene *scene)
{
    struct page page = view_page();
    struct warnings warnings;
    warnings_gather(scene->analysis, &warnings);
    for (size_t i = 0; i < warnings.count; i++)
        page_add_text(&page, LINE_WARNING, 0, label("Warning: %s.", warnings.items[i].text).text);
    page_add_summary(&page, scene->analysis);
    return page;
}

static void draw(struct scene *scene, struct area area)
{
    pager_draw(scene, area, make_page(scene));
}

static void act(struct scene *scene, enum action action)
{
    pager_act(scene, make_page(scene), action);
}

static const enum action HINTS[] = {ACTION_PAGE_DOWN,     ACTION_DRILL,       ACTION_NEXT_STALL,
                                    ACTION_FILTER_THREAD, ACTION_FILTER_LOCK, ACTION_NEXT_VIEW,
                                    ACTION_NONE};

const struct view SUMMARY_VIEW = {"Summary", draw, act, HINTS};
