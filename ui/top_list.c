#include "ui/top_list.h"

#include <limits.h>

#include "ui/prompt.h"
#include "ui/table_pane.h"
#include "ui/term.h"

/* A heading, and the titles of the columns. */
#define LIST_HEAD_ROWS 2
/* Of the rows, the processes keep at least one part in this many. */
#define PROCESSES_SHARE 3

/* `selected` is SIZE_MAX if the selection is in the other list. Returns the first row in sight. */
static size_t draw_list(struct area area, const char *heading, const struct table *table,
                        size_t selected, size_t first)
{
    draw_text(area.top, 1, ROLE_FAINT, heading);
    if (!table->count) {
        draw_text(area.top + 1, 1, ROLE_FAINT, table->type->when_empty);
        return 0;
    }
    struct scroll scroll = {selected == SIZE_MAX ? first : selected, first,
                            .y = area.top + LIST_HEAD_ROWS};
    scroll_fit(&scroll, table->count, area.height - LIST_HEAD_ROWS);
    const size_t hidden = table->count - scroll_end(&scroll);
    scroll.selected = selected;
    table_pane_draw_rows(&(struct table_pane){.table = *table}, &scroll);
    const struct label more = label(" %zu more", hidden);
    if (hidden)
        draw_text(area.top, COLS - 1 - (int)strlen(more.text), ROLE_FAINT, more.text);
    return scroll.top;
}

static void draw_lists(struct top_list *list, int end)
{
    const size_t services = list->services.count;
    const int rows = MAX(end - 2 - 2 * LIST_HEAD_ROWS, 2);
    const int process_rows = MIN((int)MIN(list->processes.count, INT_MAX), rows / PROCESSES_SHARE);
    const int height = LIST_HEAD_ROWS + (int)MIN(services, (size_t)(rows - process_rows));
    const bool is_service = list->selected < services;
    list->first_service =
        draw_list((struct area){1, height}, list->services_heading.text, &list->services,
                  is_service ? list->selected : SIZE_MAX, list->first_service);
    const struct area rest = {height + 2, end - height - 2};
    if (rest.height <= LIST_HEAD_ROWS)
        return;
    if (list->is_measuring)
        draw_text(rest.top, 1, ROLE_FAINT, "Measuring...");
    else
        list->first_process =
            draw_list(rest, "Processes: what their threads wait for in a second", &list->processes,
                      is_service ? SIZE_MAX : list->selected - services, list->first_process);
}

static enum top_wish type_search(struct top_list *list, int key)
{
    if (key == KEY_ESCAPE)
        list->search = (struct label){0};
    else if (keys_action(key) != ACTION_DRILL && !prompt_key(&list->search, key))
        return TOP_NOTHING;
    list->is_typing = key != KEY_ESCAPE && keys_action(key) != ACTION_DRILL;
    list->selected = 0;
    return TOP_REDRAW;
}

enum top_wish top_list_show(struct top_list *list, nanos patience)
{
    const struct top_hint hints[] = {{"Enter", "watch it and what it calls"},
                                     {"j k", "choose"},
                                     {"/", "search"},
                                     {"q", "quit"},
                                     {*list->search.text ? "Esc" : NULL, "show all"},
                                     {0}};
    const struct label title =
        *list->search.text
            ? label("those that match \"%s\"", list->search.text)
            : label("%s%s", *list->source.text ? "counting with " : "", list->source.text);
    const int end = top_draw_frame(title.text, list->notice.text, hints);
    struct scroll both = {.selected = list->selected};
    scroll_fit(&both, list->services.count + list->processes.count, end / 2);
    list->selected = both.selected;
    draw_lists(list, end);
    if (list->is_typing)
        prompt_draw(LINES - 1, "search:", &list->search);
    refresh();

    const int key = term_key(patience);
    if (key != TERM_CLOSED && (list->is_typing || key == KEY_ESCAPE))
        return type_search(list, key);
    const enum action action = keys_action(key);
    scroll_act(&both, action);
    list->selected = both.selected;
    list->is_typing = action == ACTION_SEARCH;
    if (top_is_quit(key))
        return TOP_QUIT;
    return action == ACTION_DRILL && both.count ? TOP_WATCH : TOP_NOTHING;
}
