/* The loop that reads keys, and the actions that are the same in every view. */
#include "ui/viewer.h"

#include "analysis/whatif/whatif.h"
#include "analysis/wording/words.h"
#include "base/progress.h"
#include "base/text.h"
#include "ui/filters.h"
#include "ui/frame.h"
#include "ui/prompt.h"
#include "ui/stepping.h"
#include "ui/term.h"
#include "ui/view.h"

#define COLS_MIN 30
#define LINES_MIN 9
#define PLAY_EVERY (700 * MILLISECOND)

struct viewer {
    struct scene scene;
    struct viewer_start start;
    struct picker picker; /* open while it has a noun */
    enum action asking;   /* what `typed` is for */
    struct label typed;
    size_t warnings;
    int pressed_at; /* the column where the mouse's button went down */
    bool playing;
    bool quitting;
};

static void draw(struct viewer *viewer)
{
    struct scene *scene = &viewer->scene;
    const struct view *view = VIEWS[scene->place.view];
    if (scene->place.view == VIEW_SUMMARY)
        analysis_complete(scene->analysis);
    else if (scene->place.view == VIEW_STALLS)
        analysis_complete_stalls(scene->analysis);
    erase();
    if (COLS < COLS_MIN || LINES < LINES_MIN) {
        draw_text(0, 0, ROLE_PLAIN, "Too small. q quits.");
        return;
    }
    frame_draw_top(scene, viewer->start.title, viewer->warnings);
    if (viewer->picker.noun) {
        picker_draw(&viewer->picker, (struct area){2, LINES - 2});
        return;
    }
    view->draw(scene, (struct area){2, LINES - 3});
    draw_fill(LINES - 1, 0, ROLE_PLAIN);
    if (viewer->asking)
        prompt_draw(LINES - 1,
                    viewer->asking == ACTION_SEARCH ? "Search:" : "Go to (44.25, or +150ms):",
                    &viewer->typed);
    else
        keys_draw_hints(LINES - 1, view->hints, true);
    frame_draw_message(scene);
}

static void turn_to(struct scene *scene, unsigned view)
{
    scene->history.count = 0;
    scene->place.view = scene->place.tab = view % VIEW_TABS;
}

static void change_variant(struct scene *scene, bool forward)
{
    const char *const *variants = VIEWS[scene->place.view]->variants;
    size_t count = 0;
    while (variants && variants[count])
        count++;
    if (count < 2)
        return;
    scene->variants[scene->place.view] =
        (scene->variants[scene->place.view] + (forward ? 1 : count - 1)) % count;
    *scene_scroll(scene) = (struct scroll){0};
}

static void find(struct scene *scene, bool forward)
{
    if (!*scene->query.text || !VIEWS[scene->place.view]->find(scene, forward))
        scene->message = *scene->query.text ? label("Nothing here matches '%s'.", scene->query.text)
                                            : label("Press / to search.");
}

static void go_to_time(struct scene *scene, const char *text)
{
    const struct analysis *analysis = scene->analysis;
    nanos time = 0;
    const bool parsed = nanos_parse(text + (*text == '+'), &time);
    time += *text == '+' ? analysis->program.start : 0;
    if (!parsed || time < analysis->totals.start || time > analysis->totals.end) {
        scene->message = label("Give a time from %s to %s.",
                               nanos_moment(analysis->totals.start, MICROSECOND).text,
                               nanos_moment(analysis->totals.end, MICROSECOND).text);
        return;
    }
    scene_drill(scene, scene->place.view == VIEW_CPUS ? VIEW_CPUS : VIEW_TIMELINE);
    scene_set_cursor(scene, time);
}

static bool has_time_axis(const struct scene *scene)
{
    return scene->place.view == VIEW_TIMELINE ||
           (scene->place.view == VIEW_CPUS && !view_topic(scene));
}

static void mark(struct scene *scene)
{
    const nanos began = scene->mark;
    const struct link link = VIEWS[scene->place.view]->selected(scene);
    scene->mark = 0;
    if (!has_time_axis(scene) && link.to) {
        filters_clip(scene, link.from, link.to);
    } else if (!has_time_axis(scene)) {
        scene->message =
            label("Mark a range on the timeline, or on a row that is a stretch of time.");
    } else if (!began) {
        scene->mark = scene->place.cursor;
        scene->message = label("Move the cursor and press m again to keep only that range.");
    } else if (began != scene->place.cursor) {
        filters_clip(scene, MIN(began, scene->place.cursor), MAX(began, scene->place.cursor));
    }
}

