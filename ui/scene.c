#include "ui/scene.h"

#define HISTORY_MAX 256
#define SPAN_MIN MICROSECOND

/* A stall's threads go first, so that its whole chain is in sight. */
static void load_stall(struct scene *scene)
{
    why_free(&scene->why);
    scene->involved.threads.count = scene->frames.times.count = 0;
    if (scene->place.stall.thread) {
        why_explain(scene->analysis, &scene->place.stall, &scene->why);
        playback_threads_of(scene->analysis, &scene->why, &scene->involved);
        playback_of_stall(scene->analysis, &scene->involved, &scene->place.stall, &scene->frames);
    }
    scene_arrange(scene);
}

static bool select_row(struct scene *scene, thread_id thread)
{
    const size_t row = rows_find(&scene->rows, thread);
    if (row == scene->rows.count)
        return false;
    scene->scrolls[VIEW_TIMELINE].selected = row;
    scene->place.thread = thread;
    return true;
}

static void keep_selection(struct scene *scene)
{
    if (select_row(scene, scene->place.thread))
        return;
    scene->scrolls[VIEW_TIMELINE].selected = 0;
    scene->place.thread = scene->rows.count ? scene->rows.items->thread : 0;
}

void scene_arrange(struct scene *scene)
{
    rows_arrange(&scene->rows, scene->analysis, &scene->involved);
    scene->scrolls[VIEW_TIMELINE].top = 0;
    keep_selection(scene);
}

void scene_select(struct scene *scene, thread_id thread)
{
    /* Its process may be folded, and its family inside that. */
    for (int level = 0; level < 2; level++) {
        const size_t row = rows_find(&scene->rows, thread);
        if (row < scene->rows.count && scene->rows.items[row].folded) {
            rows_flip(&scene->rows, scene->analysis, row);
            rows_arrange(&scene->rows, scene->analysis, &scene->involved);
        }
    }
    if (!select_row(scene, thread)) {
        rows_add_thread(&scene->rows, scene->analysis, thread, 0);
        select_row(scene, thread);
    }
}

static bool passes_filter(const struct scene *scene, const struct stall *stall)
{
    const struct filter *filter = &scene->analysis->filter;
    return filter_has_thread(filter, stall->thread) && filter_has_object(filter, stall->object);
}

static void settle(struct scene *scene)
{
    if (!passes_filter(scene, &scene->place.stall))
        scene->place.stall = (struct stall){0};
    load_stall(scene);
    scene_show(scene, scene->place.from, scene->place.span);
}

void scene_forget(struct scene *scene)
{
    table_free(&scene->sheet.table);
    free(scene->sheet.order);
    scene->sheet = (struct sheet){0};
    page_free(&scene->kept.page);
    scene->kept.valid = false;
    flame_free(&scene->flame.flame);
}

void scene_refresh(struct scene *scene)
{
    scene_forget(scene);
    settle(scene);
    scene->rank = scene_rank_of(scene, &scene->place.stall);
    for (enum view_id view = 0; view < VIEW_COUNT; view++)
        if (view != VIEW_TIMELINE)
            scene->scrolls[view] = (struct scroll){0};
}

void scene_init(struct scene *scene, struct analysis *analysis)
{
    const nanos span = analysis->totals.end - analysis->totals.start;
    const enum view_id first = trace_has_states(analysis->trace) ? VIEW_SUMMARY : VIEW_STACKS;
    *scene = (struct scene){.analysis = analysis,
                            .place = {.view = first,
                                      .tab = first,
                                      .span = span,
                                      .cursor = analysis->totals.start + span / 2}};
    scene->variants[VIEW_STACKS] =
        analysis->trace->counters[COUNTER_SAMPLES] ? FLAME_CPU : FLAME_WAITS;
    scene_refresh(scene);
}

void scene_free(struct scene *scene)
{
    why_free(&scene->why);
    VEC_FREE(&scene->history);
    VEC_FREE(&scene->involved.threads);
    VEC_FREE(&scene->in_sight.threads);
    rows_free(&scene->rows);
    VEC_FREE(&scene->frames.times);
    scene_forget(scene);
}

void scene_drill(struct scene *scene, enum view_id view)
{
    if (scene->history.count == HISTORY_MAX) {
        for (size_t i = 1; i < HISTORY_MAX; i++)
            scene->history.items[i - 1] = scene->history.items[i];
        scene->history.count--;
    }
    scene->place.scroll = *scene_scroll(scene);
    VEC_PUSH(&scene->history, scene->place);
    scene->place.view = view;
    scene->place.tab = view < VIEW_TABS ? view : scene->place.tab;
}

void scene_open(struct scene *scene, enum view_id view, struct link about)
{
    scene_drill(scene, view);
    scene->place.about = about;
    *scene_scroll(scene) = (struct scroll){0};
}

/* Each side starts at its innermost frame of the program's own. */
static void choose_frames(struct scene *scene)
{
    const struct trace *trace = scene->analysis->trace;
    const stack_id stacks[] = {scene->place.about.stack, scene->place.about.other_stack};
    for (size_t side = 0; side < COUNT_OF(stacks); side++) {
        const stack_id site = stacks_site(&trace->stacks, &trace->names, stacks[side]);
        scene->source_frames[side] = site ? site : stacks[side];
    }
    scene->source_pane = !stacks[0];
}

