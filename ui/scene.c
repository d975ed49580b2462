#include "ui/scene.h"

#define HISTORY_MAX 256
#define SPAN_MIN MICROSECOND

static void add_row(struct scene *scene, bool *placed, thread_id thread)
{
    if (!placed[thread])
        VEC_PUSH(&scene->rows.threads, thread);
    placed[thread] = true;
}

/* A stall's threads go first, so that its whole chain is in sight, even outside the program. */
static void arrange_rows(struct scene *scene)
{
    const struct analysis *analysis = scene->analysis;
    bool *placed = mem_alloc(analysis->trace->threads.count, sizeof *placed);
    bool *passes = mem_alloc(analysis->trace->threads.count, sizeof *passes);
    VEC_EACH (total, &analysis->totals.threads)
        passes[total->thread] = true;
    scene->rows.threads.count = 0;
    VEC_EACH (thread, &scene->cast.threads)
        add_row(scene, placed, *thread);
    VEC_EACH (thread, &analysis->program.threads)
        if (passes[*thread])
            add_row(scene, placed, *thread);
    free(placed);
    free(passes);
    scene->scrolls[VIEW_TIMELINE].top = 0;
}

static void load_stall(struct scene *scene)
{
    why_free(&scene->why);
    scene->cast.threads.count = scene->frames.times.count = 0;
    if (scene->place.stall.thread) {
        why_explain(scene->analysis, &scene->place.stall, &scene->why);
        frames_cast_of(scene->analysis, &scene->why, &scene->cast);
        frames_of_stall(scene->analysis, &scene->cast, &scene->place.stall, &scene->frames);
    }
    arrange_rows(scene);
}

static bool select_row(struct scene *scene, thread_id thread)
{
    for (size_t row = 0; row < scene->rows.threads.count; row++) {
        if (scene->rows.threads.items[row] == thread) {
            scene->scrolls[VIEW_TIMELINE].selected = row;
            scene->place.thread = thread;
            return true;
        }
    }
    return false;
}

static void keep_selection(struct scene *scene)
{
    const thread_id first = scene->rows.threads.count ? scene->rows.threads.items[0] : 0;
    if (!select_row(scene, scene->place.thread) && !select_row(scene, first))
        scene->place.thread = 0;
}

void scene_select(struct scene *scene, thread_id thread)
{
    if (select_row(scene, thread))
        return;
    VEC_PUSH(&scene->rows.threads, thread);
    select_row(scene, thread);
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
    keep_selection(scene);
    scene_show(scene, scene->place.from, scene->place.span);
}

void scene_refresh(struct scene *scene)
{
    scene->handoffs_of = 0;
    settle(scene);
    scene->rank = scene_rank_of(scene, &scene->place.stall);
    for (enum view_id view = 0; view < VIEW_COUNT; view++)
        if (view != VIEW_TIMELINE)
            scene->scrolls[view] = (struct scroll){0};
}

void scene_init(struct scene *scene, struct analysis *analysis)
{
    const nanos span = analysis->totals.end - analysis->totals.start;
    *scene = (struct scene){.analysis = analysis,
                            .place = {.view = VIEW_TIMELINE,
                                      .span = span,
                                      .cursor = analysis->totals.start + span / 2}};
    scene_refresh(scene);
}

void scene_free(struct scene *scene)
{
    why_free(&scene->why);
    VEC_FREE(&scene->history);
    VEC_FREE(&scene->cast.threads);
    VEC_FREE(&scene->rows.threads);
    VEC_FREE(&scene->frames.times);
    VEC_FREE(&scene->handoffs.ranked);
}

void scene_drill(struct scene *scene, enum view_id view)
{
    if (scene->history.count == HISTORY_MAX) {
        for (size_t i = 1; i < HISTORY_MAX; i++)
            scene->history.items[i - 1] = scene->history.items[i];
        scene->history.count--;
    }
    VEC_PUSH(&scene->history, scene->place);
    scene->place.view = view;
}

void scene_back(struct scene *scene)
{
    if (scene->history.count)
        scene->place = scene->history.items[--scene->history.count];
    else
        scene->place.stall = (struct stall){0};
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
    keep_selection(scene);
    if (!stall)
        return;
    scene_select(scene, stall->thread);
    scene_fit(scene, stall->start, stall->end);
    scene_set_cursor(scene, stall->start);
}

static void follow_to_moment(struct scene *scene, struct link link)
{
    const bool to_waking = scene->place.view == VIEW_TRANSITIONS;
    struct stall stall = {.thread = link.thread, .start = link.from, .end = link.to};
    const size_t rank = scene_rank_of(scene, &stall);
    scene_drill(scene, VIEW_TIMELINE);
    if (rank) {
        scene->rank = rank;
        stall = scene->analysis->stalls.ranked.items[rank - 1];
    }
    if (rank || why_stall_at(scene->analysis, link.thread, link.to - 1, &stall))
        scene_set_stall(scene, &stall);
    scene_set_cursor(scene, to_waking ? link.to : link.from);
}

void scene_follow(struct scene *scene, struct link link)
{
    if (link.to) {
        follow_to_moment(scene, link);
    } else if (link.object) {
        scene_drill(scene, VIEW_TRANSITIONS);
        scene->place.object = link.object;
        scene->scrolls[VIEW_TRANSITIONS] = (struct scroll){0};
    } else if (link.thread) {
        const struct thread *thread = &scene->analysis->trace->threads.items[link.thread];
        scene_drill(scene, VIEW_TIMELINE);
        scene_set_stall(scene, NULL);
        scene_select(scene, link.thread);
        scene_fit(scene, thread->start, thread->end);
        scene_set_cursor(scene, thread->start + (thread->end - thread->start) / 2);
    }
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

bool scene_in_stall(const struct scene *scene)
{
    const struct place *place = &scene->place;
    return place->stall.thread && place->cursor >= place->stall.start &&
           place->cursor <= place->stall.end;
}
