#include "explain/derive/derive.h"
#include "present/pages/levels.h"
#include "present/wording/warnings.h"
#include "ui/navigation.h"

struct summary {
    bool has_chosen_line;
};

static void forget(struct view *view)
{
    ((struct summary *)view->state)->has_chosen_line = false;
}

static void fill(struct page *page, const struct analysis *analysis, struct link about);

/* The line that leads to the levels; the number of lines if there is none. */
static size_t line_of_levels(const struct page *page)
{
    size_t line = 0;
    while (line < page->lines.count && page->lines.items[line].link.target != TO_LEVEL)
        line++;
    return line;
}

/* The selection begins on the first finding, though the levels stand above it. */
static void update(struct view *view)
{
    struct summary *summary = view->state;
    if (!view_is_slow(view) || view_shows_table(view))
        analysis_complete(view->analysis);
    if (view_shows_table(view)) {
        summary->has_chosen_line = false;
        view->about = EVERYTHING;
    } else if (!summary->has_chosen_line) {
        const struct page *page = view_load_page(view, fill, view->about);
        const size_t line = line_of_levels(page) + 1;
        view->scroll.selected = line < MIN(page->lines.count, (size_t)LINES * 2 / 3) ? line : 0;
        view->scroll.height = MAX(view->scroll.height, view->scroll.selected + 1);
        summary->has_chosen_line = true;
    }
}

/* Left and right choose among the levels, wherever the selection is. */
static bool act(struct view *view, enum action action)
{
    const struct page *page = &view->pager.page;
    const size_t line = line_of_levels(page);
    if ((action != ACTION_LEFT && action != ACTION_RIGHT) || line == page->lines.count)
        return false;
    enum level level = page->lines.items[line].link.level;
    for (int tries = 0; tries < LEVEL_COUNT; tries++) {
        level = (level + (action == ACTION_RIGHT ? 1 : LEVEL_COUNT - 1)) % LEVEL_COUNT;
        if (totals_level(&view->analysis->totals, level, view->analysis->program.key.cpus))
            break;
    }
    view->about = (struct link){.target = TO_LEVEL, .level = level};
    view->scroll.selected = line;
    return true;
}

static void fill(struct page *page, const struct analysis *analysis, struct link about)
{
    page->chosen = about.target
                       ? about
                       : (struct link){.target = TO_LEVEL, .level = levels_first_choice(analysis)};
    struct warnings warnings;
    page_add_answer(page, analysis);
    warnings_gather(analysis, &warnings);
    if (warnings.count)
        page_add_blank(page);
    VEC_EACH (warning, &warnings) {
        struct buffer line = {0};
        buffer_printf(&line, "Warning: %s.", warning->text);
        page_add_text(page, LINE_PLAIN, 0, buffer_text(&line));
        VEC_FREE(&line);
    }
    warnings_free(&warnings);
    page_add_evidence(page, analysis);
}

static void finish(struct view *view)
{
    analysis_complete(view->analysis);
    pager_finish(&view->pager, view->analysis, fill);
}

const struct view_type SUMMARY_VIEW = {
    .name = "Summary",
    .hints = HINTS(ACTION_NEXT_STALL, ACTION_DRILL, ACTION_PAGE_DOWN, ACTION_NEXT_VIEW,
                   ACTION_NEXT_VARIANT, ACTION_LEFT, ACTION_FILTER_THREAD, ACTION_FILTER_LOCK),
    .variants =
        VARIANTS(DRAWN("summary"), TOPIC("findings"), TOPIC("causes"), TOPIC("concurrency")),
    .state_size = sizeof(struct summary),
    .refresh = forget,
    .act = act,
    .update = update,
    .is_provisional = view_page_is_provisional,
    .finish = finish,
    .fill = fill,
};
