#include "analysis/words.h"
#include "ui/view.h"

#define PREVIEW_ROWS 6

static void draw_preview(const struct analysis *analysis, const struct stall *stall,
                         struct area area)
{
    struct why why;
    struct page page = view_page();
    why_explain(analysis, stall, &why);
    const struct table table = table_of_why(analysis, &why);
    page_add_text(&page, LINE_HEADING, 0, words_stall_sentence(analysis, stall).text);
    page_add_table(&page, &table, (size_t)area.height, 0);
    draw_page(area, &page);
    why_free(&why);
}

static void draw(struct scene *scene, struct area area)
{
    const struct table table = table_of_stalls(scene->analysis);
    const int bottom = area.top + area.height;
    if (table.count)
        area.height -= LESSER(PREVIEW_ROWS, area.height / 3);
    list_draw(scene, area, table, "");
    const struct scroll *scroll = &scene->scrolls[VIEW_STALLS];
    const int y = area.top + 2 + (int)(scroll_end(scroll) - scroll->top);
    if (table.count && y < bottom)
        draw_preview(scene->analysis, &scene->analysis->stalls.ranked.items[scroll->selected],
                     (struct area){y, bottom - y});
}

static void act(struct scene *scene, enum action action)
{
    list_act(scene, table_of_stalls(scene->analysis), action);
}

const struct view STALLS_VIEW = {"Stalls", draw, act, LIST_HINTS};
