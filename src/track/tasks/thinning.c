/* Once the log is full, the tasks count as unseen in their briefest stretches and in their idle
 * ones. What counts as brief doubles until half of the room is free. The long waits, which slow
 * requests are made of, are the last to go, and where a task is unseen its threads still tell. */
#include "track/tasks/thinning.h"

#include "track/tasks/histories.h"

static bool begins_state(const struct stretch *note)
{
    return note->step < TASK_END;
}

static void blank_if_brief(struct stretch *note, nanos end, nanos least)
{
    const bool is_kept = end - note->start >= least && !stretch_is_idle(note);
    if (note->step != TASK_START && !is_kept)
        *note = (struct stretch){note->start, .step = TASK_UNSEEN, .order = note->order};
}

static void thin(struct history *history, nanos least, nanos now)
{
    struct stretches *notes = &history->notes;
    if (history->ended && history->ended - history->first < least) {
        VEC_FREE(notes);
        return;
    }
    histories_sort_notes(history);
    struct stretch *open = NULL;
    VEC_EACH (note, notes) {
        if (begins_state(note) && open)
            blank_if_brief(open, note->start, least);
        open = begins_state(note) ? note : open;
    }
    size_t kept = 0;
    bool is_unseen = false;
    VEC_EACH (note, notes) {
        const bool is_old = note->start < now - least;
        const bool says_nothing =
            is_unseen && is_old && (note->step == TASK_UNSEEN || note->step == TASK_HOLDER);
        is_unseen = begins_state(note) ? note->step == TASK_UNSEEN : is_unseen;
        if (!says_nothing) {
            notes->items[kept] = *note;
            notes->items[kept].order = (uint32_t)kept;
            kept++;
        }
    }
    notes->count = kept;
    if (kept && kept < notes->capacity / 4) {
        notes->items = mem_check(realloc(notes->items, kept * sizeof *notes->items));
        notes->capacity = kept;
    }
}

void thinning_count_note(struct task_log *log, nanos now)
{
    if (++log->notes < NOTES_MAX)
        return;
    /* What cannot be thinned, such as the last state of each task, is not counted again. */
    for (size_t left = NOTES_MAX; left > NOTES_MAX / 2 && log->least_kept < 10 * SECOND;) {
        log->least_kept = MAX(log->least_kept, MILLISECOND);
        left = 0;
        VEC_EACH (history, &log->histories) {
            thin(history, log->least_kept, now);
            left += history->notes.count;
        }
        log->least_kept *= left > NOTES_MAX / 2 ? 2 : 1;
    }
    log->notes = NOTES_MAX / 2;
}
