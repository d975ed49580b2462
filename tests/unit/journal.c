#include <sys/mman.h>
#include <unistd.h>

#include "ingest/replay.h"
#include "journal/event_fields.h"
#include "journal/tail.h"
#include "journal/writer.h"
#include "unit.h"

#define FRAMES 3
#define EVENTS_A_FRAME 5

static const struct id_limits LIMITS = {.names = 1000, .stacks = 500};

static uint64_t random_value(const struct event_field *field, uint64_t *seed)
{
    const uint64_t bits = (uint64_t)roll(seed, INT32_MAX) << 33 ^ roll(seed, INT32_MAX);
    switch (field->type) {
    case FIELD_BOOL:
        return bits % 2;
    case FIELD_TIME:
        return bits % NANOS_MAX;
    case FIELD_TID:
        return bits % 8 ? bits % INT32_MAX : (uint64_t)TID_UNKNOWN;
    case FIELD_CPU:
        return bits % 8 ? bits % CPU_LIMIT : CPU_UNKNOWN;
    case FIELD_NAME:
        return bits % (LIMITS.names + 1);
    case FIELD_STACK:
        return bits % (LIMITS.stacks + 1);
    case FIELD_ENUM:
        return field->values[bits % field->value_count];
    default:
        return bits;
    }
}

static void fill(struct event *event, struct event_fields fields, uint64_t *seed)
{
    for (size_t i = 0; i < fields.count; i++) {
        const uint64_t value = htole64(random_value(&fields.items[i], seed));
        memcpy((char *)event + fields.items[i].offset, &value, fields.items[i].size);
    }
}

TEST(every_field_of_every_kind_survives)
{
    struct events events = {0};
    struct events copies = {0};
    struct journal_tail tail = {0};
    uint64_t seed = 1;
    /* The sizes cross the end of a batch. */
    for (size_t count = 0; count < 10000; count = count * 3 + 1) {
        VEC_RESERVE(&events, count + 1);
        memset(events.items, 0, count * sizeof *events.items);
        events.count = count;
        VEC_EACH (event, &events) {
            const struct journal_kind *kind = &JOURNAL_KINDS[roll(&seed, JOURNAL_KIND_COUNT)];
            event->kind = kind->kind;
            fill(event, COMMON_EVENT_FIELDS, &seed);
            fill(event, kind->payload, &seed);
        }
        tail_add(&tail, 0, &events);
        assert_int_equal(tail_read(&tail, 0, LIMITS, &copies), 0);
        if (count)
            assert_memory_equal(copies.items, events.items, count * sizeof *events.items);
        tail_drop_oldest(&tail);
        assert_int_equal(tail.bytes, 0);
    }
    tail_free(&tail);
    VEC_FREE(&events);
    VEC_FREE(&copies);
}

TEST(every_kind_that_a_recorder_makes_has_one_row)
{
    for (int kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        const bool is_stated = kind == EVENT_STATED || kind == EVENT_STATED_REQUEST;
        const bool is_only_imported = kind == EVENT_SWITCH_SAMPLE || kind == EVENT_BLOCKED;
        int rows = 0;
        for (size_t code = 0; code < JOURNAL_KIND_COUNT; code++)
            rows += (int)JOURNAL_KINDS[code].kind == kind;
        assert_int_equal(rows, !is_stated && !is_only_imported);
    }
}

TEST(an_event_with_an_impossible_value_is_left_out)
{
    const struct event sound = {SECOND, 7, .kind = EVENT_SAMPLE};
    const struct event events[] = {
        {-1, .kind = EVENT_FENCE},
        {.tid = -2, .kind = EVENT_FENCE},
        {.cpu = CPU_LIMIT, .kind = EVENT_FENCE},
        sound,
        {.stack = LIMITS.stacks + 1, .kind = EVENT_SAMPLE},
        {.kind = EVENT_CALL, .call.name = LIMITS.names + 1},
        {.kind = EVENT_INTENT, .sync.created = LIMITS.stacks + 1},
    };
    struct journal_tail tail = {0};
    struct events copies = {0};
    tail_add(&tail, 0, &(struct events){(struct event *)events, COUNT_OF(events), 0});
    assert_int_equal(tail_read(&tail, 0, LIMITS, &copies), COUNT_OF(events) - 1);
    assert_int_equal(copies.items->tid, sound.tid);
    tail_free(&tail);
    VEC_FREE(&copies);
}

/* These bytes are the format, so they must never change. They also stand for a journal that is
 * older than some fields, and newer than some. */
