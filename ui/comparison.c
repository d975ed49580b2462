/* The viewer of `whywait diff`: the first run on the left, and one of the others on the right. */
#include <string.h>

#include "present/open.h"
#include "present/pages/beside.h"
#include "present/wording/shorten.h"
#include "ui/charts/run_pair.h"
#include "ui/pager.h"
#include "ui/prompt.h"
#include "ui/term.h"
#include "ui/viewer.h"

#define BODY_TOP 3
#define COLS_MIN 60
#define LINES_MIN 9

static const struct {
    const char *name;
    pair_filler *fill; /* NULL for the one that is drawn */
} TABS[] = {
    {"Changes", beside_add_changes},
    {"Summaries", beside_add_summaries},
    {"Timelines", NULL},
    {"Functions", beside_add_functions},
};

struct comparer {
    struct comparison comparison;
    struct analysis *analyses;
    struct names viewer_names[RUNS_MAX];
    struct run_pair pair;
    size_t tab;
    size_t side; /* that Enter opens */
    struct pager pager;
    struct scroll scroll;
    struct search_prompt search;
    struct label message; /* shown until the next key */
    bool quitting;
};

/* The file's name alone, unless the other run has the same. */
static const char *title_of(const struct comparer *comparer, size_t side)
{
    const char *own = comparer->comparison.titles[comparer->pair.runs[side]];
    const char *other = comparer->comparison.titles[comparer->pair.runs[!side]];
    return strcmp(basename(own), basename(other)) == 0 ? own : basename(own);
}

static void draw_head(const struct comparer *comparer)
{
    const size_t runs = comparer->comparison.runs;
    draw_fill(0, 0, ROLE_BAR);
    draw_text(0, 1, ROLE_BAR,
              runs > 2 ? label("whywait diff  run 1 beside run %zu of %zu",
                               comparer->pair.runs[1] + 1, runs)
                             .text
                       : "whywait diff");
    int x = 0;
    for (size_t tab = 0; tab < COUNT_OF(TABS); tab++)
        x = draw_text(
            1, x, tab == comparer->tab ? ROLE_KEY : ROLE_FAINT,
            label(tab == comparer->tab ? "[%zu %s]" : " %zu %s ", tab + 1, TABS[tab].name).text);
    draw_fill(2, 0, ROLE_RULE);
    for (size_t side = 0; side < COUNT_OF(comparer->pair.runs); side++) {
        const char *word = side ? "after" : "before";
        const struct label title = shorten_name(title_of(comparer, side), COLS / 2 - 12);
        draw_text(2, side ? COLS / 2 : 0, side == comparer->side ? ROLE_SELECTED : ROLE_STRONG,
                  label("%s%s: %s ", side == comparer->side ? theme_glyph(ROLE_POINTER) : " ", word,
                        title.text)
                      .text);
    }
}

static void draw_hints(const struct comparer *comparer)
{
    static const char *const HINTS[][2] = {{"h l", "choose"}, {"Enter", "explore"}, {"Tab", "view"},
                                           {"Space", "more"}, {"/", "search"},      {"q", "quit"},
                                           {"v", "next run"}};
    int x = 1;
    for (size_t i = 0; i < COUNT_OF(HINTS) - (comparer->comparison.runs == 2); i++) {
        x = draw_text(LINES - 1, x, ROLE_KEY, HINTS[i][0]);
        x = draw_text(LINES - 1, x + 1, ROLE_PLAIN, HINTS[i][1]) + 2;
    }
}

static void load_page(struct comparer *comparer)
{
    struct page *page = &comparer->pager.page;
    if (page->width == screen_page().width)
        return;
    pager_forget(&comparer->pager);
    *page = screen_page();
    draw_head(comparer);
    draw_text(LINES - 1, 1, ROLE_WARNING, "Working it out.");
    refresh();
    draw_erase();
    if (TABS[comparer->tab].fill)
        TABS[comparer->tab].fill(page, &comparer->pair);
}

static void draw(struct comparer *comparer)
{
    const struct area body = {BODY_TOP, LINES - BODY_TOP - 1};
    load_page(comparer);
    if (!TABS[comparer->tab].fill)
        run_pair_draw(&comparer->pair, body);
    pager_draw(&comparer->pager, &comparer->scroll, comparer->search.query.text, body);
    draw_head(comparer);
    if (comparer->search.is_typing)
        prompt_draw(LINES - 1, "Search:", &comparer->search.query);
    else
        draw_hints(comparer);
    draw_message(comparer->message.text);
}

static void show(struct comparer *comparer, size_t tab, size_t after)
{
    if (tab != comparer->tab)
        comparer->scroll = (struct scroll){0};
    comparer->tab = tab;
    comparer->pair.runs[1] = after;
    pager_forget(&comparer->pager);
}

