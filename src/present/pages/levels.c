#include "present/pages/levels.h"

#include <ctype.h>

#include "base/text.h"
#include "explain/totals/phases.h"
#include "present/pages/pictures.h"
#include "present/tables/cells.h"
#include "present/tables/glyphs.h"
#include "present/wording/clock.h"
#include "present/wording/plain.h"

#define PHASE_ROWS 20
/* The viewer's, for choosing a level. */
#define KEYS "  h l"

static nanos time_at(const struct analysis *analysis, enum level level)
{
    return totals_level(&analysis->totals, level, analysis->program.key.cpus);
}

enum level levels_first_choice(const struct analysis *analysis)
{
    enum level most = LEVEL_IDLE;
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        if (level != LEVEL_FULL && time_at(analysis, level) > time_at(analysis, most))
            most = level;
    return time_at(analysis, most) ? most : LEVEL_FULL;
}

static void add_coloured(struct buffer *line, struct colour_runs *runs, const char *text,
                         enum meaning meaning)
{
    colour_runs_add(runs, text_width(buffer_text(line)), text_width(text), meaning);
    buffer_printf(line, "%s", text);
}

static void add_shares(struct page *page, const struct analysis *analysis, nanos whole)
{
    const int cells = MIN(page->width - RUN_LEFT, RUN_CELLS_MAX);
    struct buffer line = {0};
    struct colour_runs runs = {0};
    add_coloured(&line, &runs, label("%*s ", RUN_LEFT - 1, "levels").text, MEANS_LITTLE);
    nanos before = 0;
    int drawn = 0;
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        before += time_at(analysis, level);
        for (; drawn + 0.5 < cells * (double)before / (double)whole; drawn++)
            add_coloured(&line, &runs, glyphs_level(level), meaning_of_level(level));
    }
    page_add_line(page, LINE_PLAIN, &line)->runs = runs;
}

static struct line make_key(const struct analysis *analysis, nanos whole, struct link chosen,
                            int indent, bool explains)
{
    struct buffer line = {0};
    struct colour_runs runs = {0};
    add_coloured(&line, &runs, indent ? label("%*s ", indent - 1, "by time").text : "",
                 MEANS_LITTLE);
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        const nanos time = time_at(analysis, level);
        const bool is_chosen = chosen.target == TO_LEVEL && chosen.level == level;
        if (!time)
            continue;
        buffer_printf(&line, "%c", is_chosen ? '[' : ' ');
        add_coloured(&line, &runs, glyphs_level(level), meaning_of_level(level));
        buffer_printf(&line, " %s%s %s%c", LEVEL_NAMES[level],
                      explains ? label(" (%s)", LEVEL_WORDS[level]).text : "",
                      label_percent(time, whole).text, is_chosen ? ']' : ' ');
    }
    if (*VEC_LAST(&line) == ' ')
        line.items[--line.count] = '\0';
    return (struct line){buffer_take(&line), LINE_PLAIN, .runs = runs};
}

void levels_add_bar(struct page *page, const struct analysis *analysis, struct link chosen)
{
    nanos whole = 0;
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        whole += time_at(analysis, level);
    if (!whole || page->width < 2 * RUN_LEFT)
        return;
    add_shares(page, analysis, whole);
    struct line key = make_key(analysis, whole, chosen, RUN_LEFT - 1, true);
    /* Where room is short the plain words go, and then the indent. */
    for (int indent = RUN_LEFT - 1; indent >= 0 && text_width(key.text) >= page->width;
         indent -= RUN_LEFT - 1) {
        free(key.text);
        key = make_key(analysis, whole, chosen, indent, false);
    }
    if (chosen.target == TO_LEVEL && text_width(key.text) + text_width(KEYS) <= page->width) {
        struct buffer longer = {0};
        buffer_printf(&longer, "%s", key.text);
        add_coloured(&longer, &key.runs, KEYS, MEANS_LITTLE);
        free(key.text);
        key.text = buffer_take(&longer);
    }
    key.link = (struct link){.target = TO_LEVEL,
                             .level = chosen.target == TO_LEVEL ? chosen.level
                                                                : levels_first_choice(analysis)};
    if (text_width(key.text) <= page->width) {
        VEC_PUSH(&page->lines, key);
        return;
    }
    page_add_link(page, LINE_PLAIN, 0, key.text, key.link);
    free(key.text);
}

struct label levels_phase_title(const struct analysis *analysis, struct link phase)
{
    struct label title = label("%s (%s) for %s from %s", LEVEL_NAMES[phase.level],
                               LEVEL_WORDS[phase.level], nanos_span(phase.to - phase.from).text,
                               clock_words(analysis, phase.from, MICROSECOND).text);
    title.text[0] = (char)toupper(title.text[0]);
    const nanos all = time_at(analysis, phase.level);
    if (all > phase.to - phase.from)
        title = label("%s, of %s in all", title.text, nanos_span(all).text);
    return title;
}

static const struct column PHASE_COLUMNS[] = {
    {NULL, "mean threads", CELL_TEXT, 0},
    {NULL, "meanwhile", CELL_SENTENCE, 0},
    {NULL, "where", CELL_TEXT, 1},
};

static struct label doing_words(const struct analysis *analysis, const struct sum *sum)
{
    if (sum->scope == DOING_WAIT || sum->scope == DOING_IDLE_WAIT)
        return label("wait %s", words_object(analysis, sum->link.object).text);
    return label(
        sum->scope == DOING_RUNNING ? "run: %s" : "want a CPU: %s",
        (sum->parts[PHASE_HAS_MANY] ? words_role : words_thread)(analysis, sum->link.thread).text);
}

static void fill_doing(const struct table *table, size_t index, struct row *row)
{
    const struct sum *sum = sum_at(table, index);
    row->cells[0] = kept(row, label("%12.1f", (double)sum->time / (double)table->whole));
    row->cells[1] = kept(row, doing_words(table->analysis, sum));
    const struct trace *trace = table->analysis->trace;
    row->cells[2] = sum->scope == DOING_RUNNING && sum->link.stack
                        ? kept(row, stacks_describe(&trace->stacks, &trace->names, sum->link.stack))
                        : site(table, row, sum->link.stack);
    row->link = sum->link;
}

struct table table_of_phase(const struct analysis *analysis, struct link phase)
{
    TABLE_TYPE(TYPE, PHASE_COLUMNS, fill_doing, "No thread is alive then.");
    struct tally tally = {0};
    phases_tally(analysis, phase, &tally);
    return (struct table){&TYPE,
                          analysis,
                          tally.sums.items,
                          tally.sums.count,
                          .owned = tally.sums.items,
                          .whole = MAX(phase.to - phase.from, 1)};
}

void levels_add_phase(struct page *page, const struct analysis *analysis, struct link phase)
{
    if (!phase.to)
        phase = phases_longest(analysis, phase.level);
    if (!phase.to)
        return;
    page_add_link(page, LINE_HEADING, 0, levels_phase_title(analysis, phase).text, phase);
    page_add_table(page, table_of_phase(analysis, phase), PHASE_ROWS, PAGE_INDENT);
}
