#include "ui/navigation.h"

#include <string.h>

#include "explain/derive/derive.h"
#include "explain/jobs/latencies.h"
#include "explain/totals/phases.h"
#include "explain/walk/handoffs.h"

#define HISTORY_MAX 256
#define LENGTH_MIN MICROSECOND

static struct view *open_view(struct navigation *nav, enum view_id id, struct link about)
{
    return view_open((struct view){nav->types[id], nav, nav->analysis, &nav->query, &nav->selection,
                                   .about = about});
}

static void show_tab(struct navigation *nav, enum view_id tab)
{
    if (!nav->tabs[tab])
        nav->tabs[tab] = open_view(nav, tab, EVERYTHING);
    nav->at.view = nav->tabs[tab];
    nav->at.tab = tab;
}

static bool owns_view(const struct navigation *nav, const struct location *location)
{
    return location->view != nav->tabs[location->tab];
}

static void discard(const struct navigation *nav, const struct location *location)
{
    if (owns_view(nav, location))
        view_close(location->view);
}

static void discard_all(struct navigation *nav)
{
    VEC_EACH (location, &nav->history)
        discard(nav, location);
    nav->history.count = 0;
    discard(nav, &nav->at);
}

/* Drops from the location what the filter no longer lets through. */
static void apply_filter(struct navigation *nav)
{
    const struct filter *filter = &nav->analysis->filter;
    const struct stall *stall = &nav->at.stall;
    if (!filter_has_thread(filter, stall->thread) || !filter_has_object(filter, stall->object))
        nav->at.stall = (struct stall){0};
    navigation_show(nav, nav->at.from, nav->at.length);
}

void navigation_init(struct navigation *nav, struct analysis *analysis,
                     const struct view_type *const *types)
{
    const nanos length = analysis->totals.end - analysis->totals.start;
    *nav = (struct navigation){
        analysis, types, .at = {.length = length, .cursor = analysis->totals.start + length / 2}};
    struct error error;
    if (!bookmarks_load(&nav->bookmarks, analysis->trace, &error))
        nav->message = label("Warning: %.300s.", error.text);
    apply_filter(nav);
    const bool has_only_cpu_samples =
        !trace_has_states(analysis->trace) && analysis->trace->counters[COUNTER_SAMPLES];
    show_tab(nav, has_only_cpu_samples ? VIEW_STACKS : VIEW_SUMMARY);
}

void navigation_free(struct navigation *nav)
{
    discard_all(nav);
    VEC_FREE(&nav->history);
    VEC_FREE(&nav->pinned.threads);
    VEC_FREE(&nav->bookmarks);
    occurrences_close(nav->search.occurrences);
    for (size_t tab = 0; tab < VIEW_TABS; tab++)
        view_close(nav->tabs[tab]);
}

static void for_open_views(struct navigation *nav, void (*visit)(struct view *))
{
    for (size_t tab = 0; tab < VIEW_TABS; tab++)
        if (nav->tabs[tab])
            visit(nav->tabs[tab]);
    VEC_EACH (location, &nav->history)
        if (owns_view(nav, location))
            visit(location->view);
    if (owns_view(nav, &nav->at))
        visit(nav->at.view);
}

void navigation_set_query(struct navigation *nav, struct label query)
{
    occurrences_close(nav->search.occurrences);
    nav->search = (struct search){0};
    nav->query = query;
}

void navigation_refresh(struct navigation *nav)
{
    navigation_set_query(nav, nav->query);
    apply_filter(nav);
    if (!filter_has_thread(&nav->analysis->filter, nav->at.thread))
        nav->at.thread = 0;
    nav->stall_rank = navigation_rank_of(nav, &nav->at.stall);
    for_open_views(nav, view_refresh);
}

void navigation_reword(struct navigation *nav)
{
    for_open_views(nav, view_reword);
}

void navigation_retreat(struct navigation *nav)
{
    navigation_set_query(nav, nav->query);
    for_open_views(nav, view_refresh);
    if (nav->history.count)
        navigation_back(nav);
    else
        navigation_show_tab(nav, VIEW_TIMELINE);
}

bool navigation_offers(const struct navigation *nav, enum view_id tab)
{
    return !nav->types[tab]->is_worth_offering || nav->types[tab]->is_worth_offering(nav->analysis);
}