static void copy(struct scene *scene)
{
    const struct view *view = VIEWS[scene->place.view];
    struct page page = {.width = 100};
    struct buffer text = {0};
    const struct link link = view->selected(scene);
    if (scene->place.view == VIEW_TIMELINE && scene_in_stall(scene))
        page_add_why(&page, scene->analysis, &scene->why);
    else if (view->fill)
        view->fill(&page, scene);
    else
        page_add_details(&page, scene->analysis, link);
    VEC_EACH (line, &page.lines) {
        text_fit(&text, line->text, page.width);
        buffer_printf(&text, "\n");
    }
    term_copy(buffer_text(&text));
    scene->message =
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
    VEC_PUSH(&prediction.curve, (struct point){analysis->program.key.cpus, 0});
    const bool done = whatif_predict(analysis, &changes, &prediction, &error);
    const nanos elapsed = prediction.curve.items->elapsed;
    changes_free(&changes);
    const nanos recorded = prediction.recorded;
    const struct label doubt = prediction.doubts.count
                                   ? label(" But %s", prediction.doubts.items->text)
                                   : (struct label){""};
    prediction_free(&prediction);
    if (!done)
        return label("%.300s.", error.text);
    return label(
        "%s the run would take %s instead of %s (%+.0f%%).%s",
        link.object ? label("Without %s", trace_object_name(analysis->trace, link.object)).text
                    : label("With %s twice as fast", words_thread(analysis, link.thread).text).text,
        nanos_span(elapsed).text, nanos_span(recorded).text,
        100 * ((double)elapsed / (double)MAX(recorded, 1) - 1), doubt.text);
}

static void act_on_selection(struct scene *scene, enum action action)
{
    const struct link link = VIEWS[scene->place.view]->selected(scene);
    if (action == ACTION_DRILL)
        scene_follow(scene, link);
    else if (action == ACTION_WHAT_IF)
        scene->message = what_if(scene->analysis, link);
    else if (action == ACTION_INSPECT && link.target)
        scene_open(scene, VIEW_DETAILS, link);
    else if (action == ACTION_SOURCE && !scene_show_source(scene, link))
        scene->message = label("The trace has no stack for this. whywait record takes them.");
}

static void act_on_viewer(struct viewer *viewer, enum action action)
{
    struct scene *scene = &viewer->scene;
    if (action == ACTION_FILTER_THREAD || action == ACTION_FILTER_LOCK ||
        action == ACTION_PROGRAM) {
        filters_offer(scene, &viewer->picker,
                      action == ACTION_PROGRAM       ? PICK_PROGRAM
                      : action == ACTION_FILTER_LOCK ? PICK_OBJECT
                                                     : PICK_THREAD);
    } else if (action == ACTION_SEARCH || action == ACTION_GO_TO) {
        viewer->asking = action;
        viewer->typed = (struct label){0};
    } else if (action == ACTION_PLAY) {
        viewer->playing = true;
        if (scene->place.view != VIEW_TIMELINE)
            stepping_stall(scene, true);
    } else if (action == ACTION_MOUSE) {
        viewer->start.mouse = !viewer->start.mouse;
        term_use_mouse(viewer->start.mouse);
        scene->message = label("The mouse is %s.", viewer->start.mouse ? "on" : "off");
    } else if (action == ACTION_REDRAW) {
        clearok(stdscr, TRUE);
    } else if (action == ACTION_QUIT) {
        viewer->quitting = true;
    }
}

static void act(struct viewer *viewer, enum action action, int key)
{
    struct scene *scene = &viewer->scene;
    if (VIEWS[scene->place.view]->act(scene, action))
        return;
    if (action == ACTION_BACK ||
        (scene->place.view == VIEW_HELP && (action == ACTION_HELP || action == ACTION_QUIT)))
        scene_back(scene);
    else if (action == ACTION_HELP)
        scene_open(scene, VIEW_HELP, EVERYTHING);
    else if (action == ACTION_VIEW)
        turn_to(scene, (unsigned)(key - '1'));
    else if (action == ACTION_NEXT_VIEW || action == ACTION_PREVIOUS_VIEW)
        turn_to(scene, scene->place.tab + (action == ACTION_NEXT_VIEW ? 1 : VIEW_TABS - 1));
    else if (action == ACTION_NEXT_VARIANT || action == ACTION_PREVIOUS_VARIANT)
        change_variant(scene, action == ACTION_NEXT_VARIANT);
    else if (action == ACTION_NEXT_STALL || action == ACTION_PREVIOUS_STALL)
        stepping_stall(scene, action == ACTION_NEXT_STALL);
    else if (action == ACTION_NEXT_MATCH || action == ACTION_PREVIOUS_MATCH)
        find(scene, action == ACTION_NEXT_MATCH);
    else if (action == ACTION_DRILL || action == ACTION_INSPECT || action == ACTION_SOURCE ||
             action == ACTION_WHAT_IF)
        act_on_selection(scene, action);
    else if (action == ACTION_CLEAR_FILTERS)
        filters_clear(scene);
    else if (action == ACTION_MARK)
        mark(scene);
    else if (action == ACTION_COPY)
        copy(scene);
    else
        act_on_viewer(viewer, action);
}

