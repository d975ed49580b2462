/* The list of the traces in a folder. */

#include "ui/draw.h"
#include "ui/scroll.h"
#include "ui/term.h"
#include "ui/viewer.h"

static const enum action HINTS[] = {ACTION_DRILL, ACTION_DOWN, ACTION_NONE};

static void draw(struct scroll *scroll, const char *folder, const struct table *table)
{
    struct page page = screen_page();
    page_add_table(&page, *table, SIZE_MAX, 0);
    erase();
    draw_fill(0, 0, ROLE_BAR);
    draw_text(
        0, 1, ROLE_BAR,
        label("whywait  %s in %s, newest first", label_count(table->count, "trace").text, folder)
            .text);
    draw_line(1, page.lines.items, false);
    scroll_fit(scroll, table->count, LINES - 3);
    for (size_t row = scroll->top; row < scroll_end(scroll); row++)
        draw_line(2 + (int)(row - scroll->top), &page.lines.items[row + 1],
                  row == scroll->selected);
    keys_draw_hints(LINES - 1, HINTS, false);
    refresh();
    page_free(&page);
}

bool viewer_browse(const char *folder, const struct table *table, size_t *chosen,
                   struct error *error)
{
    if (!term_open(error))
        return false;
    theme_init();
    struct scroll scroll = {0};
    enum action action = ACTION_NONE;
    while (action != ACTION_DRILL && action != ACTION_QUIT) {
        scroll_act(&scroll, action);
        draw(&scroll, folder, table);
        const int key = term_key(NANOS_MAX);
        action = key == TERM_CLOSED || key == KEY_ESCAPE ? ACTION_QUIT : keys_action(key);
    }
    term_close();
    *chosen = action == ACTION_DRILL ? scroll.selected : table->count;
    return true;
}
