/* The frame around the views, and the loop that reads keys. */
#include "ui/viewer.h"

#include "analysis/warnings.h"
#include "base/progress.h"
#include "base/text.h"
#include "ui/filters.h"
#include "ui/stepping.h"
#include "ui/term.h"
#include "ui/view.h"

#define COLS_MIN 30
#define LINES_MIN 9

static const struct view *const VIEWS[VIEW_COUNT] = {
    [VIEW_SUMMARY] = &SUMMARY_VIEW, [VIEW_TIMELINE] = &TIMELINE_VIEW,
    [VIEW_THREADS] = &THREADS_VIEW, [VIEW_OBJECTS] = &OBJECTS_VIEW,
    [VIEW_STALLS] = &STALLS_VIEW,   [VIEW_TRANSITIONS] = &TRANSITIONS_VIEW,
    [VIEW_HELP] = &HELP_VIEW,
};

struct viewer {
    struct scene scene;
    struct picker picker; /* open while it has a noun */
    const char *title;
    size_t warnings;
    bool quitting;
};

static struct label header_notes(const struct viewer *viewer)
{
    const struct filter *filter = &viewer->scene.analysis->filter;
    struct label notes = {0};
    if (filter->threads)
        notes = label(" thread: %s ", filter->thread_label.text);
    if (filter->objects)
        notes = label("%s lock: %s ", notes.text, filter->object_label.text);
    if (filter->from > 0 || filter->to < NANOS_MAX)
        notes = label("%s clipped ", notes.text);
    if (!*notes.text && viewer->warnings)
        notes = label(" %s ", label_count(viewer->warnings, "warning").text);
    return notes;
}

/* Where room is short the program's name outlasts the rest. */
static void draw_header(const struct viewer *viewer)
{
    const struct analysis *analysis = viewer->scene.analysis;
    const struct program *program = &analysis->program;
    const struct label notes = header_notes(viewer);
    const int room = GREATER(COLS - text_width(notes.text) - 2,
                             LESSER(text_width(program->name.text), COLS / 3));
    const struct label facts = label(
        "%s  %s, %s  %s", program->name.text, label_count(program->threads.count, "thread").text,
        label_count(program->key.cpus, "CPU").text,
        nanos_span(analysis->totals.end - analysis->totals.start).text);
    const struct label whole = label("whywait  %s  %s", viewer->title, facts.text);
    const char *text = text_width(whole.text) <= room   ? whole.text
                       : text_width(facts.text) <= room ? facts.text
                                                        : program->name.text;
    draw_fill(0, 0, ROLE_BAR);
    draw_within(0, 1, room, theme_style(ROLE_BAR), text);
    draw_text(0, room + 2, ROLE_WARNING, notes.text);
}

static enum view_id tab_of(enum view_id view)
{
    return view == VIEW_TRANSITIONS ? VIEW_OBJECTS : view;
}

static void draw_tabs(enum view_id current)
{
    int x = 0;
    for (enum view_id view = 0; view < VIEW_TABS; view++) {
        const bool chosen = view == tab_of(current);
        x = draw_text(1, x, chosen ? ROLE_KEY : ROLE_FAINT,
                      label(chosen ? "[%u %s]" : " %u %s ", view + 1, VIEWS[view]->name).text);
    }
}

static void draw(struct viewer *viewer)
{
    struct scene *scene = &viewer->scene;
    const struct view *view = VIEWS[scene->place.view];
    erase();
    if (COLS < COLS_MIN || LINES < LINES_MIN) {
        draw_text(0, 0, ROLE_PLAIN, "Too small. q quits.");
        return;
    }
    draw_header(viewer);
    draw_tabs(scene->place.view);
    if (viewer->picker.noun) {
        picker_draw(&viewer->picker, (struct area){2, LINES - 2});
        return;
    }
    view->draw(scene, (struct area){2, LINES - 3});
    keys_draw_hints(LINES - 1, view->hints);

    /* Over the legend, so that nothing moves. */
    struct page message = view_page();
    page_add_text(&message, LINE_WARNING, 0, scene->message.text);
    const int rows = LESSER((int)message.lines.count, 3);
    for (int y = LINES - 1 - rows; y < LINES - 1; y++)
        draw_fill(y, 0, ROLE_PLAIN);
    draw_page((struct area){LINES - 1 - rows, rows}, &message);
}