/* On the timeline the selection is the thread, in the stall that is followed if there is one. */
static void share_location(struct navigation *nav)
{
    const struct location *at = &nav->at;
    struct link *link = &nav->selection.link;
    link->thread = at->thread;
    if (navigation_in_stall(nav)) {
        link->from = at->stall.start;
        link->to = at->stall.end;
        link->object = link->object ? link->object : at->stall.object;
    }
    nav->selection_placed = nav->selection.changes;
}

/* The selection is that of the latest view in which the user chose anything. */
static void share_selection(struct navigation *nav)
{
    struct view *view = nav->at.view;
    size_t earlier = nav->history.count;
    while (!view_share_selection(view)) {
        if (!earlier)
            return;
        view = nav->history.items[--earlier].view;
    }
    if (view == nav->tabs[VIEW_TIMELINE] || (view == nav->tabs[VIEW_CPUS] && view_has_axis(view)))
        share_location(nav);
}

/* An object has no place on the timeline, so its costliest wait stands for it. */
static void place_selection(struct navigation *nav)
{
    struct link link = nav->selection.link;
    nav->selection_placed = nav->selection.changes;
    if (link.object && !link.thread) {
        struct handoffs handoffs;
        handoffs_find(nav->analysis, link.object, &handoffs);
        if (handoffs.ranked.count)
            link = link_to_wait(handoffs.ranked.items->wait.thread, &handoffs.ranked.items->wait);
        VEC_FREE(&handoffs.ranked);
    }
    if (link.thread && filter_has_thread(&nav->analysis->filter, link.thread))
        nav->at.thread = link.thread;
    if (link.to && link.target != TO_THREAD)
        navigation_set_cursor(nav, link.from);
    if (!navigation_in_stall(nav))
        nav->at.stall = (struct stall){0};
}

void navigation_show_tab(struct navigation *nav, enum view_id tab)
{
    share_selection(nav);
    discard_all(nav);
    show_tab(nav, tab);
    const bool shows_location = tab == VIEW_TIMELINE || tab == VIEW_CPUS;
    if (shows_location && nav->selection_placed != nav->selection.changes)
        place_selection(nav);
}

void navigation_drill(struct navigation *nav, enum view_id id, struct link about)
{
    if (nav->history.count == HISTORY_MAX) {
        discard(nav, nav->history.items);
        memmove(nav->history.items, nav->history.items + 1,
                --nav->history.count * sizeof *nav->history.items);
    }
    VEC_PUSH(&nav->history, nav->at);
    if (id < VIEW_TABS)
        show_tab(nav, id);
    else
        nav->at.view = open_view(nav, id, about);
    nav->at.view->has_moved |= id == VIEW_TIMELINE;
}

bool navigation_back(struct navigation *nav)
{
    const bool can_come_back =
        nav->history.count || nav->mark || nav->at.stall.thread || nav->at.phase.target;
    nav->mark = 0;
    if (nav->history.count) {
        discard(nav, &nav->at);
        nav->at = nav->history.items[--nav->history.count];
    } else {
        nav->at.stall = (struct stall){0};
        nav->at.phase = EVERYTHING;
    }
    apply_filter(nav);
    if (nav->at.view == nav->tabs[VIEW_TIMELINE] && !nav->at.stall.thread)
        nav->stall_rank = 0;
    return can_come_back;
}

void navigation_show_time(struct navigation *nav, nanos time)
{
    if (!view_has_axis(nav->at.view) || !owns_view(nav, &nav->at))
        navigation_drill(nav, view_has_axis(nav->at.view) ? nav->at.tab : VIEW_TIMELINE,
                         EVERYTHING);
    navigation_set_cursor(nav, time);
}

void navigation_show_details(struct navigation *nav, struct link link)
{
    navigation_drill(nav, VIEW_DETAILS, link);
}

static void keep_slowest(void *context, const struct job *job, struct job_norm norm)
{
    struct stall *slowest = context;
    if (job->end - job->start > slowest->end - slowest->start)
        *slowest = job_as_stall(job, norm);
}

