#include "ui/table_pane.h"

#include <string.h>

#include "base/text.h"

/* Columns are sized by the first rows, so that they hold still while scrolling. */
#define ROWS_MEASURED 200
/* A table may have millions, and showing it must not wait for a search of them all. */
#define ROWS_COMPARED_MAX 20000

const enum action TABLE_PANE_HINTS[] = {ACTION_DRILL,      ACTION_BACK,          ACTION_INSPECT,
                                        ACTION_WHAT_IF,    ACTION_SORT,          ACTION_SEARCH,
                                        ACTION_NEXT_STALL, ACTION_FILTER_THREAD, ACTION_FILTER_LOCK,
                                        ACTION_SOURCE,     ACTION_NONE};

void table_pane_load(struct table_pane *pane, const struct analysis *analysis,
                     const struct topic *topic, struct link about, struct scroll *scroll)
{
    if (!pane->topic)
        *pane = (struct table_pane){analysis, topic, .table = topic->make(analysis, about)};
    scroll_fit(scroll, pane->table.count, (int)scroll->height);
}

void table_pane_forget(struct table_pane *pane)
{
    table_free(&pane->table);
    free(pane->order);
    pager_forget(&pane->preview);
    *pane = (struct table_pane){0};
}

static void row_at(const struct table_pane *pane, size_t number, struct row *row)
{
    table_row(&pane->table,
              pane->order      ? pane->order[number]
              : pane->reversed ? pane->table.count - 1 - number
                               : number,
              row);
}

struct link table_pane_selected(const struct table_pane *pane, const struct scroll *scroll)
{
    struct row row = {.link = EVERYTHING};
    if (pane->table.count)
        row_at(pane, scroll->selected, &row);
    return row.link;
}

static int likeness(struct link row, struct link wanted)
{
    const bool same_time = wanted.to && row.from == wanted.from && row.to == wanted.to;
    const bool same_object = wanted.object && row.object == wanted.object;
    const bool same_thread = wanted.thread && row.thread == wanted.thread;
    return 4 * same_time + 2 * same_object + same_thread;
}

void table_pane_select(const struct table_pane *pane, struct scroll *scroll, struct link link)
{
    int best = likeness(table_pane_selected(pane, scroll), link);
    for (size_t number = 0; number < MIN(pane->table.count, ROWS_COMPARED_MAX); number++) {
        struct row row;
        row_at(pane, number, &row);
        if (likeness(row.link, link) > best) {
            best = likeness(row.link, link);
            scroll->selected = number;
        }
    }
}

void table_pane_draw_rows(const struct table_pane *pane, const struct scroll *scroll)
{
    struct table_layout layout = {.favourite = pane->column};
    struct buffer text = {0};
    table_lay_out(&pane->table, ROWS_MEASURED, COLS - 2, &layout);
    table_format(&pane->table, &layout, NULL, &text);
    draw_text(scroll->y - 1, 1, ROLE_STRONG, buffer_text(&text));
    for (size_t number = scroll->top; number < scroll_end(scroll); number++) {
        struct row row;
        row_at(pane, number, &row);
        text.count = 0;
        const struct colour_runs runs = table_format(&pane->table, &layout, &row, &text);
        draw_line(scroll->y + (int)(number - scroll->top),
                  &(struct line){.text = text.items, .runs = runs}, number == scroll->selected);
    }
    VEC_FREE(&text);
}

/* It does not end on the heading or the titles of something that there is no room for. */
static void draw_start_of(struct area area, const struct page *page)
{
    while (area.height > 1 && (size_t)area.height < page->lines.count &&
           (page->lines.items[area.height - 1].style == LINE_HEADING ||
            page->lines.items[area.height - 1].style == LINE_TITLES))
        area.height--;
    draw_page(area, page);
}

static void draw_preview(struct table_pane *pane, struct link link, struct area area)
{
    const bool quick = pane->analysis->trace->counters[COUNTER_EVENTS] <= TABLE_PANE_QUICK_EVENTS;
    if (area.height > 8 || !link.target || !quick)
        area = area_below(area, draw_paragraph(area, LINE_NOTE, pane->topic->note));
    if (link.target && quick)
        draw_start_of(area, pager_load(&pane->preview, pane->analysis, page_add_details, link));
    else if (link.target)
        draw_paragraph(area, LINE_NOTE, "Press i for details.");
}

void table_pane_draw(struct table_pane *pane, struct scroll *scroll, struct area area)
{
    const struct table *table = &pane->table;
    scroll_fit(scroll, table->count, area.height - 2 - MIN(area.height * 2 / 5, 14));
    scroll->y = area.top + 1;
    if (table->count == 0) {
        draw_paragraph(area, LINE_NOTE, table->type->when_empty);
        return;
    }
    table_pane_draw_rows(pane, scroll);
    const int y = scroll->y + (int)(scroll_end(scroll) - scroll->top);
    const struct label order = pane->column
                                   ? label(", by %s", table->type->columns[pane->column - 1].title)
                                   : (struct label){0};
    const struct label more = table->omitted
                                  ? label(" (%lld more are left out)", (long long)table->omitted)
                                  : (struct label){0};
    draw_rule(y, label("%zu of %zu%s%s%s", scroll->selected + 1, table->count, more.text,
                       order.text, pane->reversed ? ", reversed" : "")
                     .text);
    draw_preview(pane, table_pane_selected(pane, scroll), area_below(area, y + 1));
}

static bool can_sort_by(const struct column *column)
{
    return column->title && !cell_is_bar(column->type);
}

bool table_pane_act(struct table_pane *pane, struct scroll *scroll, enum action action)
{
    const struct table_type *type = pane->table.type;
    if (action != ACTION_SORT && action != ACTION_REVERSE)
        return scroll_act(scroll, action);
    scroll->selected = 0;
    pane->reversed = action == ACTION_REVERSE && !pane->reversed;
    if (action == ACTION_SORT)
        do
            pane->column = (pane->column + 1) % (type->column_count + 1);
        while (pane->column && !can_sort_by(&type->columns[pane->column - 1]));
    free(pane->order);
    pane->order = pane->column ? table_order(&pane->table, pane->column - 1, pane->reversed) : NULL;
    return true;
}

struct search {
    const struct table_pane *pane;
    const char *query;
    bool wants_whole_cell;
};

static bool cell_matches(const struct search *search, const struct cell *cell)
{
    if (!cell->text)
        return strcmp(label("%lld", (long long)cell->number).text, search->query) == 0;
    return search->wants_whole_cell ? strcasecmp(cell->text, search->query) == 0
                                    : strcasestr(cell->text, search->query) != NULL;
}

static bool row_matches(void *context, size_t number)
{
    const struct search *search = context;
    const struct table_type *type = search->pane->table.type;
    struct row row;
    row_at(search->pane, number, &row);
    for (size_t i = 0; i < type->column_count; i++)
        if (type->columns[i].title && !row.cells[i].absent && cell_matches(search, &row.cells[i]))
            return true;
    return false;
}

bool table_pane_find(const struct table_pane *pane, struct scroll *scroll, const char *query,
                     bool forward)
{
    /* A row that has the very name comes first, and then the search goes on through all. */
    const bool is_new = scroll->last_query != map_hash(query, strlen(query));
    scroll->last_query = map_hash(query, strlen(query));
    return (is_new &&
            scroll_find(scroll, forward, row_matches, &(struct search){pane, query, true})) ||
           scroll_find(scroll, forward, row_matches, &(struct search){pane, query, false});
}