static void turn_to(struct scene *scene, enum view_id view)
{
    scene->history.count = 0;
    scene->place.view = view % VIEW_TABS;
}

static void act(struct viewer *viewer, int key)
{
    struct scene *scene = &viewer->scene;
    const enum view_id view = scene->place.view;
    const enum action action = keys_action(key);
    if (action == ACTION_BACK ||
        (view == VIEW_HELP && (action == ACTION_HELP || action == ACTION_QUIT)))
        scene_back(scene);
    else if (action == ACTION_QUIT)
        viewer->quitting = true;
    else if (action == ACTION_HELP)
        scene_drill(scene, VIEW_HELP);
    else if (action == ACTION_VIEW)
        turn_to(scene, (enum view_id)(key - '1'));
    else if (action == ACTION_NEXT_VIEW || action == ACTION_PREVIOUS_VIEW)
        turn_to(scene, tab_of(view) + (action == ACTION_NEXT_VIEW ? 1 : VIEW_TABS - 1));
    else if (action == ACTION_NEXT_STALL || action == ACTION_PREVIOUS_STALL)
        stepping_stall(scene, action == ACTION_NEXT_STALL);
    else if (action == ACTION_FILTER_THREAD || action == ACTION_FILTER_LOCK)
        filters_offer(scene, &viewer->picker, action == ACTION_FILTER_LOCK);
    else if (action == ACTION_CLEAR_FILTERS)
        filters_clear(scene);
    else if (action == ACTION_REDRAW)
        clearok(stdscr, TRUE);
    else
        VIEWS[view]->act(scene, action);
}

static void take_key(struct viewer *viewer, int key)
{
    if (key == TERM_CLOSED) {
        viewer->quitting = true;
    } else if (viewer->picker.noun) {
        const enum picking outcome = picker_key(&viewer->picker, key);
        if (outcome == PICKING_ACCEPTED)
            filters_accept(&viewer->scene, &viewer->picker);
        if (outcome != PICKING_GOES_ON)
            picker_free(&viewer->picker);
    } else if (key != KEY_RESIZE) {
        viewer->scene.message = (struct label){0};
        act(viewer, key);
    }
}

static bool show_progress(const char *status)
{
    draw_fill(LINES - 1, 0, ROLE_PLAIN);
    draw_text(LINES - 1, 1, ROLE_WARNING, label("%s. Esc cancels.", status).text);
    refresh();
    const int key = term_key(false);
    if (key > 0 && key != KEY_ESCAPE)
        ungetch(key);
    return key != KEY_ESCAPE;
}

/* A list that was cut short by Esc must not pass for the whole. */
static void recover_from_cancel(struct scene *scene)
{
    struct error error;
    if (progress_check(&error))
        return;
    progress_resume();
    scene->handoffs_of = 0;
    scene_back(scene);
    scene->message = label("Cancelled.");
}

static void greet(struct viewer *viewer, bool at_stall)
{
    struct warnings warnings;
    warnings_gather(viewer->scene.analysis, &warnings);
    viewer->warnings = warnings.count;
    if (warnings.count)
        viewer->scene.message = label("Warning: %s.%s", warnings.items[0].text,
                                      warnings.count > 1 ? " Press 1 for the others." : "");
    if (at_stall)
        stepping_stall(&viewer->scene, true);
}

bool viewer_run(struct analysis *analysis, const char *title, bool at_stall, struct error *error)
{
    if (!term_open(error))
        return false;
    theme_init();
    struct viewer viewer = {.title = title};
    scene_init(&viewer.scene, analysis);
    greet(&viewer, at_stall);
    while (!viewer.quitting && store_check(analysis->store, error)) {
        progress_listen(show_progress);
        draw(&viewer);
        if (!progress_signal() && !progress_check(error)) {
            recover_from_cancel(&viewer.scene);
            continue;
        }
        refresh();
        /* All that was typed meanwhile comes before the next drawing, so held keys never lag. */
        for (int key = term_key(true); key != TERM_NO_KEY;
             key = viewer.quitting ? TERM_NO_KEY : term_key(false)) {
            progress_listen(show_progress);
            take_key(&viewer, key);
            recover_from_cancel(&viewer.scene);
        }
    }
    progress_listen(NULL);
    picker_free(&viewer.picker);
    scene_free(&viewer.scene);
    term_close();
    return store_check(analysis->store, error);
}
