#include "ui/timeline/stepping.h"

#include "present/wording/frames.h"
#include "present/wording/words.h"

#define FOLDED_THREADS_STEPPED 64

/* A folded family may show some of its threads. */
static void add_once(const struct view *view, thread_id thread)
{
    if (!thread_set_has(&timeline_of(view)->in_sight, thread))
        VEC_PUSH(&timeline_of(view)->in_sight.threads, thread);
}

/* The next change in a lane is of the thread at the cursor, or of one beside it. */
static void add_from_lane(const struct view *view, const struct timeline_row *lane)
{
    struct timeline *timeline = timeline_of(view);
    const uint32_t at =
        rows_seek_in_lane(&timeline->rows, view->analysis->trace, lane, view->nav->at.cursor);
    for (uint32_t i = MAX(at, 2) - 2; i < MIN(at + 2, lane->count); i++)
        VEC_PUSH(&timeline->in_sight.threads, timeline->rows.members.items[lane->first + i]);
}

const struct thread_set *stepping_threads(struct view *view)
{
    if (navigation_in_stall(view->nav))
        return &timeline_of(view)->involved;
    timeline_of(view)->in_sight.threads.count = 0;
    for (int line = 0; line < timeline_lines(view); line++) {
        const struct timeline_row *row = timeline_row_in_line(view, line);
        if (row->kind == ROW_THREAD)
            add_once(view, row->thread);
        if (row->kind == ROW_LANE)
            add_from_lane(view, row);
        for (uint32_t i = 0; row->folded && i < MIN(row->count, FOLDED_THREADS_STEPPED); i++)
            add_once(view, timeline_of(view)->rows.members.items[row->first + i]);
    }
    return &timeline_of(view)->in_sight;
}

static void step_in_stall(struct view *view, bool forward)
{
    const nanos cursor = view->nav->at.cursor;
    const nanos *next = NULL;
    VEC_EACH (time, &timeline_of(view)->changes.times)
        if (forward ? !next && *time > cursor : *time < cursor)
            next = time;
    view->nav->at.thread = view->nav->at.stall.thread;
    if (next)
        navigation_set_cursor(view->nav, *next);
    else
        view->nav->message = label("The stall %s here. e goes to the next one; Esc leaves it.",
                                   forward ? "ends" : "begins");
}

void stepping_change(struct view *view, bool forward)
{
    if (navigation_in_stall(view->nav)) {
        step_in_stall(view, forward);
        return;
    }
    const struct thread_set involved = *stepping_threads(view);
    nanos time = view->nav->at.cursor;
    struct label sentence;
    if (!playback_step(view->analysis, &involved, forward, &time)) {
        view->nav->message =
            label("No %s frame among the threads in view.", forward ? "later" : "earlier");
        return;
    }
    navigation_set_cursor(view->nav, time);
    const thread_id changed = frames_sentence(view->analysis, &involved, time, &sentence);
    if (changed)
        view->nav->at.thread = changed;
}

/* The wait under the cursor, or else the last one before it, or else the thread's creation. */
static bool last_waking(const struct view *view, struct slice *waking)
{
    const thread_id thread = view->nav->at.thread;
    struct cursor cursor = CURSOR(view->analysis->store, track_of_thread(thread));
    const struct slice *slice = cursor_seek_or_last(&cursor, view->nav->at.cursor);
    while (slice && slice->state != STATE_WAITING && slice->state != STATE_UNKNOWN &&
           slice->ended_by != WAKE_CREATED)
        slice = cursor_previous(&cursor);
    const bool found = slice && slice->state != STATE_UNKNOWN;
    if (found)
        *waking = slice->state == STATE_WAITING ? playback_last_part(view->analysis, thread, slice)
                                                : *slice;
    cursor_close(&cursor);
    return found;
}

static void jump(struct view *view, thread_id thread, nanos time)
{
    navigation_drill(view->nav, VIEW_TIMELINE, EVERYTHING);
    view->nav->at.thread = thread;
    navigation_set_cursor(view->nav, time);
}

void stepping_waker(struct view *view)
{
    const struct analysis *analysis = view->analysis;
    const struct label who = words_thread(analysis, view->nav->at.thread);
    struct slice waking;
    if (!last_waking(view, &waking)) {
        view->nav->message = label("The trace does not show what woke %s.", who.text);
        return;
    }
    const bool created = waking.ended_by == WAKE_CREATED;
    const struct label ended_by = words_ending(analysis, &waking);
    view->nav->message = created ? label("%s was %s.", who.text, ended_by.text)
                                 : label("%s waited %s: %s.", who.text,
                                         words_object(analysis, waking.object).text, ended_by.text);
    if (waking.waker)
        jump(view, waking.waker, created ? waking.start : waking.end);
    else
        view->nav->message = label("No thread to go to. %s", view->nav->message.text);
}

void stepping_woken(struct view *view)
{
    const struct analysis *analysis = view->analysis;
    struct slice wait;
    if (!playback_next_woken(analysis, view->nav->at.thread, view->nav->at.cursor, &wait)) {
        view->nav->message = label("%s wakes no thread of the program after this.",
                                   words_thread(analysis, view->nav->at.thread).text);
        return;
    }
    jump(view, wait.thread, wait.end);
}
