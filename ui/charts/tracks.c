#include "ui/charts/tracks.h"
#include "ui/charts/network_roles.h"

#include <math.h>

#include "base/text.h"
#include "explain/sites/sites.h"
#include "explain/sites/whole_waits.h"
#include "explain/thresholds.h"
#include "explain/why/playback.h"
#include "present/wording/words.h"

#define BRIEF_STEPS 8

struct state_times *tracks_state_times(const struct analysis *analysis, const struct axis *axis,
                                       const struct track *tracks, size_t count)
{
    struct state_times *cells = mem_alloc(count * (size_t)axis->cells, sizeof *cells);
    store_state_times(analysis->store, tracks, count, axis_columns(axis), cells);
    return cells;
}

nanos tracks_total_time(const struct state_times *times)
{
    nanos total = 0;
    for (size_t state = 0; state < SLICE_STATES; state++)
        total += times->states[state];
    return total;
}

static size_t largest_state(const struct state_times *times)
{
    size_t largest = 0;
    for (size_t state = 1; state < SLICE_STATES; state++)
        if (times->states[state] > times->states[largest])
            largest = state;
    return largest;
}

static void draw_bar(int y, int x, enum role role, nanos part, nanos whole)
{
    draw_cell(y, x, role, glyphs_bar((int)(8.0 * (double)part / (double)whole + 0.5)));
}

/* How a stretch off the CPU is drawn. */
struct wait_look {
    enum role role;
    struct label name;
};

/* ROLE_COUNT for a reason that says no more than the object does. */
static enum role role_of_reason(enum reason_kind kind)
{
    static const enum role ROLES[WHAT_COUNT] = {
        [WHAT_PEER] = ROLE_PEER,         [WHAT_DISK] = ROLE_DISK,
        [WHAT_MEMORY] = ROLE_MEMORY,     [WHAT_KERNEL_LOCK] = ROLE_KERNEL_LOCK,
        [WHAT_QUOTA] = ROLE_QUOTA,       [WHAT_COLLECTOR] = ROLE_COLLECTOR,
        [WHAT_KERNEL] = ROLE_KERNEL_WAIT};
    if (REASON_KINDS[kind].what == WHAT_NETWORK)
        return network_role(kind);
    const enum role role = kind == REASON_DNS ? ROLE_DNS : ROLES[REASON_KINDS[kind].what];
    return REASON_KINDS[kind].for_work ? ROLE_IDLE : role ? role : ROLE_COUNT;
}

static struct wait_look look_of_wait(const struct analysis *analysis, thread_id thread,
                                     const struct slice *wait)
{
    const struct object *object = trace_object(analysis->trace, wait->object);
    const struct wait_reason reason = sites_reason(analysis, wait);
    const struct label name = label("%s", trace_object_name(analysis->trace, wait->object));
    if (role_of_reason(reason.kind) != ROLE_COUNT)
        return (struct wait_look){role_of_reason(reason.kind),
                                  label("%s", reason.subject ? reason.subject : name.text)};
    if (sites_is_lock(analysis, thread, wait))
        return (struct wait_look){ROLE_LOCK_WAIT, words_lock(analysis, wait)};
    if (thread && sites_is_for_work(analysis, thread, wait))
        return (struct wait_look){ROLE_IDLE, name};
    return (struct wait_look){object->kind == OBJECT_SLEEP ? ROLE_SLEEP : ROLE_WAIT, name};
}

/* Of a slice or a step that wants a CPU. */
static enum role role_of_runnable(const struct analysis *analysis, const struct slice *slice,
                                  enum role usual)
{
    static const enum role ROLES[REASON_KIND_COUNT] = {[REASON_QUOTA] = ROLE_QUOTA,
                                                       [REASON_STEAL] = ROLE_STEAL,
                                                       [REASON_INTERRUPTS] = ROLE_INTERRUPTS,
                                                       [REASON_IDLE_CPU] = ROLE_IDLE_CPU};
    const enum role role = ROLES[reasons_get(&analysis->trace->reasons, slice->reason).kind];
    return role ? role : usual;
}

static bool only_waits(const struct state_times *times)
{
    return times->states[STATE_WAITING] > 0 &&
           times->states[STATE_WAITING] == tracks_total_time(times);
}

