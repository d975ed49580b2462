#include "ui/view.h"

#include "base/text.h"

/* So many are analysed in about a tenth of a second. */
#define QUICK_EVENTS_MAX 300000

struct view *view_open(struct view start)
{
    struct view *view = mem_alloc(1, sizeof *view);
    *view = start;
    view->state = mem_alloc(1, view->type->state_size);
    if (view->type->open)
        view->type->open(view);
    return view;
}

void view_refresh(struct view *view)
{
    table_pane_forget(&view->table);
    pager_forget(&view->pager);
    view->scroll.selected = view->scroll.top = 0;
    if (view->type->refresh)
        (view->type->refresh)(view); /* in brackets, since curses has a macro of that name */
}

void view_reword(struct view *view)
{
    pager_forget(&view->table.preview);
    pager_forget(&view->pager);
}

void view_close(struct view *view)
{
    if (!view)
        return;
    view_refresh(view);
    if (view->type->close)
        view->type->close(view);
    free(view->state);
    free(view);
}

/* NULL unless the view now shows a table. */
static const struct topic *topic_of(const struct view *view)
{
    const char *name = view->type->variants ? view->type->variants[view->variant].topic : NULL;
    return name ? topic_named(name) : NULL;
}

static size_t count_variants(const struct view *view)
{
    const struct variant *variants = view->type->variants;
    size_t count = 0;
    while (variants && (variants[count].topic || variants[count].title))
        count++;
    return count;
}

static const char *variant_title(const struct view *view, size_t number)
{
    const struct variant *variant = &view->type->variants[number];
    return variant->topic ? topic_named(variant->topic)->title : variant->title;
}

static void choose_variant(struct view *view, size_t variant)
{
    if (topic_of(view))
        view_share_selection(view);
    view->selection_seen = 0;
    view->has_moved = false;
    view->variant = variant;
    view->scroll = (struct scroll){0};
    table_pane_forget(&view->table);
}

bool view_is_slow(const struct view *view)
{
    const int64_t *counters = view->analysis->trace->counters;
    return MAX(counters[COUNTER_EVENTS], counters[COUNTER_REQUESTS]) > QUICK_EVENTS_MAX;
}

const struct page *view_load_page(struct view *view, page_filler *fill, struct link about)
{
    view->pager.hurries = view->type->finish && view_is_slow(view);
    return pager_load(&view->pager, view->analysis, fill, about);
}

bool view_page_is_provisional(const struct view *view)
{
    return view->pager.page.width && view->pager.page.provisional;
}

bool view_needs_finishing(const struct view *view)
{
    return !topic_of(view) && view->type->is_provisional && view->type->is_provisional(view);
}

/* A view that was opened on a subject begins at its first row. */
void view_follow_selection(struct view *view, const struct table_pane *pane)
{
    if (view->selection_seen != view->selection->changes && !view->about.target)
        table_pane_select(pane, &view->scroll, view->selection->link);
    view->selection_seen = view->selection->changes;
}

/* Makes what the view shows, unless it has that already. */
static void update(struct view *view)
{
    if (view->type->update)
        view->type->update(view);
    if (topic_of(view)) {
        table_pane_load(&view->table, view->analysis, topic_of(view), view->about, &view->scroll);
        view_follow_selection(view, &view->table);
    } else if (view->type->fill) {
        view_load_page(view, view->type->fill, view->about);
    }
}

/* Where room is short, the first ones make way for the chosen. */
static void draw_variants(const struct view *view, int y)
{
    int x = draw_text(y, 1, ROLE_KEY, "v ");
    int needed = x + text_width(variant_title(view, view->variant)) + 2;
    size_t first = view->variant;
    while (first > 0 && (needed += text_width(variant_title(view, first - 1)) + 2) <= COLS)
        first--;
    for (size_t i = first; i < count_variants(view); i++)
        x = draw_text(y, x, i == view->variant ? ROLE_STRONG : ROLE_FAINT,
                      label(i == view->variant ? "[%s]" : " %s ", variant_title(view, i)).text);
}

void view_draw(struct view *view, struct area area)
{
    update(view);
    /* A page keeps its first screen to itself, and its hints tell of its tables. */
    if (count_variants(view) > 1 && (topic_of(view) || !view->type->fill)) {
        draw_variants(view, area.top);
        area = area_below(area, area.top + 1);
    }
    if (topic_of(view))
        table_pane_draw(&view->table, &view->scroll,
                        view->type->draw_above ? view->type->draw_above(view, area) : area);
    else if (view->type->fill)
        pager_draw(&view->pager, &view->scroll, view->query->text, area);
    else
        view->type->draw(view, area);
}

bool view_act(struct view *view, enum action action)
{
    const size_t variants = count_variants(view);
    if (variants && (action == ACTION_NEXT_VARIANT || action == ACTION_PREVIOUS_VARIANT)) {
        const size_t step = action == ACTION_NEXT_VARIANT ? 1 : variants - 1;
        choose_variant(view, (view->variant + step) % variants);
        return true;
    }
    if (!keys_concern_a_view(action))
        return false;
    update(view);
    view->has_moved |= keys_choose(action);
    if (topic_of(view))
        return table_pane_act(&view->table, &view->scroll, action);
    return (view->type->act && view->type->act(view, action)) ||
           (view->type->fill && pager_act(&view->pager, &view->scroll, view->query->text, action));
}

struct link view_selected(struct view *view)
{
    update(view);
    if (topic_of(view))
        return table_pane_selected(&view->table, &view->scroll);
    return view->type->fill ? pager_selected(&view->pager, &view->scroll, view->query->text)
                            : view->type->selected(view);
}

bool view_share_selection(struct view *view)
{
    const struct link link = view->has_moved ? view_selected(view) : EVERYTHING;
    view->has_moved = false;
    if (!link.target)
        return false;
    *view->selection = (struct selection){link, view->selection->changes + 1};
    view->selection_seen = view->selection->changes;
    return true;
}

bool view_find(struct view *view, bool forward)
{
    update(view);
    view->has_moved = true;
    if (topic_of(view))
        return table_pane_find(&view->table, &view->scroll, view->query->text, forward);
    return view->type->fill ? pager_find(&view->pager, &view->scroll, view->query->text, forward)
                            : view->type->find(view, forward);
}

void view_click(struct view *view, int y, int x)
{
    update(view);
    view->has_moved = true;
    if (!topic_of(view) && view->type->click)
        view->type->click(view, y, x);
    else
        scroll_click(&view->scroll, y);
}

void view_explain(struct view *view, struct page *page)
{
    const struct link selected = view_selected(view);
    if (view->type->fill && !topic_of(view))
        view->type->fill(page, view->analysis, view->about);
    else if (topic_of(view) || !view->type->explain || !view->type->explain(view, page))
        page_add_details(page, view->analysis, selected);
}

const enum action *view_hints(const struct view *view)
{
    return topic_of(view) ? TABLE_PANE_HINTS : view->type->hints;
}

bool view_shows_table(const struct view *view)
{
    return topic_of(view);
}

bool view_has_axis(const struct view *view)
{
    return view->type->has_axis && !topic_of(view);
}
