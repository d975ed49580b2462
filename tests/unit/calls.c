#include "model/calls.h"

#include <sys/syscall.h>

#include "base/mem.h"
#include "record/proc/proc_snapshot.h"
#include "unit.h"

TEST(the_table_s_numbers_are_those_of_the_kernel_s_headers)
{
    for (size_t i = 0; call_at(i); i++) {
        for (enum call_abi abi = 0; abi < ABI_COUNT; abi++) {
            const char *name = call_name_in_headers(abi, call_at(i)->numbers[abi]);
            if (name)
                assert_string_equal(name, call_at(i)->name);
        }
    }
}

TEST(a_call_outside_the_table_has_its_name)
{
    assert_null(call_by_name("getpid"));
    assert_string_equal(call_name_in_headers(NATIVE_ABI, SYS_getpid), "getpid");
}

int run_call_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_s_numbers_are_those_of_the_kernel_s_headers),
        cmocka_unit_test(a_call_outside_the_table_has_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
