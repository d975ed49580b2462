/* The waiter's line beside the releaser's, or any one stack, each with its frames beneath. */
#include "present/wording/source.h"

#include <string.h>

#include "base/text.h"
#include "explain/sites/sites.h"
#include "present/wording/words.h"
#include "ui/navigation.h"
#include "ui/term.h"

#define SIDE_BY_SIDE_COLS 110
#define FRAME_ROWS 8

struct pane {
    struct area area;
    int left, cells;
};

struct source_state {
    stack_id frames[2]; /* the one shown on each side */
    size_t side;        /* that the keys move in */
};

static struct source_state *state_of(const struct view *view)
{
    return view->state;
}

static stack_id stack_of(const struct view *view, size_t side)
{
    return side ? view->about.other_stack : view->about.stack;
}

/* Each side starts at its innermost frame of the program's own that is no wrapper. */
static void open_source(struct view *view)
{
    for (size_t side = 0; side < 2; side++) {
        const stack_id site = sites_place(view->analysis, stack_of(view, side));
        state_of(view)->frames[side] = site ? site : stack_of(view, side);
    }
    state_of(view)->side = !stack_of(view, 0);
}

static struct label title_of(const struct view *view, size_t side)
{
    const struct analysis *analysis = view->analysis;
    const struct link *about = &view->about;
    const struct label who = words_thread(analysis, about->thread);
    const struct label object = words_object(analysis, about->object);
    if (about->target == TO_WAKING)
        return side ? label("%s ends the wait", words_thread(analysis, about->other).text)
                    : label("%s waits %s %s", who.text, nanos_span(about->to - about->from).text,
                            object.text);
    if (about->target == TO_OBJECT)
        return side ? label("Where it was made") : label("The longest wait %s", object.text);
    if (about->target == TO_SOURCE && about->thread)
        return side ? label("Where %s held it up", words_thread(analysis, about->other).text)
                    : label("Where most of the time of %s went", who.text);
    return about->target == TO_THREAD ? label("Where %s was created", who.text) : label("Source");
}

static void put(const struct pane *pane, int y, enum role role, const char *text)
{
    if (y < pane->area.top + pane->area.height)
        draw_within(y, pane->left, pane->cells, theme_style(role), text);
}

static int draw_excerpt(const struct view *view, const struct pane *pane, int y, int rows,
                        stack_id chosen)
{
    const struct trace *trace = view->analysis->trace;
    const struct frame *frame = stacks_frame(&trace->stacks, chosen);
    struct excerpt excerpt;
    source_read(view->analysis, chosen, (uint32_t)MAX(rows - 1, 0) / 2, &excerpt);
    if (!excerpt.path)
        put(pane, y++, ROLE_FAINT,
            frame->file ? label(" %s is not here; try --source-dir.",
                                names_text(&trace->names, frame->file))
                              .text
                        : " This frame has no debug information.");
    for (size_t i = 0; i < excerpt.lines.count; i++) {
        const bool here = excerpt.first + i == frame->line;
        put(pane, y++, here ? ROLE_KEY : ROLE_PLAIN,
            label("%s%5zu  %s", here ? theme_glyph(ROLE_POINTER) : " ", excerpt.first + i,
                  excerpt.lines.items[i].text)
                .text);
    }
    source_free(&excerpt);
    return y;
}

