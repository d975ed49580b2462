#include "ui/charts/tracks.h"

#include "base/text.h"

#define BRIEF_STEPS 8

struct state_times *tracks_state_times(const struct analysis *analysis, const struct axis *axis,
                                       const struct track *tracks, size_t count)
{
    struct state_times *cells = mem_alloc(count * (size_t)axis->cells, sizeof *cells);
    store_state_times(analysis->store, tracks, count,
                      (struct columns){axis->from, axis->step, (size_t)axis->cells}, cells);
    return cells;
}

struct slice *tracks_path_steps(const struct analysis *analysis, const struct axis *axis)
{
    struct slice *steps = mem_alloc((size_t)axis->cells + 1, sizeof *steps);
    for (int cell = 0, brief = 0; cell < axis->cells; cell++) {
        /* Where steps are far shorter than cells, each look costs a block and is only a sample. */
        if (brief > BRIEF_STEPS && cell % BRIEF_STEPS)
            continue;
        const bool found =
            store_slice_at(analysis->store, PATH_TRACK, axis_time(axis, cell), &steps[cell]);
        brief = found && axis_is_brief(axis, &steps[cell]) ? brief + 1 : 0;
    }
    return steps;
}

static nanos total_time(const struct state_times *times)
{
    nanos total = 0;
    for (size_t state = 0; state < SLICE_STATES; state++)
        total += times->states[state];
    return total;
}

/* Among the states from `first` on. */
static size_t largest_state(const struct state_times *times, size_t first)
{
    size_t largest = first;
    for (size_t state = first; state < SLICE_STATES; state++)
        if (times->states[state] > times->states[largest])
            largest = state;
    return largest;
}

static void draw_bar(int y, int x, enum role role, nanos part, nanos whole)
{
    draw_cell(y, x, role, theme_bar((int)(8.0 * (double)part / (double)whole + 0.5)));
}

void tracks_draw_concurrency(const struct analysis *analysis, const struct axis *axis, int y)
{
    struct state_times *cells = tracks_state_times(analysis, axis, &CONCURRENCY_TRACK, 1);
    for (int cell = 0; cell < axis->cells; cell++) {
        const struct state_times *times = &cells[cell];
        const nanos total = total_time(times);
        const int x = axis->left + cell;
        const size_t level = largest_state(times, LEVEL_IDLE);
        if (total == 0)
            continue;
        if (level == LEVEL_IDLE && times->states[LEVEL_IDLE] < total) {
            draw_cell(y, x, ROLE_IDLE, theme_glyph(ROLE_SERIAL)); /* a burst in an idle stretch */
        } else if (level == LEVEL_UNDER && !text_is_ascii()) {
            const double share = times->active_time / (double)total / analysis->program.key.cpus;
            draw_cell(y, x, ROLE_UNDER, theme_bar(CLAMP((int)(6 * share + 0.5), 2, 5)));
        } else {
            draw_glyph(y, x, (enum role)(ROLE_IDLE + level));
        }
    }
    free(cells);
}

static enum role path_role(size_t behaviour)
{
    return theme_role_of((enum tone)(TONE_BEHAVIOUR + behaviour));
}

static bool same_activity(const struct slice *a, const struct slice *b)
{
    return a->thread == b->thread && a->state == b->state && a->object == b->object;
}

static void label_path(const struct analysis *analysis, const struct axis *axis, int y)
{
    struct slice *steps = tracks_path_steps(analysis, axis);
    struct slice run = {0};
    for (int cell = 0, first = 0; cell <= axis->cells; cell++) {
        const struct slice step = steps[cell];
        if (same_activity(&step, &run))
            continue;
        const bool blocking = run.state == BEHAVIOUR_BLOCKING;
        const char *who = trace_thread_name(analysis->trace, run.thread);
        const char *what = blocking ? trace_object_name(analysis->trace, run.object) : "";
        if (run.thread)
            axis_draw_label(axis, y, first, cell,
                            blocking ? theme_style(ROLE_PLAIN)
                                     : theme_style(path_role(run.state)) | A_REVERSE,
                            blocking ? label("%s: %s", who, what).text : who, who);
        run = step;
        first = cell;
    }
    free(steps);
}

void tracks_draw_path(const struct analysis *analysis, const struct axis *axis, int y)
{
    struct state_times *cells = tracks_state_times(analysis, axis, &PATH_TRACK, 1);
    for (int cell = 0; cell < axis->cells; cell++) {
        const struct state_times *times = &cells[cell];
        const size_t most = largest_state(times, 0);
        const nanos impact = times->states[BEHAVIOUR_IMPACT];
        const nanos running = times->states[BEHAVIOUR_CRUISE] + impact;
        if (most == BEHAVIOUR_BLOCKING && running)
            draw_bar(y, axis->left + cell, impact * 2 > running ? ROLE_IMPACT : ROLE_RUNNING,
                     running, total_time(times));
        else if (times->states[most])
            draw_glyph(y, axis->left + cell, path_role(most));
    }
    free(cells);
    label_path(analysis, axis, y);
}

