/* The loop that draws the screen and reads keys. */
#include "ui/viewer.h"

#include "base/progress.h"
#include "present/wording/warnings.h"
#include "ui/actions.h"
#include "ui/filters.h"
#include "ui/header.h"
#include "ui/marks.h"
#include "ui/prompt.h"
#include "ui/term.h"

#define COLS_MIN 30
#define LINES_MIN 9
#define PLAY_EVERY (700 * MILLISECOND)
/* Longer than a held key takes to repeat. */
#define FINISH_AFTER (50 * MILLISECOND)
#define MOUSE_EVENTS_MAX 16
#define NOT_PRESSED (-1)

#define VIEW_ADDRESS(name) &name##_VIEW,
static const struct view_type *const VIEW_TYPES[VIEW_COUNT] = {EACH_VIEW(VIEW_ADDRESS)};

struct viewer {
    struct navigation nav;
    struct viewer_start start;
    struct picker picker; /* open while it has a noun */
    enum action asking;   /* what `typed` is for */
    struct label typed;
    struct bookmark bookmark; /* whose note is being typed */
    size_t warnings;
    int pressed_at; /* the column where the mouse's button went down */
    bool playing;
    bool stopped_finishing; /* by Esc, until the next key */
    bool quitting;
    bool goes_back; /* and not out of the program */
};

static const char *question_for(enum action action)
{
    return action == ACTION_SEARCH     ? "Search:"
           : action == ACTION_BOOKMARK ? "Note:"
                                       : "Go to (+150ms, 14:03:22.5 or 44.25):";
}

/* The hints of a view do not know what lies around it, so those for that come first. */
static void draw_hints(const struct viewer *viewer)
{
    const struct navigation *nav = &viewer->nav;
    enum action hints[ACTION_COUNT + 1] = {0};
    size_t count = 0;
    if (nav->at.view == nav->tabs[VIEW_TIMELINE] && nav->at.stall.kind == STALL_REQUEST)
        hints[count++] = ACTION_WATERFALL;
    if (nav->at.view == nav->tabs[VIEW_SUMMARY] && viewer->start.goes_back)
        hints[count++] = ACTION_BACK;
    for (const enum action *hint = view_hints(nav->at.view); *hint; hint++)
        hints[count++] = *hint;
    keys_draw_hints(LINES - 1, hints, true);
}

static void draw(struct viewer *viewer)
{
    struct navigation *nav = &viewer->nav;
    draw_erase();
    if (COLS < COLS_MIN || LINES < LINES_MIN) {
        draw_text(0, 0, ROLE_PLAIN, "Too small. q quits.");
        return;
    }
    header_draw(nav, viewer->start.title, viewer->warnings);
    if (viewer->picker.noun) {
        picker_draw(&viewer->picker, (struct area){2, LINES - 2});
        return;
    }
    view_draw(nav->at.view, (struct area){2, LINES - 3});
    draw_fill(LINES - 1, 0, ROLE_PLAIN);
    if (viewer->asking)
        prompt_draw(LINES - 1, question_for(viewer->asking), &viewer->typed);
    else
        draw_hints(viewer);
    const struct label status = marks_status(nav);
    if (*nav->message.text && nav->ruler.state != RULER_NONE && *status.text)
        draw_message(label("%s. %s", status.text, nav->message.text).text);
    else
        draw_message(*nav->message.text ? nav->message.text : status.text);
}

static void act_on_viewer(struct viewer *viewer, enum action action)
{
    struct navigation *nav = &viewer->nav;
    if (action == ACTION_FILTER_THREAD || action == ACTION_FILTER_LOCK ||
        action == ACTION_PROGRAM) {
        filters_offer(nav, &viewer->picker,
                      action == ACTION_PROGRAM       ? PICK_PROGRAM
                      : action == ACTION_FILTER_LOCK ? PICK_OBJECT
                                                     : PICK_THREAD);
    } else if (action == ACTION_CHOOSE_PINS) {
        filters_offer(nav, &viewer->picker, PICK_PINS);
    } else if (action == ACTION_BOOKMARK && marks_bookmark_here(nav, &viewer->bookmark)) {
        viewer->asking = action;
        viewer->typed = viewer->bookmark.note;
    } else if (action == ACTION_SEARCH || action == ACTION_GO_TO) {
        viewer->asking = action;
        viewer->typed = (struct label){0};
    } else if (action == ACTION_PLAY) {
        viewer->playing = true;
        if (!nav->at.view->type->has_changes)
            navigation_next_stall(nav, true);
    } else if (action == ACTION_MOUSE) {
        viewer->start.mouse = !viewer->start.mouse;
        term_use_mouse(viewer->start.mouse);
        nav->message = label("The mouse is %s.", viewer->start.mouse ? "on" : "off");
    } else if (action == ACTION_REDRAW) {
        clearok(stdscr, TRUE);
    } else if (action == ACTION_QUIT || (action == ACTION_BACK && viewer->start.goes_back)) {
        viewer->quitting = true;
        viewer->goes_back = action == ACTION_BACK;
    }
}

