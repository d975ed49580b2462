#include "ui/header.h"

#include "analysis/wording/clock.h"
#include "base/text.h"

static struct label header_notes(const struct analysis *analysis, size_t warnings)
{
    const struct filter *filter = &analysis->filter;
    const nanos step = (analysis->totals.end - analysis->totals.start) / 20;
    struct label notes = {0};
    if (filter->threads)
        notes = label(" thread: %s ", filter->thread_label.text);
    if (filter->objects)
        notes = label("%s lock: %s ", notes.text, filter->object_label.text);
    if (filter->from > 0 || filter->to < NANOS_MAX)
        notes = label("%s range: %s to %s ", notes.text,
                      clock_digits(analysis, analysis->totals.start, step).text,
                      clock_digits(analysis, analysis->totals.end, step).text);
    if (!*notes.text && warnings)
        notes = label(" %s ", label_count(warnings, "warning").text);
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

static int tab_column(const struct navigation *nav, enum view_id tab)
{
    int x = 0;
    for (enum view_id view = 0; view < tab; view++)
        x += text_width(nav->types[view]->name) + (COLS >= 80 ? 4 : 3);
    return x;
}

enum view_id header_tab_at(const struct navigation *nav, int x)
{
    enum view_id view = 0;
    while (view < VIEW_TABS && x >= tab_column(nav, view + 1))
        view++;
    return view;
}

void header_draw(const struct navigation *nav, const char *title, size_t warnings)
{
    const enum view_id tab = nav->at.tab;
    const struct label chosen = label("[%u %s]", tab + 1, nav->types[tab]->name);
    draw_title(nav->analysis, title, warnings);
    for (enum view_id view = 0; view < VIEW_TABS; view++)
        draw_text(TABS_ROW, tab_column(nav, view) + 1, ROLE_FAINT,
                  label("%u %s", view + 1, nav->types[view]->name).text);
    draw_text(TABS_ROW, MIN(tab_column(nav, tab), COLS - text_width(chosen.text)), ROLE_KEY,
              chosen.text);
}
