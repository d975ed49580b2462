/* The list of the traces in a folder. Each has two lines, of which the second is its finding. */
#include "base/progress.h"
#include "present/wording/shorten.h"
#include "ui/prompt.h"
#include "ui/table_pane.h"
#include "ui/term.h"
#include "ui/viewer.h"

#define LINES_A_TRACE 2
#define FINDING_INDENT 3

static const enum action HINTS[] = {ACTION_DRILL, ACTION_DOWN, ACTION_SEARCH, ACTION_NONE};

struct browser {
    struct viewer_folder *folder;
    struct scroll scroll;
    struct search_prompt search;
};

static void draw_traces(struct browser *browser)
{
    struct scroll *scroll = &browser->scroll;
    const struct table *whole = &browser->folder->table;
    struct table_type type = *whole->type;
    struct table first_lines = *whole;
    struct page page = screen_page();
    type.column_count--;
    first_lines.type = &type;
    page_add_table(&page, first_lines, SIZE_MAX, 0);
    draw_line(1, page.lines.items, false);
    scroll_fit(scroll, whole->count, (LINES - 3) / LINES_A_TRACE);
    for (size_t number = scroll->top; number < scroll_end(scroll); number++) {
        const int y = 2 + LINES_A_TRACE * (int)(number - scroll->top);
        struct row row;
        table_row(whole, number, &row);
        draw_line(y, &page.lines.items[number + 1], number == scroll->selected);
        draw_text(y + 1, FINDING_INDENT, ROLE_FAINT,
                  shorten_sentence(row.cells[type.column_count].text, COLS - FINDING_INDENT).text);
    }
    page_free(&page);
}

static void draw(struct browser *browser)
{
    const struct viewer_folder *folder = browser->folder;
    erase();
    draw_fill(0, 0, ROLE_BAR);
    draw_text(0, 1, ROLE_BAR,
              label("whywait  %s in %s, newest first",
                    label_count(folder->table.count, "trace").text, folder->name)
                  .text);
    draw_traces(browser);
    if (browser->search.is_typing)
        prompt_draw(LINES - 1, "Search:", &browser->search.query);
    else
        keys_draw_hints(LINES - 1, HINTS, false);
    draw_message(folder->message.text);
    refresh();
}

static bool goes_on_until_key(const char *status)
{
    (void)status;
    return !term_has_key();
}

/* Those in sight come first. False if all are complete. */
static bool complete_a_row(const struct browser *browser)
{
    const struct viewer_folder *folder = browser->folder;
    bool has_worked = false;
    progress_listen(goes_on_until_key);
    for (size_t i = 0; i < folder->table.count && !has_worked; i++)
        has_worked =
            folder->complete(folder->context, (browser->scroll.top + i) % folder->table.count);
    progress_listen(NULL);
    progress_resume();
    return has_worked;
}

/* Returns ACTION_DRILL or ACTION_QUIT if the key ends the browsing. */
static enum action take_key(struct browser *browser, int key)
{
    const struct table_pane pane = {.table = browser->folder->table};
    const enum search_order order = prompt_search_key(&browser->search, key);
    const char *query = browser->search.query.text;
    browser->folder->message = (struct label){0};
    if (order == SEARCH_ORDER_NONE) {
        scroll_act(&browser->scroll, keys_action(key));
        return key == TERM_CLOSED || key == KEY_ESCAPE ? ACTION_QUIT : keys_action(key);
    }
    if (order != SEARCH_ORDER_WAIT &&
        !table_pane_find(&pane, &browser->scroll, query, order == SEARCH_ORDER_NEXT))
        browser->folder->message = label("Nothing here matches '%.250s'.", query);
    return ACTION_NONE;
}

bool viewer_browse(struct viewer_folder *folder, bool *is_chosen, struct error *error)
{
    if (!term_open(error))
        return false;
    theme_init();
    struct browser browser = {folder, .scroll.selected = folder->selected};
    enum action action = ACTION_NONE;
    while (action != ACTION_DRILL && action != ACTION_QUIT) {
        draw(&browser);
        const int key = term_key(!term_has_key() && complete_a_row(&browser) ? 0 : NANOS_MAX);
        if (key != TERM_NO_KEY && key != KEY_RESIZE)
            action = take_key(&browser, key);
    }
    term_close();
    folder->selected = browser.scroll.selected;
    *is_chosen = action == ACTION_DRILL;
    return true;
}