static void act(struct viewer *viewer, enum action action)
{
    if (!view_act(viewer->nav.at.view, action) && !actions_take(&viewer->nav, action))
        act_on_viewer(viewer, action);
}

static void take_wheel(struct viewer *viewer, int x, bool up)
{
    const struct view *view = viewer->nav.at.view;
    if (view_has_axis(view) && x >= view->axis.left) {
        navigation_click(&viewer->nav, x);
        act(viewer, up ? ACTION_ZOOM_IN : ACTION_ZOOM_OUT);
    } else {
        act(viewer, up ? ACTION_UP : ACTION_DOWN);
    }
}

/* A drag along the axis marks a range. */
static void take_release(struct viewer *viewer, int x)
{
    struct navigation *nav = &viewer->nav;
    const struct view *view = nav->at.view;
    const int pressed_at = viewer->pressed_at;
    viewer->pressed_at = NOT_PRESSED;
    if (!view_has_axis(view) || abs(x - pressed_at) <= 1 || pressed_at < view->axis.left)
        return;
    nav->mark = nav->at.cursor;
    navigation_click(nav, MAX(x, view->axis.left));
    actions_take(nav, ACTION_MARK);
}

static void take_press(struct viewer *viewer, int y, int x)
{
    struct navigation *nav = &viewer->nav;
    viewer->pressed_at = y == TABS_ROW ? NOT_PRESSED : x;
    if (y != TABS_ROW)
        view_click(nav->at.view, y, x);
    else if (header_tab_at(nav, x) < VIEW_TABS)
        navigation_show_tab(nav, header_tab_at(nav, x));
}