TEST(known_bytes_give_known_events)
{
    // clang-format off
    static const uint8_t BYTES[] = {
        3, 10, 10, 200,  /* two entries to interrupts, and a kind that is not known */
        2,               /* two common columns: */
        1, 20, 2, 2,     /*   the times 10, 11 and 12 */
        2, 14,           /*   the tid 7 */
        3,               /* three columns for the interrupts: */
        1, 6, 100,       /*   the disk, and a source that is not known */
        2, 2,            /*   both are soft */
        1, 2, 2,         /*   a field that is not known */
        1, 0,            /* a column of zeros for the unknown kind */
        0, 0, 0, 0, 0, 0, 0, 0, 0, 0, /* room for a reader to look ahead */
    };
    // clang-format on
    struct part_cursor cursor = {BYTES, BYTES + sizeof BYTES - VARINT_MAX_BYTES, false};
    struct events events = {0};
    assert_int_equal(events_decode(&cursor, LIMITS, &events), 2);
    assert_true(!cursor.failed && cursor.at == cursor.end);
    assert_int_equal(events.count, 1);
    assert_int_equal(events.items->kind, EVENT_IRQ_ENTER);
    assert_int_equal(events.items->time, 10);
    assert_int_equal(events.items->tid, 7);
    assert_int_equal(events.items->irq.source, WAKE_DISK);
    assert_true(events.items->irq.soft);
    VEC_FREE(&events);
}

/* Each frame brings a name and a stack of its own, which its events use. */
static void write_frames(int fd, off_t ends[FRAMES])
{
    struct trace trace;
    struct symbols symbols = {0};
    struct journal_writer writer;
    struct events events = {0};
    trace_init(&trace);
    journal_writer_open(&writer, fd, (struct recorded_facts){&trace, &symbols}, PART_LEVEL_QUICK);
    for (int frame = 0; frame < FRAMES; frame++) {
        const name_id name = names_intern(&trace.names, label("function %d", frame).text);
        const stack_id stack = symbols_raw_kernel_function(&symbols, 0, name);
        events.count = 0;
        for (int i = 0; i < EVENTS_A_FRAME; i++)
            events_add(&events, EVENT_SAMPLE, frame * SECOND + i, frame)->stack = stack;
        journal_add(&writer, &events);
        assert_true(journal_write_frame(&writer, frame == FRAMES - 1 ? CUT_NOT : CUT_UNFINISHED));
        ends[frame] = writer.size;
    }
    journal_writer_close(&writer);
    VEC_FREE(&events);
    symbols_free(&symbols);
    trace_free(&trace);
}

static bool check_names(void *receiver, const struct event *events, size_t count)
{
    const struct trace *trace = receiver;
    for (size_t i = 0; i < count; i++)
        assert_string_equal(stacks_function(&trace->stacks, &trace->names, events[i].stack).text,
                            label("function %d", events[i].tid).text);
    return true;
}

/* Returns how many frames could be read. The journal must say if that is not all. */
static int64_t count_frames(int fd)
{
    struct loaded_journal loaded;
    struct trace trace;
    struct error error;
    trace_init(&trace);
    if (loaded_journal_read(&loaded, fd, &error)) {
        struct recorded recorded = recorded_in_journal(&loaded.journal);
        assert_true(
            replay_read(&recorded, &trace, (struct event_sink){check_names, &trace}, &error));
        const bool is_whole = trace.counters[COUNTER_EVENTS] == (int64_t)FRAMES * EVENTS_A_FRAME;
        assert_int_equal(trace.counters[COUNTER_CUT_SHORT], is_whole ? CUT_NOT : CUT_UNFINISHED);
    }
    const int64_t events = trace.counters[COUNTER_EVENTS];
    assert_int_equal(events % EVENTS_A_FRAME, 0);
    loaded_journal_free(&loaded);
    trace_free(&trace);
    return events / EVENTS_A_FRAME;
}

static int frames_before(const off_t ends[FRAMES], off_t at)
{
    int frames = 0;
    while (frames < FRAMES && ends[frames] <= at)
        frames++;
    return frames;
}

TEST(a_journal_that_is_cut_anywhere_gives_its_whole_frames)
{
    const int fd = memfd_create("journal", MFD_CLOEXEC);
    off_t ends[FRAMES];
    write_frames(fd, ends);
    for (off_t size = ends[FRAMES - 1]; size >= 0; size--) {
        assert_int_equal(ftruncate(fd, size), 0);
        assert_int_equal(count_frames(fd), frames_before(ends, size));
    }
    close(fd);
}

TEST(a_damaged_byte_ends_a_journal_at_its_frame)
{
    const int fd = memfd_create("journal", MFD_CLOEXEC);
    off_t ends[FRAMES];
    write_frames(fd, ends);
    for (off_t at = 0; at < ends[FRAMES - 1]; at++) {
        uint8_t byte = 0;
        assert_int_equal(pread(fd, &byte, 1, at), 1);
        assert_int_equal(pwrite(fd, &(uint8_t){byte ^ UINT8_MAX}, 1, at), 1);
        assert_int_equal(count_frames(fd), frames_before(ends, at));
        assert_int_equal(pwrite(fd, &byte, 1, at), 1);
    }
    close(fd);
}

int run_journal_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_field_of_every_kind_survives),
        cmocka_unit_test(every_kind_that_a_recorder_makes_has_one_row),
        cmocka_unit_test(an_event_with_an_impossible_value_is_left_out),
        cmocka_unit_test(known_bytes_give_known_events),
        cmocka_unit_test(a_journal_that_is_cut_anywhere_gives_its_whole_frames),
        cmocka_unit_test(a_damaged_byte_ends_a_journal_at_its_frame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