static void draw_pane(const struct view *view, const struct pane *pane, size_t side)
{
    const struct trace *trace = view->analysis->trace;
    const stack_id chosen = state_of(view)->frames[side];
    const bool active = side == state_of(view)->side;
    const int bottom = pane->area.top + pane->area.height;
    draw_fill(pane->area.top, pane->left, ROLE_RULE);
    draw_within(pane->area.top, pane->left + 1, pane->cells - 1,
                theme_style(active ? ROLE_KEY : ROLE_STRONG),
                label(" %s ", title_of(view, side).text).text);
    const int frame_rows = MIN(pane->area.height / 3, FRAME_ROWS);
    int y =
        draw_excerpt(view, pane, pane->area.top + 1, pane->area.height - 1 - frame_rows, chosen);
    int inner = 0;
    for (stack_id id = stack_of(view, side); id && id != chosen;
         id = stacks_frame(&trace->stacks, id)->caller)
        inner++;
    int skipped = inner - (bottom - y - 1) / 3;
    for (stack_id id = stack_of(view, side); id && y < bottom;
         id = stacks_frame(&trace->stacks, id)->caller)
        if (skipped-- <= 0)
            put(pane, y++,
                id != chosen ? ROLE_FAINT
                : active     ? ROLE_KEY
                             : ROLE_STRONG,
                label("%s %s", id == chosen ? "in" : "  ",
                      stacks_describe(&trace->stacks, &trace->names, id).text)
                    .text);
}

static void draw(struct view *view, struct area area)
{
    const bool both = stack_of(view, 0) && stack_of(view, 1);
    const bool beside = both && COLS >= SIDE_BY_SIDE_COLS;
    const int half = both && !beside ? area.height / 2 : area.height;
    for (size_t side = 0; side < 2; side++) {
        const bool second = side && both;
        struct pane pane = {
            {area.top, half}, second && beside ? COLS / 2 : 0, beside ? COLS / 2 - 1 : COLS};
        if (second && !beside)
            pane.area = (struct area){area.top + half, area.height - half};
        if (stack_of(view, side))
            draw_pane(view, &pane, side);
    }
}

static void edit(struct view *view, stack_id chosen)
{
    struct excerpt excerpt;
    source_read(view->analysis, chosen, 0, &excerpt);
    if (!excerpt.path)
        view->nav->message = label("There is no file to open.");
    else if (!term_edit(excerpt.path, excerpt.first))
        view->nav->message = label("The editor failed; set EDITOR.");
    source_free(&excerpt);
}

static bool act(struct view *view, enum action action)
{
    const struct stacks *stacks = &view->analysis->trace->stacks;
    stack_id *chosen = &state_of(view)->frames[state_of(view)->side];
    stack_id inner = stack_of(view, state_of(view)->side);
    while (inner != *chosen && stacks_frame(stacks, inner)->caller != *chosen)
        inner = stacks_frame(stacks, inner)->caller;
    if (action == ACTION_DOWN)
        *chosen =
            stacks_frame(stacks, *chosen)->caller ? stacks_frame(stacks, *chosen)->caller : *chosen;
    else if (action == ACTION_UP)
        *chosen = inner;
    else if (action == ACTION_LEFT || action == ACTION_RIGHT)
        state_of(view)->side ^= stack_of(view, !state_of(view)->side) != 0;
    else if (action == ACTION_EDIT)
        edit(view, *chosen);
    else if (action == ACTION_DRILL && view->about.to)
        navigation_show_moment(view->nav, view->about);
    else
        return false;
    return true;
}

static struct link selected(struct view *view)
{
    return view->about.target == TO_SOURCE ? EVERYTHING : view->about;
}

static bool find(struct view *view, bool forward)
{
    const struct trace *trace = view->analysis->trace;
    stack_id *chosen = &state_of(view)->frames[state_of(view)->side];
    const stack_id before = *chosen;
    for (stack_id last = 0; last != *chosen;) {
        last = *chosen;
        act(view, forward ? ACTION_DOWN : ACTION_UP);
        if (strcasestr(stacks_describe(&trace->stacks, &trace->names, *chosen).text,
                       view->query->text))
            return true;
    }
    *chosen = before;
    return false;
}

const struct view_type SOURCE_VIEW = {
    .name = "Source",
    .hints = HINTS(ACTION_DRILL, ACTION_BACK, ACTION_EDIT, ACTION_DOWN, ACTION_LEFT),
    .state_size = sizeof(struct source_state),
    .open = open_source,
    .draw = draw,
    .act = act,
    .selected = selected,
    .find = find,
};
