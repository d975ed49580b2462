/* The list of bookmarks. */
#include "ui/marks.h"

static struct table_pane pane_of(const struct view *view)
{
    return (struct table_pane){view->analysis,
                               .table = bookmarks_table(view->analysis, &view->nav->bookmarks)};
}

/* NULL if there are none. */
static const struct bookmark *selected_bookmark(const struct view *view)
{
    const struct bookmarks *bookmarks = &view->nav->bookmarks;
    return bookmarks->count ? &bookmarks->items[view->scroll.selected] : NULL;
}

static void update(struct view *view)
{
    scroll_fit(&view->scroll, view->nav->bookmarks.count, (int)view->scroll.height);
}

static void draw(struct view *view, struct area area)
{
    const struct table_pane pane = pane_of(view);
    const struct bookmark *bookmark = selected_bookmark(view);
    draw_rule(area.top, "Bookmarks");
    if (!bookmark) {
        draw_paragraph(area_below(area, area.top + 1), LINE_NOTE, pane.table.type->when_empty);
        return;
    }
    scroll_fit(&view->scroll, pane.table.count, area.height - 2 - MIN(area.height / 3, 4));
    view->scroll.y = area.top + 2;
    table_pane_draw_rows(&pane, &view->scroll);
    const int y = view->scroll.y + (int)(scroll_end(&view->scroll) - view->scroll.top);
    draw_rule(y, label("%zu of %zu", view->scroll.selected + 1, pane.table.count).text);
    draw_paragraph(area_below(area, y + 1), LINE_PLAIN, bookmark->note.text);
}

static struct link selected(struct view *view)
{
    const struct bookmark *bookmark = selected_bookmark(view);
    if (!bookmark)
        return EVERYTHING;
    const thread_id thread = bookmark_thread(bookmark, view->analysis->trace);
    return (struct link){bookmark->time, bookmark->time + 1, thread ? TO_MOMENT : TO_NOTHING,
                         .thread = thread};
}

static bool act(struct view *view, enum action action)
{
    if (action == ACTION_BOOKMARKS)
        navigation_back(view->nav);
    else if (action == ACTION_DRILL && selected_bookmark(view))
        marks_show_bookmark(view->nav, selected_bookmark(view));
    else
        return scroll_act(&view->scroll, action);
    return true;
}

static bool find(struct view *view, bool forward)
{
    const struct table_pane pane = pane_of(view);
    return table_pane_find(&pane, &view->scroll, view->query->text, forward);
}

static bool explain(struct view *view, struct page *page)
{
    page_add_table(page, pane_of(view).table, SIZE_MAX, 0);
    return true;
}

const struct view_type BOOKMARKS_VIEW = {
    .name = "Bookmarks",
    .hints = HINTS(ACTION_DRILL, ACTION_BOOKMARK, ACTION_REMOVE_BOOKMARK, ACTION_BACK, ACTION_COPY),
    .update = update,
    .draw = draw,
    .act = act,
    .selected = selected,
    .find = find,
    .explain = explain,
};
