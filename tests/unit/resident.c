/* The blocks that a store keeps in memory answer as its table would. */
#include "db/resident.h"
#include "unit.h"

static const struct track TRACK = {TRACK_THREAD, 3};

/* Its one byte is its sequence number. */
static void add(struct resident *resident, nanos end, uint8_t sequence)
{
    resident_add(resident, &(struct block){TRACK, .end = end, .sequence = sequence, .count = 1,
                                           .size = 1, .bytes = &sequence});
}

/* The byte of the block that is found; 0 if there is none, and -1 if that is not known. */
static int fetch(struct resident *resident, bool forward, nanos end, int64_t sequence)
{
    uint8_t bytes[BLOCK_MAX_BYTES + CODEC_ITEM_MAX_BYTES] = {0};
    struct block block = {TRACK, .end = end, .sequence = sequence, .bytes = bytes};
    return resident_fetch(resident, forward, &block) == RESIDENT_NOT_KEPT ? -1 : *bytes;
}

TEST(blocks_are_found_in_order_however_they_came)
{
    struct resident *resident = resident_new(1 << 20);
    assert_int_equal(fetch(resident, true, 0, 0), 0);
    add(resident, 30, 3);
    add(resident, 10, 1);
    add(resident, 30, 2);
    assert_int_equal(fetch(resident, true, 9, INT64_MAX), 1);
    assert_int_equal(fetch(resident, true, 10, INT64_MAX), 2);
    assert_int_equal(fetch(resident, true, 30, 2), 3);
    assert_int_equal(fetch(resident, true, 30, 3), 0);
    assert_int_equal(fetch(resident, false, INT64_MAX, 0), 3);
    assert_int_equal(fetch(resident, false, 30, 3), 2);
    assert_int_equal(fetch(resident, false, 10, 1), 0);
    resident_free(resident);
}

TEST(beyond_the_limit_the_table_must_be_asked)
{
    struct resident *resident = resident_new(1000);
    for (uint8_t sequence = 1; sequence < 100; sequence++)
        add(resident, sequence, sequence);
    assert_int_equal(fetch(resident, true, 0, 0), -1);
    assert_int_equal(fetch(resident, true, 200, 0), -1);
    resident_free(resident);
}

int run_resident_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_are_found_in_order_however_they_came),
        cmocka_unit_test(beyond_the_limit_the_table_must_be_asked),
    };
    return cmocka_run_group_tests_name("resident", tests, NULL, NULL);
}
