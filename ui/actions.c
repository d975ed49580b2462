#include "ui/actions.h"

#include "base/text.h"
#include "present/wording/clock.h"
#include "present/wording/doubts.h"
#include "present/wording/words.h"
#include "ui/filters.h"
#include "ui/marks.h"
#include "ui/search.h"
#include "ui/term.h"

#define COPIED_WIDTH 100

static void find(struct navigation *nav, bool forward)
{
    if (!*nav->query.text) {
        nav->message = label("Press / to search.");
        return;
    }
    /* The timeline has searched the whole trace. Any other view has only looked at its own rows. */
    const bool is_timeline = nav->at.view == nav->tabs[VIEW_TIMELINE];
    if (!view_find(nav->at.view, forward) &&
        (is_timeline || !search_step(nav, &nav->pinned, forward)))
        nav->message =
            label("Nothing here matches '%s'.%s", nav->query.text,
                  filter_is_empty(&nav->analysis->filter) ? "" : " x clears the filters.");
}

static void pin(struct navigation *nav)
{
    const bool is_timeline = nav->at.view == nav->tabs[VIEW_TIMELINE];
    const struct link link = view_selected(nav->at.view);
    const thread_id thread = is_timeline ? nav->at.thread : link.thread;
    if (!thread) {
        nav->message = label("Select a thread first, or choose some with T.");
        return;
    }
    const bool was_pinned = navigation_is_pinned(nav, thread);
    navigation_pin(nav, thread, !was_pinned);
    nav->message = label(was_pinned ? "Unpinned %s." : "Pinned %s to the top of the timeline.",
                         words_thread(nav->analysis, thread).text);
}

static bool use_tool(struct navigation *nav, enum action action)
{
    if (action == ACTION_PIN)
        pin(nav);
    else if (action == ACTION_RULER)
        marks_use_ruler(nav);
    else if (action == ACTION_NEXT_BOOKMARK)
        marks_show_next_bookmark(nav);
    else if (action == ACTION_BOOKMARKS)
        navigation_drill(nav, VIEW_BOOKMARKS, EVERYTHING);
    else if (action == ACTION_REMOVE_BOOKMARK)
        marks_remove_bookmark(nav);
    else if (action == ACTION_WATERFALL)
        navigation_show_waterfall(nav);
    else
        return false;
    return true;
}

/* False if there was nothing to come back from. */
static bool come_back(struct navigation *nav)
{
    if (nav->ruler.state == RULER_NONE || !view_has_axis(nav->at.view))
        return navigation_back(nav);
    nav->ruler = (struct ruler){0};
    return true;
}

void actions_go_to(struct navigation *nav, const char *text)
{
    const struct analysis *analysis = nav->analysis;
    nanos time = 0;
    struct error error;
    if (!clock_read(analysis, text, &time, &error))
        nav->message = label("Cannot go there: %.280s.", error.text);
    else if (time < analysis->totals.start || time > analysis->totals.end)
        nav->message = label("Give a time from %s to %s.",
                             clock_digits(analysis, analysis->totals.start, MICROSECOND).text,
                             clock_digits(analysis, analysis->totals.end, MICROSECOND).text);
    else
        navigation_show_time(nav, time);
}

static void change_clock(struct navigation *nav)
{
    struct analysis *analysis = nav->analysis;
    const struct label date = clock_date(analysis, analysis->program.start);
    if (analysis->clock == CLOCK_OF_TRACE) {
        analysis->clock = CLOCK_FROM_START;
        nav->message = label("Times count from the program's start.");
    } else if (analysis->clock == CLOCK_FROM_START && *date.text) {
        analysis->clock = CLOCK_OF_DAY;
        nav->message = label("Times are the time of day. The trace begins at %s.", date.text);
    } else {
        analysis->clock = CLOCK_OF_TRACE;
        nav->message = label("Times are the trace's own seconds.%s",
                             *date.text ? "" : " It does not know the time of day.");
    }
    navigation_reword(nav);
}

static void mark(struct navigation *nav)
{
    const nanos began = nav->mark;
    const struct link link = view_selected(nav->at.view);
    nav->mark = 0;
    if (!view_has_axis(nav->at.view) && link.to) {
        filters_clip(nav, link.from, link.to);
    } else if (!view_has_axis(nav->at.view)) {
        nav->message =
            label("Mark a range on the timeline, or on a row that is a stretch of time.");
    } else if (!began) {
        nav->mark = nav->at.cursor;
        nav->message = label("Move the cursor and press m again to keep only that range.");
    } else if (began != nav->at.cursor) {
        filters_clip(nav, MIN(began, nav->at.cursor), MAX(began, nav->at.cursor));
    }
}

