/* Each file here runs one group of tests, and returns how many failed. */
#ifndef WW_TESTS_UNIT_H
#define WW_TESTS_UNIT_H

/* cmocka.h needs these first. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

int run_base_tests(void);
int run_below_tests(void);
int run_bpf_tests(void);
int run_budget_tests(void);
int run_call_tests(void);
int run_estimate_tests(void);
int run_socket_count_tests(void);
int run_codec_tests(void);
int run_command_line_tests(void);
int run_controller_tests(void);
int run_journal_tests(void);
int run_name_tests(void);
int run_order_tests(void);
int run_property_tests(void);
int run_recorder_tests(void);
int run_resident_tests(void);
int run_shortcut_tests(void);
int run_socket_tests(void);
int run_task_note_tests(void);
int run_timeline_tests(void);
int run_virtual_thread_tests(void);
int run_watching_tests(void);
int run_works_on_tests(void);

/* Seeded, and the same everywhere: a number below `limit`. */
static inline uint32_t roll(uint64_t *seed, uint32_t limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 33) % limit;
}

#endif
