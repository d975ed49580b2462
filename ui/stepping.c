#include "ui/stepping.h"

#include "analysis/walk/whole_waits.h"

#include "analysis/wording/words.h"

#define FOLDED_THREADS_STEPPED 64

const struct thread_set *stepping_cast(struct scene *scene)
{
    if (scene_in_stall(scene))
        return &scene->involved;
    const struct scroll *scroll = &scene->scrolls[VIEW_TIMELINE];
    scene->in_sight.threads.count = 0;
    for (size_t at = scroll->top; at < MIN(scroll->top + scroll->height, scene->rows.count); at++) {
        const struct timeline_row *row = &scene->rows.items[at];
        if (row->kind == ROW_THREAD)
            VEC_PUSH(&scene->in_sight.threads, row->thread);
        for (uint32_t i = 0; row->folded && i < MIN(row->count, FOLDED_THREADS_STEPPED); i++)
            VEC_PUSH(&scene->in_sight.threads, scene->rows.members.items[row->first + i]);
    }
    return &scene->in_sight;
}

void stepping_stall(struct scene *scene, bool forward)
{
    const struct stalls *stalls = &scene->analysis->stalls;
    if (scene->rank >= stalls->ranked.count && forward)
        analysis_complete_stalls(scene->analysis);
    if (stalls->ranked.count == 0) {
        scene->message = label("%s", filter_is_empty(&scene->analysis->filter)
                                         ? NO_STALLS
                                         : "No stalls under this filter; x clears it.");
        return;
    }
    const size_t wanted = forward ? scene->rank + 1 : MAX(scene->rank, 1) - 1;
    if (scene->rank && (wanted < 1 || wanted > stalls->ranked.count))
        scene->message = label("This is the %s stall.", forward ? "last" : "worst");
    scene->rank = CLAMP(wanted, 1, stalls->ranked.count);
    if (scene->place.view != VIEW_TIMELINE || !scene->place.stall.thread)
        scene_drill(scene, VIEW_TIMELINE);
    if (!scene->variants[VIEW_STALLS] && !scene->scrolls[VIEW_STALLS].column)
        scene->scrolls[VIEW_STALLS].selected = scene->rank - 1;
    scene_set_stall(scene, &stalls->ranked.items[scene->rank - 1]);
}

static void step_in_stall(struct scene *scene, bool forward)
{
    const nanos cursor = scene->place.cursor;
    const nanos *next = NULL;
    VEC_EACH (time, &scene->frames.times)
        if (forward ? !next && *time > cursor : *time < cursor)
            next = time;
    scene_select(scene, scene->place.stall.thread);
    if (next)
        scene_set_cursor(scene, *next);
    else
        scene->message = label("The stall %s here. e goes to the next one; Esc leaves it.",
                               forward ? "ends" : "begins");
}

void stepping_frame(struct scene *scene, bool forward)
{
    if (scene_in_stall(scene)) {
        step_in_stall(scene, forward);
        return;
    }
    const struct thread_set involved = *stepping_cast(scene);
    nanos time = scene->place.cursor;
    struct label sentence;
    if (!playback_step(scene->analysis, &involved, forward, &time)) {
        scene->message =
            label("No %s frame among the threads in view.", forward ? "later" : "earlier");
        return;
    }
    scene_set_cursor(scene, time);
    const thread_id changed = playback_sentence(scene->analysis, &involved, time, &sentence);
    if (changed)
        scene_select(scene, changed);
}

/* The wait under the cursor, or else the last one before it, or else the thread's creation. */
static bool last_waking(const struct scene *scene, struct slice *waking)
{
    const thread_id thread = scene->place.thread;
    struct cursor cursor = CURSOR(scene->analysis->store, track_of_thread(thread));
    const struct slice *slice = cursor_seek_or_last(&cursor, scene->place.cursor);
    while (slice && slice->state != STATE_WAITING && slice->state != STATE_UNKNOWN &&
           slice->ended_by != WAKE_CREATED)
        slice = cursor_previous(&cursor);
    const bool found = slice && slice->state != STATE_UNKNOWN;
    if (found)
        *waking = slice->state == STATE_WAITING
                      ? whole_waits_last_part(scene->analysis, thread, slice)
                      : *slice;
    cursor_close(&cursor);
    return found;
}

static void jump(struct scene *scene, thread_id thread, nanos time)
{
    scene_drill(scene, VIEW_TIMELINE);
    scene_select(scene, thread);
    scene_set_cursor(scene, time);
}

void stepping_waker(struct scene *scene)
{
    const struct analysis *analysis = scene->analysis;
    const struct label who = words_thread(analysis, scene->place.thread);
    struct slice waking;
    if (!last_waking(scene, &waking)) {
        scene->message = label("The trace does not show what woke %s.", who.text);
        return;
    }
    const bool created = waking.ended_by == WAKE_CREATED;
    const struct label ended_by = words_ending(analysis, &waking);
    scene->message =
        created ? label("%s was %s.", who.text, ended_by.text)
                : label("%s waited %s: %s.", who.text,
                        words_object(analysis, waking.object, waking.call).text, ended_by.text);
    if (waking.waker)
        jump(scene, waking.waker, created ? waking.start : waking.end);
    else
        scene->message = label("No thread to go to. %s", scene->message.text);
}

void stepping_woken(struct scene *scene)
{
    const struct analysis *analysis = scene->analysis;
    struct slice wait;
    if (!playback_next_woken(analysis, scene->place.thread, scene->place.cursor, &wait)) {
        scene->message = label("%s wakes no thread of the program after this.",
                               words_thread(analysis, scene->place.thread).text);
        return;
    }
    jump(scene, wait.thread, wait.end);
}
