#include "ui/view.h"

/* Columns are sized by the first rows, so that they hold still while scrolling. */
#define ROWS_MEASURED 200

const enum action LIST_HINTS[] = {ACTION_DRILL,         ACTION_BACK,        ACTION_NEXT_STALL,
                                  ACTION_FILTER_THREAD, ACTION_FILTER_LOCK, ACTION_NEXT_VIEW,
                                  ACTION_DOWN,          ACTION_NONE};

static void draw_rows(const struct scroll *scroll, int y, const struct table *table)
{
    struct table_layout layout;
    table_lay_out(table, ROWS_MEASURED, COLS - 2, &layout);
    struct buffer text = {0};
    table_format(table, &layout, NULL, &text);
    draw_text(y++, 1, ROLE_STRONG, buffer_text(&text));
    for (size_t number = scroll->top; number < scroll_end(scroll); number++) {
        struct row row;
        table_row(table, number, &row);
        text.count = 0;
        table_format(table, &layout, &row, &text);
        draw_line(y++, &(struct line){.text = text.items}, number == scroll->selected);
    }
    VEC_FREE(&text);
}

void list_draw(struct scene *scene, struct area area, struct table table, const char *note)
{
    struct scroll *scroll = &scene->scrolls[scene->place.view];
    struct page notes = view_page();
    page_add_text(&notes, LINE_NOTE, 0, table.count ? note : table.type->when_empty);
    const int note_rows = LESSER((int)notes.lines.count, area.height / 3);
    scroll_fit(scroll, table.count, area.height - 2 - note_rows);
    if (table.count == 0) {
        draw_page(area, &notes);
        return;
    }
    draw_rows(scroll, area.top, &table);
    const int y = area.top + 1 + (int)(scroll_end(scroll) - scroll->top);
    draw_rule(y, label("%zu of %zu", scroll->selected + 1, table.count).text);
    draw_page((struct area){y + 1, note_rows}, &notes);
}

void list_act(struct scene *scene, struct table table, enum action action)
{
    struct scroll *scroll = &scene->scrolls[scene->place.view];
    scroll_fit(scroll, table.count, (int)scroll->height);
    if (scroll_act(scroll, action) || action != ACTION_DRILL || table.count == 0)
        return;
    struct row row;
    table_row(&table, scroll->selected, &row);
    scene_follow(scene, row.link);
}

static bool leads_somewhere(const struct line *line)
{
    return line->link.thread || line->link.object;
}

/* Stays put if no line in that direction, within the screen, leads anywhere. */
static bool select_link(struct scroll *scroll, const struct page *page, size_t from, bool down)
{
    for (size_t at = from; at >= scroll->top && at < scroll_end(scroll);
         at += down ? 1 : SIZE_MAX) {
        if (leads_somewhere(&page->lines.items[at])) {
            scroll->selected = at;
            return true;
        }
    }
    return false;
}

static void fit_pager(struct scroll *scroll, const struct page *page, int height)
{
    scroll_fit(scroll, page->lines.count, height);
    if (!select_link(scroll, page, scroll->selected, true))
        select_link(scroll, page, scroll->selected, false);
}

void pager_draw(struct scene *scene, struct area area, struct page page)
{
    struct scroll *scroll = &scene->scrolls[scene->place.view];
    fit_pager(scroll, &page, area.height);
    for (size_t at = scroll->top; at < scroll_end(scroll); at++) {
        const struct line *line = &page.lines.items[at];
        draw_line(area.top + (int)(at - scroll->top), line,
                  at == scroll->selected && leads_somewhere(line));
    }
    page_free(&page);
}

void pager_act(struct scene *scene, struct page page, enum action action)
{
    struct scroll *scroll = &scene->scrolls[scene->place.view];
    fit_pager(scroll, &page, (int)scroll->height);
    const bool down = action == ACTION_DOWN;
    if (action == ACTION_DRILL && page.lines.count) {
        scene_follow(scene, page.lines.items[scroll->selected].link);
    } else if (!down && action != ACTION_UP) {
        scroll_act(scroll, action);
    } else if (!select_link(scroll, &page, scroll->selected + (down ? 1 : SIZE_MAX), down)) {
        scroll->selected = down ? scroll_end(scroll) - 1 : scroll->top;
        scroll_act(scroll, action);
    }
    page_free(&page);
}
