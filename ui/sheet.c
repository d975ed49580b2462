#include <string.h>

#include "base/text.h"
#include "ui/view.h"

/* Columns are sized by the first rows, so that they hold still while scrolling. */
#define ROWS_MEASURED 200
/* In a larger trace, details that read whole tracks wait until they are asked for. */
#define PREVIEW_EVENTS_MAX 300000

const enum action SHEET_HINTS[] = {ACTION_DRILL,      ACTION_BACK,          ACTION_INSPECT,
                                   ACTION_WHAT_IF,    ACTION_SORT,          ACTION_SEARCH,
                                   ACTION_NEXT_STALL, ACTION_FILTER_THREAD, ACTION_FILTER_LOCK,
                                   ACTION_SOURCE,     ACTION_NONE};

static struct sheet *sheet_of(struct scene *scene)
{
    struct sheet *sheet = &scene->sheet;
    const struct topic *topic = view_topic(scene);
    const struct link about = scene->place.view >= VIEW_TABS ? scene->place.about : EVERYTHING;
    struct scroll *scroll = scene_scroll(scene);
    if (sheet->topic != topic || !link_equals(sheet->about, about)) {
        table_free(&sheet->table);
        free(sheet->order);
        *sheet = (struct sheet){topic, about, .table = topic->make(scene->analysis, about)};
    }
    if (sheet->column != scroll->column || sheet->reversed != scroll->reversed) {
        free(sheet->order);
        sheet->column = scroll->column;
        sheet->reversed = scroll->reversed;
        sheet->order =
            sheet->column ? table_order(&sheet->table, sheet->column - 1, sheet->reversed) : NULL;
    }
    scroll_fit(scroll, sheet->table.count, (int)scroll->height);
    return sheet;
}

static void row_at(const struct sheet *sheet, size_t number, struct row *row)
{
    table_row(&sheet->table,
              sheet->order      ? sheet->order[number]
              : sheet->reversed ? sheet->table.count - 1 - number
                                : number,
              row);
}

struct link sheet_selected(struct scene *scene)
{
    const struct sheet *sheet = sheet_of(scene);
    struct row row = {.link = EVERYTHING};
    if (sheet->table.count)
        row_at(sheet, scene_scroll(scene)->selected, &row);
    return row.link;
}

static void draw_rows(const struct sheet *sheet, const struct scroll *scroll)
{
    struct table_layout layout = {.favourite = sheet->column};
    struct buffer text = {0};
    table_lay_out(&sheet->table, ROWS_MEASURED, COLS - 2, &layout);
    table_format(&sheet->table, &layout, NULL, &text);
    draw_text(scroll->y - 1, 1, ROLE_STRONG, buffer_text(&text));
    for (size_t number = scroll->top; number < scroll_end(scroll); number++) {
        struct row row;
        row_at(sheet, number, &row);
        text.count = 0;
        const struct tints tints = table_format(&sheet->table, &layout, &row, &text);
        draw_line(scroll->y + (int)(number - scroll->top),
                  &(struct line){.text = text.items, .tints = tints}, number == scroll->selected);
    }
    VEC_FREE(&text);
}

static void draw_preview(struct scene *scene, struct area area)
{
    const struct link link = sheet_selected(scene);
    const bool quick = scene->analysis->trace->counters[COUNTER_EVENTS] <= PREVIEW_EVENTS_MAX;
    struct page note = view_page();
    if (area.height > 8 || !link.target || !quick)
        page_add_text(&note, LINE_NOTE, 0, scene->sheet.topic->note);
    if (link.target && !quick)
        page_add_text(&note, LINE_NOTE, 0, "Press i for details.");
    const int y = draw_page(area, &note);
    page_free(&note);
    if (link.target && quick)
        draw_page((struct area){y, area.top + area.height - y},
                  pager_page(scene, link, pager_fill_details));
}

void sheet_draw(struct scene *scene, struct area area)
{
    const struct sheet *sheet = sheet_of(scene);
    const struct table *table = &sheet->table;
    struct scroll *scroll = scene_scroll(scene);
    scroll_fit(scroll, table->count, area.height - 2 - MIN(area.height * 2 / 5, 14));
    scroll->y = area.top + 1;
    if (table->count == 0) {
        struct page note = view_page();
        page_add_text(&note, LINE_NOTE, 0, table->type->when_empty);
        draw_page(area, &note);
        page_free(&note);
        return;
    }
    draw_rows(sheet, scroll);
    const int y = scroll->y + (int)(scroll_end(scroll) - scroll->top);
    const struct label order = sheet->column
                                   ? label(", by %s", table->type->columns[sheet->column - 1].title)
                                   : (struct label){0};
    const struct label more = table->omitted
                                  ? label(" (%lld more are left out)", (long long)table->omitted)
                                  : (struct label){0};
    draw_rule(y, label("%zu of %zu%s%s%s", scroll->selected + 1, table->count, more.text,
                       order.text, sheet->reversed ? ", reversed" : "")
                     .text);
    draw_preview(scene, (struct area){y + 1, area.top + area.height - y - 1});
}

bool sheet_act(struct scene *scene, enum action action)
{
    if (action != ACTION_SORT && action != ACTION_REVERSE && !scroll_takes(action))
        return false;
    const struct table_type *type = sheet_of(scene)->table.type;
    struct scroll *scroll = scene_scroll(scene);
    if (scroll_act(scroll, action))
        return true;
    scroll->selected = 0;
    scroll->reversed = action == ACTION_REVERSE && !scroll->reversed;
    if (action == ACTION_SORT)
        do
            scroll->column = (scroll->column + 1) % (type->column_count + 1);
        while (scroll->column && (!type->columns[scroll->column - 1].title ||
                                  type->columns[scroll->column - 1].type >= CELL_SHARE));
    return true;
}

static bool row_matches(void *context, size_t number)
{
    const struct scene *scene = context;
    const struct table_type *type = scene->sheet.table.type;
    struct row row;
    row_at(&scene->sheet, number, &row);
    for (size_t i = 0; i < type->column_count; i++) {
        const struct cell *cell = &row.cells[i];
        if (type->columns[i].title && !cell->absent &&
            (cell->text
                 ? strcasestr(cell->text, scene->query.text) != NULL
                 : strcmp(label("%lld", (long long)cell->number).text, scene->query.text) == 0))
            return true;
    }
    return false;
}

bool sheet_find(struct scene *scene, bool forward)
{
    sheet_of(scene);
    return scroll_find(scene_scroll(scene), forward, row_matches, scene);
}
