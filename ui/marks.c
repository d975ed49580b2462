#include "ui/marks.h"

#include "base/text.h"
#include "present/wording/clock.h"
#include "present/wording/words.h"

/* The ruler is measured anew at each key, so it adds up a thread's states only over so many. */
#define SLICES_MEASURED_MAX 50000
#define NOTE_CELLS_MAX 21
#define NUMBER_CELLS 3

struct stretch {
    nanos from, to;
};

static struct stretch ruler_stretch(const struct navigation *nav)
{
    const struct ruler *ruler = &nav->ruler;
    const nanos other = ruler->state == RULER_FIXED ? ruler->end : nav->at.cursor;
    return (struct stretch){MIN(ruler->start, other), MAX(ruler->start, other)};
}

static bool is_blank(int y, int x)
{
    wchar_t found[2] = {0};
    return mvinnwstr(y, x, found, 1) <= 0 || found[0] == L' ';
}

/* Half of a time would read as another time, so all of any that the cells touch is wiped. */
static void wipe_times(const struct axis *axis, int y, int first, int last)
{
    while (first > axis->left && !is_blank(y, first) && !is_blank(y, first - 1))
        first--;
    while (last + 1 < COLS && !is_blank(y, last) && !is_blank(y, last + 1))
        last++;
    for (int x = first; x <= last; x++)
        draw_glyph(y, x, ROLE_PLAIN);
}

static bool is_in_sight(const struct axis *axis, nanos time)
{
    return time >= axis->from && time <= axis_end(axis);
}

static void draw_ruler(const struct view *view, struct area area)
{
    const struct axis *axis = &view->axis;
    const struct stretch ruler = ruler_stretch(view->nav);
    if (ruler.to < axis->from || ruler.from > axis_end(axis))
        return;
    const int first = axis_column(axis, ruler.from);
    const int last = axis_column(axis, ruler.to);
    const struct label length = label(" %s ", nanos_span(ruler.to - ruler.from).text);
    const int spare = last - first - 1 - text_width(length.text);
    wipe_times(axis, area.top, first, last);
    for (int x = first; x <= last; x++)
        draw_text(area.top, x, ROLE_KEY, theme_glyph(ROLE_RULE));
    if (spare >= 0)
        draw_text(area.top, first + 1 + spare / 2, ROLE_KEY, length.text);
    const nanos ends[] = {ruler.from, ruler.to};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (!is_in_sight(axis, ends[i]))
            continue;
        const int x = axis_column(axis, ends[i]);
        draw_text(area.top, x, ROLE_KEY, text_is_ascii() ? "|" : i ? "┤" : "├");
        for (int y = area.top + 1; y < area.top + area.height; y++)
            draw_highlight(y, x, ROLE_CURSOR);
    }
}

/* Each has as much of its note as there is room for before the next. */
static void draw_notes(const struct view *view, int y)
{
    const struct axis *axis = &view->axis;
    const struct bookmarks *bookmarks = &view->nav->bookmarks;
    VEC_EACH (bookmark, bookmarks) {
        const int x = axis_column(axis, bookmark->time);
        const int cells = MIN(text_width(bookmark->note.text), NOTE_CELLS_MAX) + NUMBER_CELLS;
        if (is_in_sight(axis, bookmark->time))
            wipe_times(axis, y, MAX(x - 1, axis->left), MIN(x + cells, COLS - 1));
    }
    for (size_t i = 0; i < bookmarks->count; i++) {
        const struct bookmark *bookmark = &bookmarks->items[i];
        const bool has_next = i + 1 < bookmarks->count && is_in_sight(axis, bookmark[1].time);
        const int end = has_next ? axis_column(axis, bookmark[1].time) - 1 : COLS;
        const int x = axis_column(axis, bookmark->time) + text_width(label("%zu ", i + 1).text);
        if (is_in_sight(axis, bookmark->time) && end - x > NUMBER_CELLS)
            draw_within(y, x, MIN(end - x, NOTE_CELLS_MAX), theme_style(ROLE_KEY),
                        bookmark->note.text);
    }
}