/* The bar's height is the share that the thread ran. Wanting a CPU shows once it is a third. */
static void draw_busy_cell(const struct analysis *analysis, const struct axis *axis, int y,
                           int cell, thread_id thread, const struct state_times *times)
{
    const int x = axis->left + cell;
    const nanos running = times->states[STATE_RUNNING];
    struct state_times active = *times;
    active.states[STATE_WAITING] = 0;
    const size_t most = largest_state(&active);
    const int eighths = (int)(8.0 * (double)running / (double)axis->step + 0.5);
    struct slice middle = {0};
    if (running && (most == STATE_RUNNING || active.states[most] * 3 < axis->step)) {
        draw_bar(y, x, ROLE_RUNNING, running, axis->step);
        if (active.states[STATE_PREEMPTED] * 3 >= axis->step)
            draw_bar_on_preempted(y, x, glyphs_bar(eighths));
    } else if (most == STATE_UNKNOWN) {
        draw_glyph(y, x, ROLE_UNKNOWN);
    } else if (active.states[most]) {
        if (analysis->trace->reasons.all.count)
            store_slice_at(analysis->store, track_of_thread(thread), axis_time(axis, cell),
                           &middle);
        const enum role role =
            role_of_runnable(analysis, &middle, most == STATE_WOKEN ? ROLE_WOKEN : ROLE_PREEMPTED);
        draw_glyph(y, x, role);
        if (role == ROLE_PREEMPTED && eighths > 0)
            draw_bar_on_preempted(y, x, glyphs_bar(eighths));
    }
}

/* The wait that fills a cell, with its end and its ending taken from its last part. */
static struct slice wait_in(const struct analysis *analysis, const struct axis *axis,
                            thread_id thread, int cell, nanos *part_end)
{
    const nanos born = trace_thread(analysis->trace, thread)->start;
    struct slice part = {0};
    store_slice_at(analysis->store, track_of_thread(thread),
                   MAX(axis->from + axis->step * cell, born), &part);
    struct slice whole = playback_last_part(analysis, thread, &part);
    whole.since = MIN(whole.since, part.since);
    whole.stack = whole.stack ? whole.stack : part.stack;
    *part_end = part.end;
    return whole;
}

/* A wait that was interrupted and taken up again has one label across all its parts. */
struct wait_label {
    struct slice wait;
    struct wait_look look;
    int first, end; /* cells */
};

static void draw_wait_label(const struct analysis *analysis, const struct axis *axis, int y,
                            thread_id thread, const struct wait_label *pending)
{
    const struct wait_look *look = &pending->look;
    /* Most rows of a server are idle, and their labels would drown the rest. */
    if (pending->first == pending->end ||
        !filter_has_object(&analysis->filter, pending->wait.object) ||
        (look->role == ROLE_IDLE && analysis->diagnosis.lead == JOB_REQUEST))
        return;
    /* Its earlier parts may be out of sight. */
    const nanos since = pending->first == 0 && look->role == ROLE_LOCK_WAIT
                            ? whole_waits_first_began(analysis, thread, &pending->wait)
                            : pending->wait.since;
    /* A lock that is known only by its place has a phrase for a name, which does not bear cutting.
     */
    const struct object *object = trace_object(analysis->trace, pending->wait.object);
    const bool is_too_long = look->role == ROLE_LOCK_WAIT && !object_is_lock(object) &&
                             !object_is_futex(object) &&
                             text_width(look->name.text) + 2 > pending->end - pending->first;
    axis_draw_label(
        axis, y, pending->first, pending->end, theme_style(look->role),
        label("%s, %s", look->name.text, nanos_span(pending->wait.end - since).text).text,
        is_too_long ? "a lock" : look->name.text);
}

void tracks_draw_thread(const struct analysis *analysis, const struct axis *axis, int y,
                        thread_id thread, const struct state_times *cells)
{
    struct wait_label pending = {0};
    for (int cell = 0; cell < axis->cells;) {
        if (!only_waits(&cells[cell])) {
            draw_busy_cell(analysis, axis, y, cell, thread, &cells[cell]);
            cell++;
            continue;
        }
        nanos part_end = 0;
        const struct slice wait = wait_in(analysis, axis, thread, cell, &part_end);
        if (pending.first == pending.end || wait.end != pending.wait.end) {
            draw_wait_label(analysis, axis, y, thread, &pending);
            pending = (struct wait_label){wait, look_of_wait(analysis, thread, &wait), cell, cell};
        }
        /* Under a lock filter, other waits fade into the background. */
        const enum role role = pending.look.role;
        const bool wanted = filter_has_object(&analysis->filter, wait.object);
        do
            draw_cell(y, axis->left + cell++, wanted ? role : ROLE_FAINT, theme_glyph(role));
        while (cell < axis->cells && only_waits(&cells[cell]) && axis_time(axis, cell) < part_end);
        pending.end = cell;
    }
    draw_wait_label(analysis, axis, y, thread, &pending);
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
            draw_cell(
                y, axis->left + cell, ROLE_RUNNING,
                glyphs_bar(
                    (int)(8 * running / (double)MIN(count, analysis->program.key.cpus) + 0.5)));
    }
    free(cells);
}

