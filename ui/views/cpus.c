/* Who ran on each CPU, on the timeline's axis; and the same as tables. */
#include "present/wording/clock.h"
#include "present/wording/words.h"
#include "ui/charts/legend.h"
#include "ui/charts/stretches.h"
#include "ui/marks.h"
#include "ui/search.h"

#define TITLE_CELLS 15
#define RIVALS_SHOWN 20

static void update(struct view *view)
{
    const struct totals *totals = &view->analysis->totals;
    if (!view->nav->at.thread && totals->threads.count)
        view->nav->at.thread = totals->threads.items->thread;
}

static void fill_rivals(struct page *page, const struct analysis *analysis, struct link about)
{
    page_add_heading(
        page, label("Who kept %s off a CPU", words_thread(analysis, about.thread).text).text);
    if (!page_puts_off(page, "This is still being added up."))
        page_add_table(page, table_of_rivals(analysis, about), RIVALS_SHOWN, PAGE_INDENT);
}

static void finish(struct view *view)
{
    pager_finish(&view->pager, view->analysis, fill_rivals);
}

static bool turn_at_cursor(struct view *view, struct slice *turn)
{
    return store_slice_at(view->analysis->store,
                          (struct track){TRACK_CPU, (uint32_t)view->scroll.selected},
                          view->nav->at.cursor, turn);
}

static struct label describe_runner(const struct analysis *analysis, thread_id thread)
{
    const struct trace *trace = analysis->trace;
    const struct process *process = trace_process(trace, trace_thread(trace, thread)->process);
    const struct label who = words_thread(analysis, thread);
    if (analysis->program.members[thread] || !process->cgroup)
        return who;
    return label("%s, in cgroup %s,", who.text, names_text(&trace->names, process->cgroup));
}

static struct label describe_turn(struct view *view)
{
    struct slice turn = {.state = STATE_UNKNOWN};
    turn_at_cursor(view, &turn);
    const struct label length = nanos_span(turn.end - turn.start);
    const struct label what =
        turn.thread
            ? label("%s runs %s", describe_runner(view->analysis, turn.thread).text, length.text)
        : turn.state == STATE_WAITING ? label("idle for %s", length.text)
                                      : label("unseen");
    return label("CPU %zu at %s: %s", view->scroll.selected,
                 clock_words(view->analysis, view->nav->at.cursor, MICROSECOND).text, what.text);
}

static void draw(struct view *view, struct area area)
{
    struct scroll *scroll = &view->scroll;
    scroll_fit(scroll, trace_cpus_shown(view->analysis->trace),
               area.height - 3 - MIN(area.height / 3, 10));
    scroll->y = area.top + 1;
    view->axis = axis_of(TITLE_CELLS, view->nav->at.from, view->nav->at.length);
    axis_draw_ruler(view->analysis, &view->axis, area.top);
    int y = scroll->y;
    for (size_t cpu = scroll->top; cpu < scroll_end(scroll); cpu++, y++) {
        if (cpu == scroll->selected)
            draw_glyph(y, 0, ROLE_POINTER);
        draw_text(y, 1, cpu == scroll->selected ? ROLE_KEY : ROLE_PLAIN,
                  label("CPU %zu", cpu).text);
        stretches_draw_cpu(view->analysis, &view->axis, y, (uint32_t)cpu, view->nav->at.thread);
    }
    marks_draw(view, (struct area){area.top, y - area.top});
    draw_rule(y, scroll->count ? describe_turn(view).text
                               : "The trace does not say which CPUs threads ran on");
    if (scroll->height < scroll->count)
        draw_right(
            y, ROLE_FAINT,
            label(" %zu-%zu of %zu ", scroll->top + 1, scroll_end(scroll), scroll->count).text);
    const int bottom = area.top + area.height - 1;
    if (view->nav->at.thread)
        draw_page((struct area){y + 1, bottom - y - 1},
                  view_load_page(view, fill_rivals, (struct link){.thread = view->nav->at.thread}));
    legend_draw(bottom, 1);
}

static struct link selected(struct view *view)
{
    struct slice turn;
    return turn_at_cursor(view, &turn) && turn.thread
               ? link_to_moment(turn.thread, 0, turn.start, turn.end)
               : EVERYTHING;
}

static bool act(struct view *view, enum action action)
{
    const struct link turn = selected(view);
    if (action == ACTION_FIT && turn.target) {
        view->nav->at.thread = turn.thread;
        navigation_fit(view->nav, turn.from, turn.to);
        return true;
    }
    return scroll_act(&view->scroll, action) || navigation_travel(view->nav, action);
}

/* Chooses the next thread of that name. */
static bool find(struct view *view, bool forward)
{
    const struct trace *trace = view->analysis->trace;
    const uint32_t limit = trace_thread_limit(trace);
    thread_id id = view->nav->at.thread;
    for (uint32_t tries = 0; tries < limit; tries++) {
        id = (id + (forward ? 1 : limit - 1)) % limit;
        if (view->analysis->program.members[id] &&
            search_finds_thread(view->analysis, id, view->query->text)) {
            view->nav->at.thread = id;
            return true;
        }
    }
    return false;
}

static void click(struct view *view, int y, int x)
{
    scroll_click(&view->scroll, y);
    navigation_click(view->nav, x);
}

const struct view_type CPUS_VIEW = {
    .name = "CPUs",
    .variants = VARIANTS(DRAWN("over time"), TOPIC("cpus"), TOPIC("rivals")),
    .hints = HINTS(ACTION_DRILL, ACTION_ZOOM_IN, ACTION_PAN_LEFT, ACTION_FIT, ACTION_SEARCH,
                   ACTION_FILTER_THREAD, ACTION_MARK),
    .update = update,
    .is_provisional = view_page_is_provisional,
    .finish = finish,
    .draw = draw,
    .act = act,
    .selected = selected,
    .find = find,
    .click = click,
    .has_axis = true,
};
