#include "ui/charts/steps.h"

#include "base/text.h"
#include "explain/why/playback.h"
#include "present/wording/words.h"
#include "ui/charts/waits.h"

#define BRIEF_STEPS 8

static void draw_bar(int y, int x, enum role role, nanos part, nanos whole)
{
    draw_cell(y, x, role, glyphs_bar((int)(8.0 * (double)part / (double)whole + 0.5)));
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

struct slice *steps_find(const struct analysis *analysis, const struct axis *axis,
                         const struct why *why)
{
    struct slice *steps = mem_alloc((size_t)axis->cells + 1, sizeof *steps);
    if (!why)
        sample_path(analysis, axis, steps);
    for (int cell = 0; why && cell < axis->cells; cell++) {
        const size_t begun = VEC_COUNT_UP_TO(&why->steps, start, axis_time(axis, cell));
        if (begun && why->steps.items[begun - 1].end > axis_time(axis, cell))
            steps[cell] = why->steps.items[begun - 1];
        struct slice turn;
        if (steps[cell].thread &&
            playback_turn_ahead(analysis, steps[cell].thread, axis_time(axis, cell), &turn))
            steps[cell].rival = turn.thread;
    }
    return steps;
}

static enum role role_of_step(const struct analysis *analysis, const struct slice *step)
{
    static const enum role ROLES[BEHAVIOUR_COUNT] = {ROLE_ON_PATH, ROLE_ON_PATH,   ROLE_WOKEN,
                                                     ROLE_WAIT,    ROLE_PREEMPTED, ROLE_UNKNOWN};
    if (step->state != BEHAVIOUR_BLOCKING)
        return waits_role_of_runnable(analysis, step, ROLES[step->state]);
    /* A wait that holds a job up is not idle, whatever it is for. */
    const enum role role = waits_role(analysis, step->thread, step);
    return role == ROLE_IDLE ? ROLE_WAIT : role;
}

static bool same_activity(const struct slice *a, const struct slice *b)
{
    const bool both_run = behaviour_is_running(a->state) && behaviour_is_running(b->state);
    const bool are_alike = a->state == b->state && a->object == b->object && a->rival == b->rival;
    return a->thread == b->thread && (both_run || are_alike);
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
        const bool is_behind = !runs && step->state != BEHAVIOUR_BLOCKING && step->rival;
        if (is_behind) {
            const struct label behind =
                label("behind %s", words_thread(analysis, step->rival).text);
            const struct label brief = label("behind %s", words_plain_name(analysis, step->rival));
            /* A step that is briefer than its cell is only a sample of what the cell holds. */
            if (step->end - step->start >= axis->step && text_width(brief.text) + 2 <= end - first)
                axis_draw_label(axis, y, first, end,
                                theme_label_style(role_of_step(analysis, step)), behind.text,
                                brief.text);
            continue;
        }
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
    struct state_times *cells = cells_read(analysis, axis, &PATH_TRACK, 1);
    for (int cell = 0; cell < axis->cells; cell++) {
        const struct state_times *times = &cells[cell];
        const struct slice most = {.state = (uint8_t)cells_largest_state(times)};
        const nanos running = times->states[BEHAVIOUR_CRUISE] + times->states[BEHAVIOUR_IMPACT];
        if (most.state == BEHAVIOUR_BLOCKING && running)
            draw_bar(y, axis->left + cell, ROLE_ON_PATH, running, cells_total_time(times));
        else if (times->states[most.state])
            draw_glyph(
                y, axis->left + cell,
                role_of_step(analysis, steps[cell].state == most.state ? &steps[cell] : &most));
    }
    free(cells);
}

void steps_draw(const struct analysis *analysis, const struct axis *axis, int y,
                const struct why *why, const struct slice *steps)
{
    if (!why)
        draw_path_mix(analysis, axis, y, steps);
    for (int cell = 0; why && cell < axis->cells; cell++)
        if (steps[cell].thread)
            draw_glyph(y, axis->left + cell, role_of_step(analysis, &steps[cell]));
    label_steps(analysis, axis, y, steps);
}