void navigation_show_waterfall(struct navigation *nav)
{
    const struct link link = view_selected(nav->at.view);
    const bool is_followed = nav->at.view == nav->tabs[VIEW_TIMELINE] && nav->at.stall.thread;
    struct stall stall = is_followed                           ? nav->at.stall
                         : link.to && link.target == TO_MOMENT ? why_stall_of(nav->analysis, link)
                                                               : (struct stall){0};
    if (!stall_is_request_or_span(stall.kind) && latencies_kind(nav->analysis) != JOB_CYCLE) {
        stall = (struct stall){0};
        latencies_each(nav->analysis, (struct link){.service = link.service}, keep_slowest, &stall);
        nav->message = label("This is the slowest. 9 lists others, and O opens any of them.");
    }
    if (!stall_is_request_or_span(stall.kind)) {
        nav->message = label("Only a request or a span has a waterfall, and there are none here.");
        return;
    }
    navigation_drill(nav, VIEW_WATERFALL, link_to_moment(stall.thread, 0, stall.start, stall.end));
    navigation_show(nav, stall.start, stall.end - stall.start);
    navigation_set_cursor(nav, stall.start);
}

void navigation_show_help(struct navigation *nav)
{
    navigation_drill(nav, VIEW_HELP, EVERYTHING);
}

size_t navigation_rank_of(const struct navigation *nav, const struct stall *stall)
{
    const struct stalls *stalls = &nav->analysis->stalls;
    for (size_t i = 0; i < stalls->ranked.count; i++) {
        const struct stall *ranked = &stalls->ranked.items[i];
        if (ranked->thread == stall->thread && ranked->start == stall->start &&
            ranked->end == stall->end)
            return i + 1;
    }
    return 0;
}

static void enter_stall(struct navigation *nav, const struct stall *stall)
{
    nav->at.stall = *stall;
    nav->at.phase = EVERYTHING;
    nav->at.thread = stall->thread;
    navigation_fit(nav, stall->start, stall->end);
    navigation_set_cursor(nav, stall->start);
}

void navigation_next_stall(struct navigation *nav, bool forward)
{
    const struct stalls *stalls = &nav->analysis->stalls;
    if (nav->stall_rank >= stalls->ranked.count && forward)
        analysis_complete_stalls(nav->analysis);
    if (stalls->ranked.count == 0) {
        nav->message = label("%s", filter_is_empty(&nav->analysis->filter)
                                       ? NO_STALLS
                                       : "No stalls under this filter; x clears it.");
        return;
    }
    const size_t wanted = forward ? nav->stall_rank + 1 : MAX(nav->stall_rank, 1) - 1;
    if (nav->stall_rank && (wanted < 1 || wanted > stalls->ranked.count))
        nav->message = label("This is the %s stall.", forward ? "last" : "worst");
    nav->stall_rank = CLAMP(wanted, 1, stalls->ranked.count);
    if (nav->at.view != nav->tabs[VIEW_TIMELINE] || !nav->at.stall.thread)
        navigation_drill(nav, VIEW_TIMELINE, EVERYTHING);
    enter_stall(nav, &stalls->ranked.items[nav->stall_rank - 1]);
}

void navigation_show_moment(struct navigation *nav, struct link link)
{
    const struct stall stall = why_stall_of(nav->analysis, link);
    const size_t rank = navigation_rank_of(nav, &stall);
    const bool is_stall = rank || stall.kind != STALL_BUSY;
    navigation_drill(nav, VIEW_TIMELINE, EVERYTHING);
    nav->stall_rank = rank ? rank : nav->stall_rank;
    nav->at.stall = (struct stall){0};
    nav->at.thread = link.thread;
    if (is_stall)
        enter_stall(nav, &stall);
    else /* a sample is an instant */
        navigation_fit(nav, link.from - (link.to - link.from == 1 ? MILLISECOND : 0),
                       link.to + (link.to - link.from == 1 ? MILLISECOND : 0));
    navigation_set_cursor(nav, link.target == TO_WAKING ? link.to : link.from);
}

void navigation_show_phase(struct navigation *nav, struct link link)
{
    const struct link phase = link.to ? link : phases_longest(nav->analysis, link.level);
    if (!phase.to) {
        nav->message = label("The level is never %s.", LEVEL_NAMES[link.level]);
        return;
    }
    navigation_drill(nav, VIEW_TIMELINE, EVERYTHING);
    nav->at.stall = (struct stall){0};
    nav->at.phase = phase;
    nav->at.thread = phases_main_thread(nav->analysis, phase);
    navigation_fit(nav, phase.from, phase.to);
    navigation_set_cursor(nav, phase.from + (phase.to - phase.from) / 2);
}

/* A moment of a serial phase is only one step of it. False if the link is to no such thing. */
static bool show_serial_phase(struct navigation *nav, struct link link)
{
    const struct link phase = phases_of_moment(nav->analysis, link);
    if (phase.to)
        navigation_show_phase(nav, phase);
    return phase.to;
}

