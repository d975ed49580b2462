/* Which of a command's files name it. */
#include "record/proc/works_on.h"

#include <string.h>

#include "unit.h"

/* A path that begins with ">" is the output. */
static void check(const char *paths, const char *chosen)
{
    struct works_on choice = {0};
    for (size_t length; (length = strcspn(paths, " ")); paths += length + !!paths[length]) {
        const bool is_output = *paths == '>';
        works_on_offer(&choice, paths + is_output, length - is_output, is_output);
    }
    assert_string_equal(works_on_text(&choice).text, chosen);
}

TEST(a_source_says_more_than_its_headers_and_its_output)
{
    check("config.h src/parser.cc parser.cc parser.d >/tmp/cc4Xq1Zb.s", "parser.cc");
    check("parser.c >parser.o", "parser.c");
}

TEST(an_output_says_more_than_objects_and_temporary_files)
{
    check(">parser.o /tmp/cc4Xq1Zb.s", "parser.o");
    check("/usr/lib/liblto_plugin.so >bin/server /usr/lib/crt1.o a.o libb.a", "server");
    check("/tmp/cc4Xq1Zb.s", "");
    check("a.o b.o c.o", "");
}

TEST(a_name_that_every_package_has_comes_with_its_folders)
{
    check("/home/u/regex-1.9.1/src/lib.rs", "regex-1.9.1/src/lib.rs");
    check("src/main.rs", "src/main.rs");
    check("/main.rs", "main.rs");
}

TEST(many_inputs_are_counted)
{
    check("convert.py a.csv", "convert.py a.csv");
    check("a.csv b.csv c.csv", "a.csv and 2 more");
}

int run_works_on_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_source_says_more_than_its_headers_and_its_output),
        cmocka_unit_test(an_output_says_more_than_objects_and_temporary_files),
        cmocka_unit_test(a_name_that_every_package_has_comes_with_its_folders),
        cmocka_unit_test(many_inputs_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