/* False if the key is not the search's. */
static bool search(struct comparer *comparer, int key)
{
    const enum search_order order = prompt_search_key(&comparer->search, key);
    const char *query = comparer->search.query.text;
    const bool looks = order == SEARCH_ORDER_NEXT || order == SEARCH_ORDER_PREVIOUS;
    if (looks &&
        !pager_find(&comparer->pager, &comparer->scroll, query, order == SEARCH_ORDER_NEXT))
        comparer->message = label("Nothing here matches '%.250s'.", query);
    return order != SEARCH_ORDER_NONE;
}

static void word_as_viewer_does(struct comparer *comparer, size_t run)
{
    comparer->analyses[run].clock = CLOCK_FROM_START;
    comparer->analyses[run].viewer_names = &comparer->viewer_names[run];
}

/* The user may have left a filter or another program there, so the analysis is opened anew. */
static bool explore(struct comparer *comparer, struct error *error)
{
    struct analysis *analysis = &comparer->analyses[comparer->pair.runs[comparer->side]];
    bool goes_back = false;
    const struct viewer_start start = {title_of(comparer, comparer->side), .goes_back = &goes_back};
    term_close();
    if (!viewer_run(analysis, &start, error))
        return false;
    comparer->quitting = !goes_back;
    if (comparer->quitting)
        return true;
    analysis_close(analysis);
    if (!analysis_open(analysis, analysis->store, &start.choice, error) || !term_open(error))
        return false;
    word_as_viewer_does(comparer, comparer->pair.runs[comparer->side]);
    theme_init();
    return true;
}

static bool take_key(struct comparer *comparer, int key, struct error *error)
{
    const enum action action = keys_action(key);
    const size_t after = comparer->pair.runs[1];
    const size_t last = comparer->comparison.runs - 1;
    comparer->message = (struct label){0};
    if (search(comparer, key))
        return true;
    if (key == TERM_CLOSED || action == ACTION_QUIT)
        comparer->quitting = true;
    else if (action == ACTION_DRILL)
        return explore(comparer, error);
    else if (action == ACTION_LEFT || action == ACTION_RIGHT)
        comparer->side = action == ACTION_RIGHT;
    else if (action == ACTION_VIEW && (size_t)(key - '1') < COUNT_OF(TABS))
        show(comparer, (size_t)(key - '1'), after);
    else if (action == ACTION_NEXT_VIEW)
        show(comparer, (comparer->tab + 1) % COUNT_OF(TABS), after);
    else if (action == ACTION_PREVIOUS_VIEW)
        show(comparer, (comparer->tab + COUNT_OF(TABS) - 1) % COUNT_OF(TABS), after);
    else if (action == ACTION_NEXT_VARIANT)
        show(comparer, comparer->tab, after < last ? after + 1 : 1);
    else if (action == ACTION_PREVIOUS_VARIANT)
        show(comparer, comparer->tab, after > 1 ? after - 1 : last);
    else if (action == ACTION_REDRAW)
        clearok(stdscr, TRUE);
    else
        pager_act(&comparer->pager, &comparer->scroll, comparer->search.query.text, action);
    return true;
}

static bool check_stores(const struct comparer *comparer, struct error *error)
{
    for (size_t run = 0; run < comparer->comparison.runs; run++)
        if (!store_check(comparer->analyses[run].store, error))
            return false;
    return true;
}

bool viewer_compare(char *const *titles, struct analysis *analyses, size_t runs,
                    struct error *error)
{
    struct comparer comparer = {.analyses = analyses, .side = 1};
    comparer.pair = (struct run_pair){&comparer.comparison, analyses, {0, 1}};
    comparison_make(&comparer.comparison, titles, analyses, runs, COMPARISON_TO_VIEW);
    for (size_t run = 0; run < runs; run++)
        word_as_viewer_does(&comparer, run);
    bool done = term_open(error);
    if (done)
        theme_init();
    while (done && !comparer.quitting) {
        draw_erase();
        if (COLS < COLS_MIN || LINES < LINES_MIN)
            draw_text(0, 0, ROLE_PLAIN, "Too small. q quits.");
        else
            draw(&comparer);
        done = check_stores(&comparer, error);
        refresh();
        done = done && take_key(&comparer, term_key(NANOS_MAX), error);
    }
    term_close();
    pager_forget(&comparer.pager);
    comparison_free(&comparer.comparison);
    for (size_t run = 0; run < runs; run++) {
        analyses[run].viewer_names = NULL;
        names_free(&comparer.viewer_names[run]);
    }
    return done;
}