void scene_back(struct scene *scene)
{
    scene->mark = 0;
    if (scene->history.count) {
        scene->place = scene->history.items[--scene->history.count];
        if (scene->place.view >= VIEW_TABS)
            *scene_scroll(scene) = scene->place.scroll;
        choose_frames(scene);
    } else {
        scene->place.stall = (struct stall){0};
    }
    settle(scene);
    if (scene->place.view == VIEW_TIMELINE && !scene->place.stall.thread)
        scene->rank = 0;
}

size_t scene_rank_of(const struct scene *scene, const struct stall *stall)
{
    const struct stalls *stalls = &scene->analysis->stalls;
    for (size_t i = 0; i < stalls->ranked.count; i++) {
        const struct stall *ranked = &stalls->ranked.items[i];
        if (ranked->thread == stall->thread && ranked->start == stall->start &&
            ranked->end == stall->end)
            return i + 1;
    }
    return 0;
}

void scene_set_stall(struct scene *scene, const struct stall *stall)
{
    scene->place.stall = stall ? *stall : (struct stall){0};
    load_stall(scene);
    if (!stall)
        return;
    scene_select(scene, stall->thread);
    scene_fit(scene, stall->start, stall->end);
    scene_set_cursor(scene, stall->start);
}

void scene_show_moment(struct scene *scene, struct link link)
{
    const struct stall stall = why_stall_of(scene->analysis, link);
    const size_t rank = scene_rank_of(scene, &stall);
    const bool is_stall = rank || stall.kind != STALL_BUSY;
    scene_drill(scene, VIEW_TIMELINE);
    scene->rank = rank ? rank : scene->rank;
    scene_set_stall(scene, is_stall ? &stall : NULL);
    scene_select(scene, link.thread);
    if (!is_stall) /* a sample is an instant */
        scene_fit(scene, link.from - (link.to - link.from == 1 ? MILLISECOND : 0),
                  link.to + (link.to - link.from == 1 ? MILLISECOND : 0));
    scene_set_cursor(scene, link.target == TO_WAKING ? link.to : link.from);
}

bool scene_show_source(struct scene *scene, struct link link)
{
    const struct trace *trace = scene->analysis->trace;
    struct slice wait;
    if (link.target == TO_THREAD) {
        link.stack = trace_thread(trace, link.thread)->creation_stack;
    } else if (link.target == TO_OBJECT) {
        link.other_stack = trace_object(trace, link.object)->created;
    } else if (link.target != TO_SOURCE && link.to &&
               store_slice_at(scene->analysis->store, track_of_thread(link.thread), link.to - 1,
                              &wait) &&
               wait.state == STATE_WAITING) {
        link = link_to_wait(link.thread, &wait);
    }
    if (!link.stack && !link.other_stack)
        return false;
    scene_open(scene, VIEW_SOURCE, link);
    choose_frames(scene);
    return true;
}

void scene_follow(struct scene *scene, struct link link)
{
    if ((link.target == TO_WAKING || link.target == TO_SOURCE) && scene_show_source(scene, link))
        return;
    if (link.target == TO_THREAD || link.target == TO_PART)
        scene_open(scene, VIEW_DETAILS, link);
    else if (link.target == TO_OBJECT)
        scene_open(scene, VIEW_TRANSITIONS, link);
    else if (link.to)
        scene_show_moment(scene, link);
}

void scene_show(struct scene *scene, nanos from, nanos span)
{
    const struct totals *totals = &scene->analysis->totals;
    struct place *place = &scene->place;
    place->span = CLAMP(span, SPAN_MIN, totals->end - totals->start);
    place->from = CLAMP(from, totals->start, totals->end - place->span);
    place->cursor = CLAMP(place->cursor, place->from, place->from + place->span);
}

void scene_fit(struct scene *scene, nanos from, nanos to)
{
    const nanos margin = (to - from) / 10;
    scene_show(scene, from - margin, to - from + 2 * margin);
}

void scene_set_cursor(struct scene *scene, nanos time)
{
    struct place *place = &scene->place;
    const bool in_sight = time >= place->from && time <= place->from + place->span;
    place->cursor = time;
    scene_show(scene, in_sight ? place->from : time - place->span / 2, place->span);
}

bool scene_travel(struct scene *scene, enum action action)
{
    struct place *place = &scene->place;
    const nanos before = place->cursor - place->from;
    if (action == ACTION_ZOOM_IN) {
        if (place->span / 2 >= SPAN_MIN)
            scene_show(scene, place->cursor - before / 2, place->span / 2);
    } else if (action == ACTION_ZOOM_OUT) {
        scene_show(scene, place->cursor - MIN(before, NANOS_MAX / 2) * 2,
                   MIN(place->span, NANOS_MAX / 2) * 2);
    } else if (action == ACTION_PAN_LEFT || action == ACTION_PAN_RIGHT) {
        scene_show(scene, place->from + place->span / (action == ACTION_PAN_LEFT ? -4 : 4),
                   place->span);
        place->cursor = place->from + before;
    } else if (action == ACTION_LEFT || action == ACTION_RIGHT) {
        scene_set_cursor(scene, place->cursor +
                                    scale_of(scene->scale.left, place->from, place->span).step *
                                        (action == ACTION_LEFT ? -1 : 1));
    } else if (action == ACTION_FIT_ALL) {
        scene_show(scene, 0, NANOS_MAX);
    } else {
        return false;
    }
    return true;
}

bool scene_in_stall(const struct scene *scene)
{
    const struct place *place = &scene->place;
    return place->stall.thread && place->cursor >= place->stall.start &&
           place->cursor <= place->stall.end;
}