/* Two numbers that touched would read as one, so the later is left out until the user zooms in. */
static void draw_numbers(const struct view *view, int y)
{
    const struct bookmarks *bookmarks = &view->nav->bookmarks;
    int end = 0;
    for (size_t i = 0; i < bookmarks->count; i++) {
        const nanos time = bookmarks->items[i].time;
        const int x = axis_column(&view->axis, time);
        if (is_in_sight(&view->axis, time) && x > end)
            end = draw_text(y, x, ROLE_SELECTED, label("%zu", i + 1).text);
    }
}

/* The cells in which one begins. Each is found by halving, since there may be very many. */
static void draw_matches(const struct view *view, int y)
{
    const struct axis *axis = &view->axis;
    struct {
        const struct occurrence *items;
        size_t count;
    } matches;
    matches.items = occurrences_at_hand(view->nav->search.occurrences, &matches.count);
    for (int cell = 0; cell < axis->cells; cell++) {
        const nanos from = axis->from + axis->step * cell;
        const size_t next = VEC_COUNT_UP_TO(&matches, start, from - 1);
        const int x = axis->left + cell;
        if (next == matches.count || matches.items[next].start >= from + axis->step)
            continue;
        if (x == axis_column(axis, view->nav->at.cursor))
            continue;
        if (is_blank(y, x))
            draw_text(y, x, ROLE_KEY, text_is_ascii() ? "." : "•");
        else
            draw_restyle(y, x, 1, ROLE_KEY);
    }
}

void marks_draw(const struct view *view, struct area area)
{
    const struct navigation *nav = view->nav;
    if (nav->search.phase == SEARCH_IN_MOMENTS)
        draw_matches(view, area.top);
    draw_notes(view, area.top);
    if (nav->ruler.state != RULER_NONE)
        draw_ruler(view, area);
    draw_numbers(view, area.top);
    axis_draw_cursor(&view->axis, area, nav->at.cursor, nav->mark);
}

/* "; worker ran 3 ms and waited 9 ms", or "" if that would take long to add up. */
static struct label measure_thread(const struct analysis *analysis, thread_id thread,
                                   struct stretch ruler)
{
    static const char *const VERBS[STATE_COUNT] = {[STATE_RUNNING] = "ran",
                                                   [STATE_PREEMPTED] = "wanted a CPU",
                                                   [STATE_WAITING] = "waited",
                                                   [STATE_UNKNOWN] = "was unseen"};
    nanos times[STATE_COUNT] = {0};
    size_t slices = 0;
    struct cursor cursor = CURSOR(analysis->store, track_of_thread(thread));
    for (const struct slice *slice = cursor_seek(&cursor, ruler.from);
         slice && slice->start < ruler.to && ++slices < SLICES_MEASURED_MAX;
         slice = cursor_next(&cursor))
        times[slice->state == STATE_WOKEN ? STATE_PREEMPTED : slice->state] +=
            nanos_overlap(slice->start, slice->end, ruler.from, ruler.to);
    cursor_close(&cursor);
    struct label parts = {0};
    for (enum state state = 0; slices < SLICES_MEASURED_MAX && state < STATE_COUNT; state++)
        if (times[state])
            parts = label("%s%s %s %s", parts.text, *parts.text ? "," : "", VERBS[state],
                          nanos_span(times[state]).text);
    return *parts.text ? label("; %s%s", words_thread(analysis, thread).text, parts.text) : parts;
}

static struct label ruler_status(const struct navigation *nav)
{
    const struct stretch ruler = ruler_stretch(nav);
    const bool shows_threads = nav->at.view == nav->tabs[VIEW_TIMELINE] && nav->at.thread;
    if (ruler.from == ruler.to)
        return label("Ruler: move the cursor. | fixes its other end, and Esc takes it away");
    const struct label thread =
        shows_threads ? measure_thread(nav->analysis, nav->at.thread, ruler) : (struct label){0};
    return label("Ruler: %s from %s%s", nanos_span(ruler.to - ruler.from).text,
                 clock_words(nav->analysis, ruler.from, MICROSECOND).text, thread.text);
}

struct label marks_status(const struct navigation *nav)
{
    const struct bookmark *bookmark = bookmarks_at(&nav->bookmarks, nav->at.cursor);
    if (!view_has_axis(nav->at.view))
        return (struct label){0};
    if (nav->ruler.state != RULER_NONE)
        return ruler_status(nav);
    if (!bookmark)
        return (struct label){0};
    return label("Bookmark %td%s%s", bookmark - nav->bookmarks.items + 1,
                 *bookmark->note.text ? ": " : "", bookmark->note.text);
}

