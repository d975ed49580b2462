#include "ui/header.h"

#include "base/text.h"
#include "present/wording/clock.h"
#include "present/wording/ending.h"

static struct label header_notes(const struct analysis *analysis, size_t warnings)
{
    const struct filter *filter = &analysis->filter;
    const nanos step = (analysis->totals.end - analysis->totals.start) / 20;
    struct label notes = {0};
    if (filter->threads)
        notes = label(" thread: %s ", filter->thread_label.text);
    if (filter->objects)
        notes = label("%s lock: %s ", notes.text, filter->object_label.text);
    if (filter->services)
        notes = label("%s service: %s ", notes.text, filter->service_label.text);
    if (filter->from > 0 || filter->to < NANOS_MAX)
        notes = label("%s range: %s to %s ", notes.text,
                      clock_digits(analysis, analysis->totals.start, step).text,
                      clock_digits(analysis, analysis->totals.end, step).text);
    if (!*notes.text && warnings)
        notes = label(" %s ", label_count(warnings, "warning").text);
    const char *ending = ending_mark(analysis);
    if (*ending)
        notes = label(" %s %s", ending, notes.text);
    return notes;
}

/* Where room is short the program's name outlasts the rest. */
static void draw_title(const struct analysis *analysis, const char *title, size_t warnings)
{
    const struct program *program = &analysis->program;
    const struct label notes = header_notes(analysis, warnings);
    const int room =
        MAX(COLS - text_width(notes.text) - 2, MIN(text_width(program->name.text), COLS / 3));
    const struct label facts = label(
        "%s  %s, %s  %s", program->name.text, label_count(program->threads.count, "thread").text,
        label_count(program->key.cpus, "CPU").text,
        nanos_span(analysis->totals.end - analysis->totals.start).text);
    const struct label whole = label("whywait  %s  %s", title, facts.text);
    const char *text = text_width(whole.text) <= room   ? whole.text
                       : text_width(facts.text) <= room ? facts.text
                                                        : program->name.text;
    draw_fill(0, 0, ROLE_BAR);
    draw_within(0, 1, room, theme_style(ROLE_BAR), text);
    draw_text(0, room + 2, ROLE_WARNING, notes.text);
}

static bool is_shown(const struct navigation *nav, enum view_id tab)
{
    return tab == nav->at.tab || navigation_offers(nav, tab);
}

static struct label tab_text(const struct navigation *nav, enum view_id tab, bool spaced)
{
    const struct view_type *type = nav->types[tab];
    const char *name = type->name_for ? type->name_for(nav->analysis) : type->name;
    if (!is_shown(nav, tab))
        return (struct label){0};
    if (tab == nav->at.tab)
        return label("[%u %s]", tab + 1, name);
    return label(spaced ? " %u %s" : "%u%s", tab + 1, name);
}

/* Where each tab begins, and where the last ends. Where room is short they lose their spaces, and
 * then the first ones make way for the chosen. */
struct tab_layout {
    int columns[VIEW_TABS + 1];
    bool spaced;
};

static struct tab_layout lay_out_tabs(const struct navigation *nav, bool spaced)
{
    struct tab_layout layout = {{!spaced}, spaced};
    for (enum view_id tab = 0; tab < VIEW_TABS; tab++)
        layout.columns[tab + 1] = layout.columns[tab] +
                                  text_width(tab_text(nav, tab, spaced).text) +
                                  (is_shown(nav, tab) && !(spaced && tab == nav->at.tab));
    return layout;
}

static struct tab_layout fit_tabs(const struct navigation *nav)
{
    struct tab_layout layout = lay_out_tabs(nav, true);
    if (layout.columns[VIEW_TABS] > COLS + 1) /* the last space need not fit */
        layout = lay_out_tabs(nav, false);
    const int excess = MAX(layout.columns[nav->at.tab + 1] - 1 - COLS, 0);
    for (size_t i = 0; i <= VIEW_TABS; i++)
        layout.columns[i] -= excess;
    return layout;
}

enum view_id header_tab_at(const struct navigation *nav, int x)
{
    const struct tab_layout layout = fit_tabs(nav);
    enum view_id tab = 0;
    while (tab < VIEW_TABS && x >= layout.columns[tab + 1])
        tab++;
    return tab;
}

void header_draw(const struct navigation *nav, const char *title, size_t warnings)
{
    const struct tab_layout layout = fit_tabs(nav);
    draw_title(nav->analysis, title, warnings);
    for (enum view_id tab = 0; tab < VIEW_TABS; tab++) {
        const bool chosen = tab == nav->at.tab;
        const struct label text = tab_text(nav, tab, layout.spaced);
        const int x =
            chosen ? MIN(layout.columns[tab], COLS - text_width(text.text)) : layout.columns[tab];
        draw_text(TABS_ROW, x, chosen ? ROLE_KEY : ROLE_FAINT, text.text);
        if (!chosen && is_shown(nav, tab))
            draw_text(TABS_ROW, x + layout.spaced, ROLE_PLAIN, label("%u", tab + 1).text);
    }
}