bool navigation_show_source(struct navigation *nav, struct link link)
{
    const struct trace *trace = nav->analysis->trace;
    if (link.target == TO_THREAD) {
        link.stack = trace_thread(trace, link.thread)->creation_stack;
    } else if (link.target == TO_OBJECT) {
        link.other_stack = trace_object(trace, link.object)->created;
    } else if (link.target != TO_SOURCE && link.target != TO_LEVEL && link.to) {
        link = playback_source_of(nav->analysis, link);
    }
    if (!link.stack && !link.other_stack)
        return false;
    navigation_drill(nav, VIEW_SOURCE, link);
    return true;
}

void navigation_follow(struct navigation *nav, struct link link)
{
    if ((link.target == TO_WAKING || link.target == TO_SOURCE) && navigation_show_source(nav, link))
        return;
    if (link.target == TO_THREAD || link.target == TO_PART)
        navigation_drill(nav, VIEW_DETAILS, link);
    else if (link.target == TO_OBJECT)
        navigation_drill(nav, VIEW_TRANSITIONS, link);
    else if (link.target == TO_LEVEL)
        navigation_show_phase(nav, link);
    else if (link.to && !show_serial_phase(nav, link))
        navigation_show_moment(nav, link);
}

bool navigation_is_pinned(const struct navigation *nav, thread_id thread)
{
    return thread_set_has(&nav->pinned, thread);
}

void navigation_pin(struct navigation *nav, thread_id thread, bool is_pinned)
{
    size_t kept = 0;
    VEC_EACH (pinned, &nav->pinned.threads)
        if (*pinned != thread)
            nav->pinned.threads.items[kept++] = *pinned;
    nav->pinned.threads.count = kept;
    if (is_pinned)
        VEC_PUSH(&nav->pinned.threads, thread);
    nav->pin_changes++;
}

void navigation_show(struct navigation *nav, nanos from, nanos length)
{
    const struct totals *totals = &nav->analysis->totals;
    struct location *at = &nav->at;
    at->length = CLAMP(length, LENGTH_MIN, totals->end - totals->start);
    at->from = CLAMP(from, totals->start, totals->end - at->length);
    at->cursor = CLAMP(at->cursor, at->from, at->from + at->length);
}

void navigation_fit(struct navigation *nav, nanos from, nanos to)
{
    const nanos margin = (to - from) / 10;
    navigation_show(nav, from - margin, to - from + 2 * margin);
}

void navigation_set_cursor(struct navigation *nav, nanos time)
{
    struct location *at = &nav->at;
    const bool in_sight = time >= at->from && time <= at->from + at->length;
    at->cursor = time;
    navigation_show(nav, in_sight ? at->from : time - at->length / 2, at->length);
}

bool navigation_travel(struct navigation *nav, enum action action)
{
    struct location *at = &nav->at;
    const nanos before = at->cursor - at->from;
    if (action == ACTION_ZOOM_IN) {
        if (at->length / 2 >= LENGTH_MIN)
            navigation_show(nav, at->cursor - before / 2, at->length / 2);
    } else if (action == ACTION_ZOOM_OUT) {
        navigation_show(nav, at->cursor - MIN(before, NANOS_MAX / 2) * 2,
                        MIN(at->length, NANOS_MAX / 2) * 2);
    } else if (action == ACTION_PAN_LEFT || action == ACTION_PAN_RIGHT) {
        navigation_show(nav, at->from + at->length / (action == ACTION_PAN_LEFT ? -4 : 4),
                        at->length);
        at->cursor = at->from + before;
    } else if (action == ACTION_LEFT || action == ACTION_RIGHT) {
        navigation_set_cursor(nav,
                              at->cursor + axis_of(at->view->axis.left, at->from, at->length).step *
                                               (action == ACTION_LEFT ? -1 : 1));
    } else if (action == ACTION_FIT_ALL) {
        navigation_show(nav, 0, NANOS_MAX);
    } else {
        return false;
    }
    return true;
}

bool navigation_in_stall(const struct navigation *nav)
{
    const struct location *at = &nav->at;
    return at->stall.thread && at->cursor >= at->stall.start && at->cursor <= at->stall.end;
}

void navigation_click(struct navigation *nav, int x)
{
    const struct axis *axis = &nav->at.view->axis;
    if (x >= axis->left)
        navigation_set_cursor(nav, axis_time(axis, x - axis->left));
}
