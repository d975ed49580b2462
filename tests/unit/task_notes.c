/* What is left of a task's notes once the log is full. */
#include "track/tasks/thinning.h"
#include "unit.h"

#define MS MILLISECOND

static void add(struct history *history, nanos time, enum task_step step, enum task_wait wait)
{
    const uint32_t order = (uint32_t)history->notes.count;
    VEC_PUSH(&history->notes, (struct stretch){time, .step = step, .wait = wait, .order = order});
}

TEST(a_full_log_keeps_the_long_waits_and_loses_sight_of_the_brief_ones)
{
    struct task_log log = {.notes = NOTES_MAX - 1};
    struct history busy = {.first = MS};
    struct history brief = {.first = MS, .ended = MS + MS / 2};
    add(&busy, MS, TASK_CONNECTION, TASK_WAIT_OTHER);
    for (nanos time = MS; time < 10 * MS; time += MS / 10)
        add(&busy, time, TASK_RUN, TASK_WAIT_OTHER);
    add(&busy, 10 * MS, TASK_WAIT, TASK_WAIT_MUTEX);
    add(&busy, 300 * MS, TASK_RUN, TASK_WAIT_OTHER);
    add(&busy, 20 * MS, TASK_HOLDER, TASK_WAIT_OTHER);
    add(&brief, MS, TASK_RUN, TASK_WAIT_OTHER);
    VEC_PUSH(&log.histories, busy);
    VEC_PUSH(&log.histories, brief);

    thinning_count_note(&log, 400 * MS);
    static const struct {
        nanos start;
        enum task_step step;
    } LEFT[] = {{MS, TASK_CONNECTION},
                {MS, TASK_UNSEEN},
                {10 * MS, TASK_WAIT},
                {20 * MS, TASK_HOLDER},
                {300 * MS, TASK_RUN}};
    struct stretches *notes = &log.histories.items[0].notes;
    assert_int_equal(notes->count, COUNT_OF(LEFT));
    for (size_t i = 0; i < COUNT_OF(LEFT); i++) {
        assert_int_equal(notes->items[i].start, LEFT[i].start);
        assert_int_equal(notes->items[i].step, LEFT[i].step);
    }
    assert_int_equal(log.histories.items[1].notes.count, 0);
    VEC_FREE(notes);
    VEC_FREE(&log.histories);
}

int run_task_note_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_log_keeps_the_long_waits_and_loses_sight_of_the_brief_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