static void copy(struct navigation *nav)
{
    struct page page = {.width = COPIED_WIDTH};
    struct buffer text = {0};
    view_explain(nav->at.view, &page);
    VEC_EACH (line, &page.lines) {
        text_fit(&text, line->text, page.width);
        buffer_printf(&text, "\n");
    }
    term_copy(buffer_text(&text));
    nav->message =
        label("Sent %s to the terminal's clipboard.", label_count(page.lines.count, "line").text);
    page_free(&page);
    VEC_FREE(&text);
}

static struct label what_if(const struct analysis *analysis, struct link link)
{
    struct changes changes = {0};
    struct prediction prediction = {0};
    struct error error;
    if (link.object)
        changes_set_object(&changes, analysis, link.object, SPEED_GONE);
    else if (link.thread)
        changes_set_thread(&changes, analysis, link.thread, 2);
    else
        return label("Select an object or a thread first.");
    VEC_PUSH(&prediction.curve, (struct point){.cpus = analysis->program.key.cpus});
    const bool done = whatif_predict(analysis, &changes, &prediction, &error);
    const struct point point = *prediction.curve.items;
    const nanos elapsed = point.elapsed;
    changes_free(&changes);
    const nanos recorded = prediction.recorded;
    struct warnings doubts;
    doubts_gather(&prediction, &doubts);
    const struct label doubt =
        doubts.count ? label(" But %s", doubts.items->text) : (struct label){""};
    warnings_free(&doubts);
    prediction_free(&prediction);
    if (!done)
        return label("%.300s.", error.text);
    return label(
        "%s the run would take %s instead of %s (%+.0f%%).%s",
        link.object ? label("Without %s", words_object_name(analysis, link.object)).text
                    : label("With %s twice as fast", words_thread(analysis, link.thread).text).text,
        doubts_range(&point).text, nanos_span(recorded).text,
        100 * ((double)elapsed / (double)MAX(recorded, 1) - 1), doubt.text);
}

static void act_on_selection(struct navigation *nav, enum action action)
{
    const struct link link = view_selected(nav->at.view);
    if (action == ACTION_DRILL)
        navigation_follow(nav, link);
    else if (action == ACTION_WHAT_IF)
        nav->message = what_if(nav->analysis, link);
    else if (action == ACTION_INSPECT && link.target)
        navigation_show_details(nav, link);
    else if (action == ACTION_SOURCE && !navigation_show_source(nav, link))
        nav->message = label(nav->analysis->trace->stacks.frames.count
                                 ? "No stack was taken here. Try a wait, or a longer run."
                                 : "The trace has no stacks. whywait record takes them.");
}

static void show_next_tab(struct navigation *nav, bool forward)
{
    enum view_id tab = nav->at.tab;
    do
        tab = (tab + (forward ? 1 : VIEW_TABS - 1)) % VIEW_TABS;
    while (!navigation_offers(nav, tab));
    navigation_show_tab(nav, tab);
}

bool actions_take(struct navigation *nav, enum action action)
{
    if (action == ACTION_BACK)
        return come_back(nav);
    if (action == ACTION_HELP)
        navigation_show_help(nav);
    else if (action == ACTION_NEXT_VIEW || action == ACTION_PREVIOUS_VIEW)
        show_next_tab(nav, action == ACTION_NEXT_VIEW);
    else if (action == ACTION_NEXT_STALL || action == ACTION_PREVIOUS_STALL)
        navigation_next_stall(nav, action == ACTION_NEXT_STALL);
    else if (action == ACTION_NEXT_MATCH || action == ACTION_PREVIOUS_MATCH)
        find(nav, action == ACTION_NEXT_MATCH);
    else if (action == ACTION_DRILL || action == ACTION_INSPECT || action == ACTION_SOURCE ||
             action == ACTION_WHAT_IF)
        act_on_selection(nav, action);
    else if (action == ACTION_CLEAR_FILTERS)
        filters_clear(nav);
    else if (action == ACTION_MARK)
        mark(nav);
    else if (action == ACTION_CLOCK)
        change_clock(nav);
    else if (action == ACTION_COPY)
        copy(nav);
    else
        return use_tool(nav, action);
    return true;
}