static bool only_waits(const struct state_times *times)
{
    return times->states[STATE_WAITING] > 0 && times->states[STATE_WAITING] == total_time(times);
}

/* The bar's height is the share that the thread ran, and is never nothing if it ran at all. */
static void draw_busy_cell(int y, int x, const struct state_times *times, nanos step)
{
    static const enum role ROLES[STATE_COUNT] = {ROLE_RUNNING, ROLE_WOKEN, ROLE_PREEMPTED,
                                                 ROLE_WAIT, ROLE_UNKNOWN};
    const nanos running = times->states[STATE_RUNNING];
    struct state_times active = *times;
    active.states[STATE_WAITING] = 0;
    const size_t most = largest_state(&active, 0);
    if (running && (most == STATE_RUNNING || active.states[most] * 3 < step))
        draw_bar(y, x, ROLE_RUNNING, running, step);
    else if (most < STATE_COUNT && active.states[most])
        draw_glyph(y, x, ROLES[most]);
}

static enum role wait_role(const struct analysis *analysis, object_id id)
{
    const struct object *object = trace_object(analysis->trace, id);
    if (object_is_lock(object))
        return ROLE_LOCK_WAIT;
    return object->kind == OBJECT_SLEEP ? ROLE_SLEEP : ROLE_WAIT;
}

/* Draws the wait that fills cell `first`, and returns the cell after it. */
static int draw_wait(const struct analysis *analysis, const struct axis *axis, int y,
                     thread_id thread, const struct state_times *cells, int first)
{
    const nanos born = trace_thread(analysis->trace, thread)->start;
    struct slice wait = {0};
    store_slice_at(analysis->store, track_of_thread(thread),
                   MAX(axis->from + axis->step * first, born), &wait);
    const enum role role = wait_role(analysis, wait.object);
    /* Under a lock filter, other waits fade into the background. */
    const bool wanted = filter_has_object(&analysis->filter, wait.object);
    int end = first;
    do
        draw_cell(y, axis->left + end++, wanted ? role : ROLE_FAINT, theme_glyph(role));
    while (end < axis->cells && only_waits(&cells[end]) && axis_time(axis, end) < wait.end);
    const char *name = trace_object_name(analysis->trace, wait.object);
    if (wanted)
        axis_draw_label(axis, y, first, end, theme_style(role),
                        label("%s, %s", name, nanos_span(wait.end - wait.start).text).text, name);
    return end;
}

void tracks_draw_thread(const struct analysis *analysis, const struct axis *axis, int y,
                        thread_id thread, const struct state_times *cells)
{
    for (int cell = 0; cell < axis->cells;) {
        if (only_waits(&cells[cell])) {
            cell = draw_wait(analysis, axis, y, thread, cells, cell);
        } else {
            draw_busy_cell(y, axis->left + cell, &cells[cell], axis->step);
            cell++;
        }
    }
}

void tracks_draw_load(const struct analysis *analysis, const struct axis *axis, int y,
                      const struct track *tracks, size_t count)
{
    struct state_times *cells = tracks_state_times(analysis, axis, tracks, count);
    for (int cell = 0; cell < axis->cells; cell++) {
        double running = 0;
        for (size_t i = 0; i < count; i++)
            running += (double)cells[i * (size_t)axis->cells + (size_t)cell].states[STATE_RUNNING] /
                       (double)axis->step;
        if (running > 0)
            draw_cell(y, axis->left + cell, ROLE_LOAD,
                      theme_bar((int)(8 * running / (double)MIN(count, analysis->program.key.cpus) +
                                      0.5)));
    }
    free(cells);
}

static int draw_key(int y, int x, enum role role, const char *name, int gap)
{
    if (x + 2 > COLS)
        return x;
    return draw_text(y, draw_glyph(y, x, role) + gap, ROLE_FAINT, name) + 1 + gap;
}

void tracks_draw_legend(struct area area)
{
    static const char *const THREAD_KEYS[] = {"running", "woken", "preempted", "lock",
                                              "wait",    "sleep", "unknown"};
    const int gap = COLS >= 110;
    int x = area.height > 0 ? draw_key(area.top, 1, ROLE_ON_PATH, "on the path", gap) : COLS;
    for (size_t i = 0; i < COUNT_OF(THREAD_KEYS); i++)
        x = draw_key(area.top, x, (enum role)(ROLE_RUNNING + i), THREAD_KEYS[i], gap);
    if (area.height < 2)
        return;
    x = 1;
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        x = draw_key(area.top + 1, x, (enum role)(ROLE_IDLE + level), LEVEL_NAMES[level], gap);
    x = draw_text(area.top + 1, x + 1, ROLE_FAINT, "path: ");
    for (enum behaviour how = 0; how <= BEHAVIOUR_BLOCKING; how++)
        x = draw_key(area.top + 1, x, path_role(how), BEHAVIOUR_NAMES[how], gap);
}