void marks_use_ruler(struct navigation *nav)
{
    struct ruler *ruler = &nav->ruler;
    if (!view_has_axis(nav->at.view))
        nav->message = label("The ruler measures along the timeline, which 2 shows.");
    else if (ruler->state == RULER_NONE)
        *ruler = (struct ruler){RULER_FOLLOWS_CURSOR, .start = nav->at.cursor};
    else if (ruler->state == RULER_FOLLOWS_CURSOR && ruler->start != nav->at.cursor)
        *ruler = (struct ruler){RULER_FIXED, ruler->start, nav->at.cursor};
    else
        *ruler = (struct ruler){0};
}

bool marks_bookmark_here(struct navigation *nav, struct bookmark *bookmark)
{
    const struct location *at = &nav->at;
    const struct link link = view_selected(at->view);
    const bool follows_thread = at->view == nav->tabs[VIEW_TIMELINE];
    const int32_t tid =
        trace_thread(nav->analysis->trace, follows_thread ? at->thread : link.thread)->tid;
    const nanos margin = (link.to - link.from) / 10;
    if (view_has_axis(at->view))
        *bookmark = (struct bookmark){at->cursor, at->from, at->length, .tid = tid};
    else
        *bookmark = (struct bookmark){link.from, MAX(link.from - margin, 0),
                                      link.to - link.from + 2 * margin, .tid = tid};
    const struct bookmark *known = bookmarks_at(&nav->bookmarks, bookmark->time);
    if (known)
        *bookmark = *known;
    if (!view_has_axis(at->view) && !link.to)
        nav->message =
            label("Set a bookmark on the timeline, or on a row that is a stretch of time.");
    return view_has_axis(at->view) || link.to;
}

void marks_set_bookmark(struct navigation *nav, const struct bookmark *bookmark)
{
    struct error error;
    nav->message = bookmarks_set(&nav->bookmarks, nav->analysis->trace, bookmark, &error)
                       ? label("Saved. B lists the bookmarks, and ' goes to the next.")
                       : label("It is not saved: %.280s.", error.text);
}

void marks_remove_bookmark(struct navigation *nav)
{
    struct bookmark here;
    struct error error;
    if (!marks_bookmark_here(nav, &here) || !bookmarks_at(&nav->bookmarks, here.time))
        nav->message = label("No bookmark is here. ' goes to the next, and B lists them.");
    else if (bookmarks_remove(&nav->bookmarks, nav->analysis->trace, here.time, &error))
        nav->message =
            label("Removed the bookmark%s%s", *here.note.text ? ": " : ".", here.note.text);
    else
        nav->message = label("That is not saved: %.280s.", error.text);
}

void marks_show_bookmark(struct navigation *nav, const struct bookmark *bookmark)
{
    const struct analysis *analysis = nav->analysis;
    const thread_id thread = bookmark_thread(bookmark, analysis->trace);
    if (bookmark->time < analysis->totals.start || bookmark->time > analysis->totals.end) {
        nav->message =
            label("That bookmark lies outside the time that is shown; x clears a range.");
        return;
    }
    navigation_drill(nav, VIEW_TIMELINE, EVERYTHING);
    nav->at.stall = (struct stall){0};
    if (thread && filter_has_thread(&analysis->filter, thread))
        nav->at.thread = thread;
    navigation_show(nav, bookmark->from, bookmark->length);
    navigation_set_cursor(nav, bookmark->time);
}

void marks_show_next_bookmark(struct navigation *nav)
{
    const struct bookmarks *bookmarks = &nav->bookmarks;
    const nanos after =
        view_has_axis(nav->at.view) ? nav->at.cursor : nav->analysis->totals.start - 1;
    size_t next = VEC_COUNT_UP_TO(bookmarks, time, after);
    if (next == bookmarks->count || bookmarks->items[next].time > nav->analysis->totals.end)
        next = VEC_COUNT_UP_TO(bookmarks, time, nav->analysis->totals.start - 1);
    if (bookmarks->count)
        marks_show_bookmark(nav, &bookmarks->items[next % bookmarks->count]);
    else
        nav->message = label("No bookmarks yet. b sets one at the cursor, with a note.");
}