static void take_mouse(struct viewer *viewer)
{
    struct scene *scene = &viewer->scene;
    const struct view *view = VIEWS[scene->place.view];
    MEVENT event;
    if (getmouse(&event) != OK)
        return;
    const bool up = event.bstate & BUTTON4_PRESSED;
    const bool dragged = event.bstate & BUTTON1_RELEASED && has_time_axis(scene) &&
                         abs(event.x - viewer->pressed_at) > 1 &&
                         viewer->pressed_at >= scene->scale.left;
    if (event.bstate & BUTTON1_PRESSED)
        viewer->pressed_at = event.y == TABS_ROW ? 0 : event.x;
    if (up || event.bstate & BUTTON5_PRESSED) {
        const bool zooms = has_time_axis(scene) && event.x >= scene->scale.left;
        if (zooms)
            view->click(scene, -1, event.x);
        act(viewer,
            zooms ? up ? ACTION_ZOOM_IN : ACTION_ZOOM_OUT
            : up  ? ACTION_UP
                  : ACTION_DOWN,
            0);
    } else if (dragged) {
        scene->mark = scene->place.cursor;
        view->click(scene, -1, MAX(event.x, scene->scale.left));
        mark(scene);
    } else if (!(event.bstate & BUTTON1_PRESSED)) {
        return;
    } else if (event.y == TABS_ROW && frame_tab_at(event.x) < VIEW_TABS) {
        turn_to(scene, frame_tab_at(event.x));
    } else if (view->click) {
        view->click(scene, event.y, event.x);
    } else {
        scroll_click(scene_scroll(scene), event.y);
    }
}

static void take_answer(struct viewer *viewer, int key)
{
    struct scene *scene = &viewer->scene;
    const bool entered = keys_action(key) == ACTION_DRILL;
    if (entered && viewer->asking == ACTION_GO_TO) {
        go_to_time(scene, viewer->typed.text);
    } else if (entered) {
        scene->query = viewer->typed;
        if (*scene->query.text)
            find(scene, true);
    }
    if (!prompt_key(&viewer->typed, key) && (entered || key == KEY_ESCAPE))
        viewer->asking = ACTION_NONE;
}

static void count_warnings(struct viewer *viewer)
{
    struct warnings warnings;
    warnings_gather(viewer->scene.analysis, &warnings);
    viewer->warnings = warnings.count;
    warnings_free(&warnings);
}

static void take_key(struct viewer *viewer, int key)
{
    const bool was_playing = viewer->playing;
    if (key == KEY_RESIZE)
        return;
    viewer->scene.message = (struct label){0};
    viewer->playing = false;
    if (key == TERM_CLOSED) {
        viewer->quitting = true;
    } else if (viewer->picker.noun) {
        const enum picking outcome = picker_key(&viewer->picker, key);
        if (outcome == PICKING_ACCEPTED)
            filters_accept(&viewer->scene, &viewer->picker, &viewer->start.choice);
        if (outcome != PICKING_GOES_ON)
            picker_free(&viewer->picker);
        count_warnings(viewer);
    } else if (viewer->asking) {
        take_answer(viewer, key);
    } else if (key == KEY_MOUSE) {
        take_mouse(viewer);
    } else if (!was_playing || keys_action(key) != ACTION_PLAY) {
        act(viewer, keys_action(key), key);
    }
}

static bool show_progress(const char *status)
{
    draw_fill(LINES - 1, 0, ROLE_PLAIN);
    draw_text(LINES - 1, 1, ROLE_WARNING, label("%s. Esc cancels.", status).text);
    refresh();
    return !term_escape_pressed();
}

/* What was cut short by Esc must not pass for the whole. */
static bool recover_from_cancel(struct scene *scene)
{
    if (progress_signal() || progress_check(&(struct error){0}))
        return false;
    progress_resume();
    scene_forget(scene);
    if (scene->history.count)
        scene_back(scene);
    else
        turn_to(scene, VIEW_TIMELINE);
    scene->message = label("Cancelled.");
    return true;
}

static void take_keys(struct viewer *viewer)
{
    int key = term_key(viewer->playing ? PLAY_EVERY : NANOS_MAX);
    if (key == TERM_NO_KEY && viewer->playing) {
        stepping_frame(&viewer->scene, true);
        viewer->playing = !*viewer->scene.message.text;
    }
    /* All that was typed meanwhile comes before the next drawing, so held keys never lag. */
    for (; key != TERM_NO_KEY; key = viewer->quitting ? TERM_NO_KEY : term_key(0)) {
        const enum view_id view = viewer->scene.place.view;
        progress_listen(show_progress);
        take_key(viewer, key);
        /* Some keys need to know how a view is laid out. */
        if (!recover_from_cancel(&viewer->scene) && viewer->scene.place.view != view)
            break;
    }
}

bool viewer_run(struct analysis *analysis, const struct viewer_start *start, struct error *error)
{
    if (!term_open(error))
        return false;
    theme_init();
    term_use_mouse(start->mouse);
    struct viewer viewer = {.start = *start};
    scene_init(&viewer.scene, analysis);
    count_warnings(&viewer);
    if (start->at_stall)
        stepping_stall(&viewer.scene, true);
    while (!viewer.quitting && store_check(analysis->store, error)) {
        progress_listen(show_progress);
        draw(&viewer);
        if (recover_from_cancel(&viewer.scene))
            continue;
        refresh();
        take_keys(&viewer);
    }
    progress_listen(NULL);
    picker_free(&viewer.picker);
    scene_free(&viewer.scene);
    term_close();
    return store_check(analysis->store, error);
}