void tracks_draw_slowest(const struct axis *axis, int y, const struct latency_grid *grid)
{
    const double median = (double)MAX(grid->all.lengths.median, 1);
    /* Where none stands out, none is drawn as if it did. */
    const double range = log(MAX((double)grid->all.lengths.most / median, UNUSUAL_TIMES));
    for (int cell = 0; cell < axis->cells; cell++) {
        const struct distribution *lengths = &grid->items[cell].lengths;
        const double height = log(MAX((double)lengths->most / median, 1)) / range;
        if (lengths->count)
            draw_cell(y, axis->left + cell, ROLE_JOB, glyphs_bar((int)lround(1 + 7 * height)));
    }
}

static void sample_path(const struct analysis *analysis, const struct axis *axis,
                        struct slice *steps)
{
    for (int cell = 0, brief = 0; cell < axis->cells; cell++) {
        /* Where steps are far shorter than cells, each look costs a block and is only a sample. */
        if (brief > BRIEF_STEPS && cell % BRIEF_STEPS)
            continue;
        const bool found = playback_path_step(analysis, axis_time(axis, cell), &steps[cell]);
        brief = found && axis_is_brief(axis, &steps[cell]) ? brief + 1 : 0;
    }
}

struct slice *tracks_steps(const struct analysis *analysis, const struct axis *axis,
                           const struct why *why)
{
    struct slice *steps = mem_alloc((size_t)axis->cells + 1, sizeof *steps);
    if (!why)
        sample_path(analysis, axis, steps);
    for (int cell = 0; why && cell < axis->cells; cell++) {
        const size_t begun = VEC_COUNT_UP_TO(&why->steps, start, axis_time(axis, cell));
        if (begun && why->steps.items[begun - 1].end > axis_time(axis, cell))
            steps[cell] = why->steps.items[begun - 1];
    }
    return steps;
}

static enum role role_of_step(const struct analysis *analysis, const struct slice *step)
{
    static const enum role ROLES[BEHAVIOUR_COUNT] = {ROLE_ON_PATH, ROLE_ON_PATH,   ROLE_WOKEN,
                                                     ROLE_WAIT,    ROLE_PREEMPTED, ROLE_UNKNOWN};
    if (step->state != BEHAVIOUR_BLOCKING)
        return role_of_runnable(analysis, step, ROLES[step->state]);
    /* A wait that holds a job up is not idle, whatever it is for. */
    const enum role role = look_of_wait(analysis, step->thread, step).role;
    return role == ROLE_IDLE ? ROLE_WAIT : role;
}

static bool same_activity(const struct slice *a, const struct slice *b)
{
    const bool both_run = behaviour_is_running(a->state) && behaviour_is_running(b->state);
    return a->thread == b->thread && (both_run || (a->state == b->state && a->object == b->object));
}

static void label_steps(const struct analysis *analysis, const struct axis *axis, int y,
                        const struct slice *steps)
{
    for (int first = 0, end = 0; first < axis->cells; first = end) {
        while (end < axis->cells && same_activity(&steps[end], &steps[first]))
            end++;
        const struct slice *step = &steps[first];
        const struct label who = words_thread(analysis, step->thread);
        const bool runs = behaviour_is_running(step->state);
        const bool has_namesakes =
            analysis->namesakes[trace_thread(analysis->trace, step->thread)->name];
        /* Cut short, the name of one of many like threads would not say which. */
        if (step->thread && (!has_namesakes || text_width(who.text) + 2 <= end - first))
            axis_draw_label(axis, y, first, end, theme_label_style(role_of_step(analysis, step)),
                            runs ? who.text
                                 : label("%s %s", who.text, words_step(analysis, step).text).text,
                            who.text);
    }
}

/* Where a cell holds many steps of the critical path, it shows their mix and not one of them. */
static void draw_path_mix(const struct analysis *analysis, const struct axis *axis, int y,
                          const struct slice *steps)
{
    struct state_times *cells = tracks_state_times(analysis, axis, &PATH_TRACK, 1);
    for (int cell = 0; cell < axis->cells; cell++) {
        const struct state_times *times = &cells[cell];
        const struct slice most = {.state = (uint8_t)largest_state(times)};
        const nanos running = times->states[BEHAVIOUR_CRUISE] + times->states[BEHAVIOUR_IMPACT];
        if (most.state == BEHAVIOUR_BLOCKING && running)
            draw_bar(y, axis->left + cell, ROLE_ON_PATH, running, tracks_total_time(times));
        else if (times->states[most.state])
            draw_glyph(
                y, axis->left + cell,
                role_of_step(analysis, steps[cell].state == most.state ? &steps[cell] : &most));
    }
    free(cells);
}

void tracks_draw_steps(const struct analysis *analysis, const struct axis *axis, int y,
                       const struct why *why, const struct slice *steps)
{
    if (!why)
        draw_path_mix(analysis, axis, y, steps);
    for (int cell = 0; why && cell < axis->cells; cell++)
        if (steps[cell].thread)
            draw_glyph(y, axis->left + cell, role_of_step(analysis, &steps[cell]));
    label_steps(analysis, axis, y, steps);
}