static void take_mouse_event(struct viewer *viewer, const MEVENT *event)
{
    if (event->bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
        take_wheel(viewer, event->x, event->bstate & BUTTON4_PRESSED);
    else if (event->bstate & BUTTON1_RELEASED)
        take_release(viewer, event->x);
    else if (event->bstate & BUTTON1_PRESSED)
        take_press(viewer, event->y, event->x);
}

/* Events that arrive together make one key, and ncurses hands them out newest first. */
static void take_mouse(struct viewer *viewer)
{
    MEVENT events[MOUSE_EVENTS_MAX];
    size_t count = 0;
    while (count < COUNT_OF(events) && getmouse(&events[count]) == OK)
        count++;
    while (count)
        take_mouse_event(viewer, &events[--count]);
}

static void take_answer(struct viewer *viewer, int key)
{
    struct navigation *nav = &viewer->nav;
    const bool entered = keys_action(key) == ACTION_DRILL;
    if (entered && viewer->asking == ACTION_GO_TO) {
        actions_go_to(nav, viewer->typed.text);
    } else if (entered && viewer->asking == ACTION_BOOKMARK) {
        viewer->bookmark.note = viewer->typed;
        marks_set_bookmark(nav, &viewer->bookmark);
    } else if (entered) {
        navigation_set_query(nav, viewer->typed);
        if (*nav->query.text)
            actions_take(nav, ACTION_NEXT_MATCH);
    }
    if (!prompt_key(&viewer->typed, key) && (entered || key == KEY_ESCAPE))
        viewer->asking = ACTION_NONE;
}

static void count_warnings(struct viewer *viewer)
{
    struct warnings warnings;
    warnings_gather(viewer->nav.analysis, &warnings);
    viewer->warnings = warnings.count;
    warnings_free(&warnings);
}

static void take_key(struct viewer *viewer, int key)
{
    const bool was_playing = viewer->playing;
    if (key == KEY_RESIZE)
        return;
    viewer->nav.message = (struct label){0};
    viewer->playing = viewer->stopped_finishing = false;
    if (key == TERM_CLOSED) {
        viewer->quitting = true;
    } else if (viewer->picker.noun) {
        const enum picking outcome = picker_key(&viewer->picker, key);
        if (outcome == PICKING_ACCEPTED)
            filters_accept(&viewer->nav, &viewer->picker, &viewer->start.choice);
        if (outcome != PICKING_GOES_ON)
            picker_free(&viewer->picker);
        count_warnings(viewer);
    } else if (viewer->asking) {
        take_answer(viewer, key);
    } else if (key == KEY_MOUSE) {
        take_mouse(viewer);
    } else if (keys_action(key) == ACTION_VIEW) {
        navigation_show_tab(&viewer->nav, (enum view_id)(key - '1'));
    } else if (!was_playing || keys_action(key) != ACTION_PLAY) {
        act(viewer, keys_action(key));
    }
}

static void draw_progress(const char *status)
{
    draw_fill(LINES - 1, 0, ROLE_PLAIN);
    draw_text(LINES - 1, 1, ROLE_WARNING, label("%s. Esc cancels.", status).text);
    refresh();
}

static bool show_progress(const char *status)
{
    draw_progress(status);
    return !term_escape_pressed();
}

static bool show_progress_until_key(const char *status)
{
    draw_progress(status);
    return !term_has_key();
}

/* Any key interrupts this, and it begins again at the next pause. Returns that key, unless it is
 * Esc, which only stops it. */
static int finish_view(struct viewer *viewer)
{
    struct view *view = viewer->nav.at.view;
    progress_listen(show_progress_until_key);
    view->type->finish(view);
    const bool interrupted = !progress_check(&(struct error){0});
    progress_resume();
    const int key = term_key(0);
    if (key != KEY_ESCAPE || !interrupted)
        return key;
    viewer->stopped_finishing = true;
    viewer->nav.message = label("Cancelled. The work begins again after the next key.");
    return TERM_NO_KEY;
}

static int await_key(struct viewer *viewer)
{
    if (viewer->playing)
        return term_key(PLAY_EVERY);
    if (viewer->stopped_finishing || viewer->picker.noun || viewer->asking ||
        !view_needs_finishing(viewer->nav.at.view))
        return term_key(NANOS_MAX);
    const int key = term_key(FINISH_AFTER);
    return key == TERM_NO_KEY ? finish_view(viewer) : key;
}

/* What was cut short by Esc must not pass for the whole. */
static bool recover_from_cancel(struct navigation *nav)
{
    if (progress_signal() || progress_check(&(struct error){0}))
        return false;
    progress_resume();
    navigation_retreat(nav);
    nav->message = label("Cancelled.");
    return true;
}

static void take_keys(struct viewer *viewer)
{
    int key = await_key(viewer);
    if (key == TERM_NO_KEY && viewer->playing) {
        act(viewer, ACTION_NEXT_CHANGE);
        viewer->playing = !*viewer->nav.message.text;
    }
    /* All that was typed meanwhile comes before the next drawing, so held keys never lag. */
    for (; key != TERM_NO_KEY; key = viewer->quitting ? TERM_NO_KEY : term_key(0)) {
        const struct view_type *type = viewer->nav.at.view->type;
        progress_listen(show_progress);
        take_key(viewer, key);
        /* Some keys need to know how a view is laid out. */
        if (!recover_from_cancel(&viewer->nav) && viewer->nav.at.view->type != type)
            break;
    }
}

bool viewer_has_terminal(void)
{
    return term_is_usable();
}

void viewer_add_keys(struct page *page)
{
    keys_add_help(page);
}

bool viewer_run(struct analysis *analysis, const struct viewer_start *start, struct error *error)
{
    if (!term_open(error))
        return false;
    theme_init();
    struct names viewer_names = {0};
    analysis->viewer_names = &viewer_names;
    analysis->clock = CLOCK_FROM_START;
    term_use_mouse(start->mouse);
    struct viewer viewer = {.start = *start, .pressed_at = NOT_PRESSED};
    navigation_init(&viewer.nav, analysis, VIEW_TYPES);
    count_warnings(&viewer);
    if (start->at_stall)
        navigation_next_stall(&viewer.nav, true);
    while (!viewer.quitting && store_check(analysis->store, error)) {
        progress_listen(show_progress);
        draw(&viewer);
        if (recover_from_cancel(&viewer.nav))
            continue;
        refresh();
        take_keys(&viewer);
    }
    progress_listen(NULL);
    picker_free(&viewer.picker);
    navigation_free(&viewer.nav);
    term_close();
    if (viewer.goes_back)
        *start->goes_back = true;
    analysis->viewer_names = NULL;
    names_free(&viewer_names);
    return store_check(analysis->store, error);
}
