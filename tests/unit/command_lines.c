/* What is kept of command lines and titles. */
#include "record/proc/command_lines.h"

#include <string.h>
#include <unistd.h>

#include "unit.h"

/* In `given`, a bar stands between two words. */
static void check_line(struct command_lines *lines, const char *given, const char *kept)
{
    char *words = mem_strdup(given);
    for (char *bar = words; (bar = strchr(bar, '|'));)
        *bar++ = '\0';
    const name_id name = command_lines_add(lines, getpid(), 0, words, strlen(given)).arguments;
    assert_string_equal(names_text(lines->names, name), kept);
    free(words);
}

static void check(const char *given, const char *kept)
{
    struct names names = {0};
    struct command_lines lines = {.names = &names};
    check_line(&lines, given, kept);
    command_lines_free(&lines);
    names_free(&names);
}

TEST(the_values_of_options_and_other_arguments_are_left_out)
{
    check("mysql|-psecret|--password|secret|--password=secret|-v|-|--|",
          "mysql -p<1> --password <1> --password=<1> -v - --");
    check("curl|https://me:secret@host/|me:secret@host", "curl <1> <2>");
    check("sh|-c|mysql --password secret", "sh -c <1>");
    check("env|KEY=secret|c2VjcmV0==|-c2VjcmV0==", "env <1> <2> -c<3>");
    check("java|-Dpassword=secret|-1234|--Zq9xK2|--a secret", "java -D<1> <2> <3> <4>");
    check("KEY=secret", "<1>");
    check("||", "");
}

TEST(arguments_that_are_files_are_kept)
{
    char *folder = getcwd(NULL, 0);
    assert_int_equal(chdir("/etc"), 0);
    assert_int_equal(access("/etc/passwd", F_OK), 0);
    check("cat|passwd|--from=/etc/passwd|/etc|/etc/passwd/secret|secret",
          "cat passwd --from=/etc/passwd /etc <1> <2>");
    assert_int_equal(chdir("/"), 0);
    check("login|etc|./etc", "login <1> ./etc");
    assert_int_equal(chdir(folder), 0);
    free(folder);
}

TEST(a_title_is_kept_as_far_as_it_is_the_servers_own)
{
    check("postgres: app shop [local] idle in transaction  |||",
          "postgres: app shop [local] idle in transaction");
    check("sshd: me@pts/0", "sshd: me@pts/0");
    check("redis-server 127.0.0.1:6379", "redis-server 127.0.0.1:6379");
    check("nginx: master process nginx -g secret", "nginx: master process nginx -g <1>");
    check("app: /usr/missing/app secret", "app: <1> <2>");
    check("app: to amqp://host me:secret@host me/secret@host KEY=secret",
          "app: to <1> <2> <3> <4>");
    check("npm exec secret --token secret", "npm <1> <2> --token <2>");
    check("app: idle|secret", "app: idle <1>");
}

TEST(a_title_does_not_bring_back_an_argument)
{
    struct names names = {0};
    struct command_lines lines = {.names = &names};
    command_lines_expect(&lines, (char *[]){"app", "--key=first", NULL});
    check_line(&lines, "app|second third|KEY=fourth", "app <2> <3>");
    check_line(&lines, "app: worker first [second] third fourth", "app: worker <1> <4> <5> <6>");
    command_lines_free(&lines);
    names_free(&names);
}

TEST(whole_command_lines_are_kept_on_request)
{
    struct names names = {0};
    struct command_lines lines = {&names, .keeps_all = true};
    check_line(&lines, "mysql|-psecret|a b|", "mysql -psecret a b");
    command_lines_free(&lines);
    names_free(&names);
}

int run_command_line_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_values_of_options_and_other_arguments_are_left_out),
        cmocka_unit_test(arguments_that_are_files_are_kept),
        cmocka_unit_test(a_title_is_kept_as_far_as_it_is_the_servers_own),
        cmocka_unit_test(a_title_does_not_bring_back_an_argument),
        cmocka_unit_test(whole_command_lines_are_kept_on_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
