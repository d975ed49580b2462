/* What --names makes of the bytes of each protocol. */
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/label.h"
#include "record/names/conversations.h"
#include "record/names/statements.h"
#include "record/names/vocabulary.h"
#include "unit.h"

struct talk {
    struct names names;
    struct conversations *conversations;
    uint32_t socket;
    struct buffer unread;
};

static int begin_talk(void **state)
{
    struct talk *talk = *state = mem_alloc(1, sizeof *talk);
    talk->conversations = conversations_new(&talk->names);
    return 0;
}

static int end_talk(void **state)
{
    struct talk *talk = *state;
    conversations_free(talk->conversations);
    names_free(&talk->names);
    VEC_FREE(&talk->unread);
    free(talk);
    return 0;
}

/* The server reads so much of what has been sent. */
static const char *read_some(struct talk *talk, size_t total)
{
    struct buffer *unread = &talk->unread;
    const struct seen_read read = {talk->socket, unread->items, MIN(total, READ_BYTES_SEEN_MAX),
                                   total};
    const name_id name = conversations_take_read(talk->conversations, read);
    unread->count -= total;
    memmove(unread->items, unread->items + total, unread->count);
    return names_text(&talk->names, name);
}

static const char *read_all(struct talk *talk)
{
    return read_some(talk, talk->unread.count);
}

#define SEND(talk, literal) buffer_add(&(talk)->unread, literal, sizeof(literal) - 1)

static const char *name_on_new_connection(struct talk *talk, const char *text)
{
    talk->socket++;
    buffer_printf(&talk->unread, "%s", text);
    return read_all(talk);
}

static const char *name_of_get(struct talk *talk, const char *target)
{
    return name_on_new_connection(talk, label("GET %s HTTP/1.1\r\nHost: a\r\n\r\n", target).text);
}

static void send_postgres(struct talk *talk, char type, const char *body, size_t size)
{
    const size_t length = size + 4;
    const char header[] = {type, 0, (char)(length >> 16), (char)(length >> 8), (char)length};
    buffer_add(&talk->unread, header, sizeof header);
    buffer_add(&talk->unread, body, size);
}

#define SEND_POSTGRES(talk, type, literal) send_postgres(talk, type, literal, sizeof(literal))

static void send_execution(struct talk *talk, const char *statement)
{
    const struct label bind = label("%c%s%c%s", 0, statement, 0, "??????secret");
    send_postgres(talk, 'B', bind.text, strlen(statement) + 14);
    SEND_POSTGRES(talk, 'E', "\0\0\0\0");
    send_postgres(talk, 'S', "", 0);
}

static const char *name_of_query(struct talk *talk, const char *text)
{
    send_postgres(talk, 'Q', text, strlen(text) + 1);
    return read_all(talk);
}

/* As the server does, it reads the header by itself. */
static const char *name_of_mysql(struct talk *talk, char command, const char *body, size_t size)
{
    const char header[] = {(char)(size + 1), (char)((size + 1) >> 8), 0, 0, command};
    buffer_add(&talk->unread, header, sizeof header);
    buffer_add(&talk->unread, body, size);
    assert_string_equal(read_some(talk, 4), "");
    return read_all(talk);
}

static const char *name_of_mysql_query(struct talk *talk, const char *text)
{
    return name_of_mysql(talk, 3, text, strlen(text));
}

static const char *name_of_mysql_execution(struct talk *talk, char number)
{
    const char body[] = {number, 0, 0, 0, 0, 1, 0, 0, 0, 's', 'e', 'c', 'r', 'e', 't'};
    return name_of_mysql(talk, 0x17, body, sizeof body);
}

static void a_path_keeps_only_its_words(void **state)
{
    static const char *const CASES[][2] = {
        {"/", "GET /"},
        {"/api/v2/orders/8812/items/", "GET /api/v2/orders/{id}/items/"},
        {"/search?q=a/b#c", "GET /search"},
        {"/cart;jsessionid=abc", "GET /cart"},
        {"/o/550e8400-e29b-41d4-a716-446655440000", "GET /o/{id}"},
        {"/blob/deadbeefcafe", "GET /blob/{id}"},
        {"/t/xKqPzRmWvB", "GET /t/{id}"},
        {"/t/MFRGGZDF", "GET /t/{id}"},
        {"/mail/ann@example.org", "GET /mail/{id}"},
        {"/f/caf%C3%A9", "GET /f/{id}"},
        {"/f/\xc3\xa9", "GET /f/{id}"},
        {"/users/ann/orders", "GET /users/{id}/orders"},
        {"/users/me", "GET /users/me"},
        {"/blog/why-i-left-my-job", "GET /blog/{id}"},
        {"/img/photo123.jpg", "GET /img/{id}.jpg"},
        {"/wp-admin/admin-ajax.php", "GET /wp-admin/admin-ajax.php"},
        {"/oauth2/getUserById", "GET /oauth2/getUserById"},
        {"/a/b/c/d/e/f/g/h/i/j", "GET /a/b/c/d/e/f/g/h/..."},
        {"http://ann:secret@example.org/status?x", "GET /status"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_equal(name_of_get(*state, CASES[i][0]), CASES[i][1]);
    assert_string_equal(name_on_new_connection(*state, "CONNECT a.example:443 HTTP/1.1\r\n"),
                        "CONNECT");
}

static void a_request_may_come_a_byte_at_a_time(void **state)
{
    struct talk *talk = *state;
    SEND(talk, "PUT /carts/77 HTTP/1.");
    while (talk->unread.count > 1)
        assert_string_equal(read_some(talk, 1), "");
    assert_string_equal(read_all(talk), "PUT /carts/{id}");
}

static void a_body_has_the_name_of_its_request(void **state)
{
    struct talk *talk = *state;
    assert_string_equal(name_on_new_connection(talk, "POST /in HTTP/1.1\r\n\r\n"), "POST /in");
    assert_string_equal(name_of_query(talk, "SELECT secret"), "POST /in");
    SEND(talk, "GET /socket HTTP/1.1\r\nUpgrade: websocket\r\n\r\n");
    assert_string_equal(read_all(talk), "GET /socket");
    SEND(talk, "\x81\x02hi");
    assert_string_equal(read_all(talk), "");
}

static void unknown_bytes_give_no_name(void **state)
{
    static const char *const CASES[] = {"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
                                        "get key\r\n",
                                        "HELO example.org\r\n",
                                        "GET /x RTSP/1.0\r\n",
                                        "{\"jsonrpc\": \"2.0\"}\n",
                                        "*1\r\n$3\r\n\x1b[m\r\n"};
    struct talk *talk = *state;
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_equal(name_on_new_connection(talk, CASES[i]), "");
    uint64_t seed = 1;
    for (int read = 0; read < 20000; read++) {
        talk->socket += read % 10 == 0;
        for (uint32_t left = 1 + roll(&seed, 80); left; left--)
            buffer_add(&talk->unread, &(char){(char)roll(&seed, 256)}, 1);
        assert_string_equal(read_all(talk), "");
    }
}

static void redis_is_named_by_its_commands(void **state)
{
    static const char *const CASES[][2] = {
        {"*2\r\n$3\r\nget\r\n$6\r\nsecret\r\n", "GET"},
        {"*2\r\n$4\r\nAUTH\r\n$6\r\nsecret\r\n", "AUTH"},
        {"*3\r\n$5\r\ndebug\r\n$5\r\nsleep\r\n$1\r\n1\r\n", "DEBUG SLEEP"},
        {"*1\r\n$5\r\nMULTI\r\n*2\r\n$4\r\nINCR\r\n$1\r\na\r\n*2\r\n$4\r\nINCR\r\n$1\r\nb\r\n"
         "*1\r\n$4\r\nEXEC\r\n",
         "MULTI; INCR; EXEC"},
        {"KEYS secret*\r\n", "KEYS"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_equal(name_on_new_connection(*state, CASES[i][0]), CASES[i][1]);
}

static void a_long_value_is_skipped(void **state)
{
    struct talk *talk = *state;
    buffer_printf(&talk->unread, "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$9000\r\n%8984s", "");
    assert_string_equal(read_all(talk), "SET");
    SEND(talk, "*1\r\n$6\r\nsecret\r\n\r\n");
    assert_string_equal(read_all(talk), "");
    SEND(talk, "*1\r\n$4\r\nPING\r\n");
    assert_string_equal(read_all(talk), "PING");
}

static void a_batch_that_is_not_seen_whole_says_so(void **state)
{
    struct talk *talk = *state;
    for (int i = 0; i < 400; i++)
        SEND(talk, "*1\r\n$4\r\nPING\r\n");
    assert_string_equal(read_all(talk), "PING; ...");
}

static void postgres_loses_its_literals(void **state)
{
    static const char *const CASES[][2] = {
        {"SELECT a FROM t WHERE b = 'it''s' AND c = -1.5e-3;",
         "SELECT a FROM t WHERE b = ? AND c = ?"},
        {"select\n  1 /* a /* b */ secret */ -- secret\n+ $2", "select ? + ?"},
        {"SELECT $$secret$$, $a$ $$ secret $a$, E'secret', x'1f', true", "SELECT ?"},
        {"UPDATE \"Orders\" SET n = n + -3 WHERE id IN (1, 2, 3) AND m IS NOT NULL",
         "UPDATE Orders SET n = n + ? WHERE id IN (?) AND m IS NOT NULL"},
        {"INSERT INTO log_2024_07 VALUES (1, now()), (2, now()), (NULL, now())",
         "INSERT INTO log_?_? VALUES (?, now())"},
        {"SELECT md5(a) FROM tenant_5f3a9c.t1, \"ann@example.org\"",
         "SELECT md5(a) FROM tenant_?.t1, ?"},
        {"SELECT orders.id, orders.customer, orders.total, orders.placed FROM orders",
         "SELECT ... FROM orders"},
        {"SELECT a FROM t WHERE b = 'x\\' OR secret'", "SELECT a FROM t WHERE b = ..."},
        {"SELECT a FROM t WHERE b = 'O'Secret'", "SELECT a FROM t WHERE b = ..."},
        {"BEGIN; SET ROLE secret; LOCK TABLE t", "BEGIN; SET; LOCK TABLE t"},
        {"CREATE USER secret PASSWORD 'secret'", "CREATE USER"},
        {"ALTER TABLE t ADD c int DEFAULT 7", "ALTER TABLE t ADD c int DEFAULT ?"},
        {"secret", ""},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_equal(name_of_query(*state, CASES[i][0]), CASES[i][1]);
}

static void a_long_statement_is_named_by_its_start(void **state)
{
    struct talk *talk = *state;
    struct buffer text = {0};
    buffer_printf(&text, "INSERT INTO files VALUES ('%9000s')", "secret");
    send_postgres(talk, 'Q', buffer_text(&text), text.count + 1);
    assert_string_equal(read_some(talk, 8192), "INSERT INTO files VALUES ( ...");
    assert_string_equal(read_all(talk), "");
    assert_string_equal(name_of_query(talk, "COMMIT"), "COMMIT");
    VEC_FREE(&text);
}

static void postgres_runs_what_was_prepared(void **state)
{
    struct talk *talk = *state;
    send_execution(talk, "S_1");
    assert_string_equal(read_all(talk), UNSEEN_STATEMENT);
    send_execution(talk, "find_order");
    assert_string_equal(read_all(talk), "EXECUTE find_order");
    SEND_POSTGRES(talk, 'P', "S_1\0SELECT a FROM t WHERE b = $1\0\0");
    send_postgres(talk, 'S', "", 0);
    assert_string_equal(read_all(talk), "PREPARE SELECT a FROM t WHERE b = ?");
    SEND_POSTGRES(talk, 'P', "\0BEGIN\0\0");
    send_execution(talk, "");
    send_execution(talk, "S_1");
    assert_string_equal(read_all(talk), "BEGIN; SELECT a FROM t WHERE b = ?");
    SEND_POSTGRES(talk, 'C', "SS_1");
    send_execution(talk, "S_1");
    assert_string_equal(read_all(talk), UNSEEN_STATEMENT);
    talk->socket++;
    send_execution(talk, "");
    assert_string_equal(read_all(talk), UNSEEN_STATEMENT);
}

static void mysql_loses_its_literals(void **state)
{
    static const char *const CASES[][2] = {
        {"SELECT c FROM `sbtest12` WHERE a = \"secret\" # secret",
         "SELECT c FROM sbtest? WHERE a = ?"},
        {"SELECT /* a /* b */ _utf8'secret', 0xFF, 'a\\\\'", "SELECT ?"},
        {"SELECT a--1", "SELECT a-?"},
        {"SELECT 'a\x95\\\\' secret'", "SELECT ..."},
        {"GRANT ALL ON a.* TO secret", "GRANT"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_equal(name_of_mysql_query(*state, CASES[i][0]), CASES[i][1]);
    assert_string_equal(name_of_mysql(*state, 3, "\0\1COMMIT", 8), "COMMIT");
}

static void mysql_runs_a_statement_by_its_number(void **state)
{
    struct talk *talk = *state;
    assert_string_equal(name_of_mysql(talk, 0x16, "DO a(?)", 7), "PREPARE DO a(?)");
    conversations_take_number(talk->conversations, talk->socket, 40);
    name_of_mysql(talk, 0x16, "DO b(?", 6);
    conversations_take_number(talk->conversations, talk->socket, 0);
    name_of_mysql(talk, 0x16, "DO c(?)", 7);
    conversations_take_number(talk->conversations, talk->socket, 42);
    assert_string_equal(name_of_mysql_execution(talk, 40), "DO a(?)");
    assert_string_equal(name_of_mysql_execution(talk, 41), UNSEEN_STATEMENT);
    assert_string_equal(name_of_mysql_execution(talk, 42), "DO c(?)");
    name_of_mysql(talk, 0x19, "\x28\0\0\0", 4);
    assert_string_equal(name_of_mysql_execution(talk, 40), UNSEEN_STATEMENT);
}

/* A different word for each number below 8,000. */
static struct label word_of(int number)
{
    static const char CONSONANTS[] = "bcdfghjklmnpqrstvwxz";
    return label("%co%cu%ci", CONSONANTS[number % 20], CONSONANTS[number / 20 % 20],
                 CONSONANTS[number / 400]);
}

static void a_flood_leaves_room_for_what_recurs(void **state)
{
    struct talk *talk = *state;
    for (int i = 0; i < 3000; i++)
        name_of_get(talk, label("/wiki/%s", word_of(i).text).text);
    assert_string_equal(name_of_get(talk, "/wiki/another"), "GET /wiki/{id}");
    assert_in_range(talk->names.texts.count, 1, 40);
    name_of_get(talk, "/wiki/another");
    assert_string_equal(name_of_get(talk, "/wiki/another"), "GET /wiki/another");
}

static void the_number_of_names_is_bounded(void **state)
{
    struct talk *talk = *state;
    for (int i = 0; i < 4 * 3000; i++)
        name_of_query(talk, label("TABLE %s", word_of(i / 4).text).text);
    assert_string_equal(name_of_query(talk, "TABLE another"), OTHER_REQUESTS);
    assert_int_equal(talk->names.texts.count, REQUEST_NAMES_MAX);
}

static void many_connections_do_not_push_out_prepared_statements(void **state)
{
    struct talk *talk = *state;
    SEND_POSTGRES(talk, 'P', "S_1\0TABLE t\0\0");
    read_all(talk);
    for (int i = 0; i < 40000; i++)
        name_on_new_connection(talk, "PING\r\n");
    talk->socket = 0;
    send_execution(talk, "S_1");
    assert_string_equal(read_all(talk), "TABLE t");
}

#define TALK_TEST(name) cmocka_unit_test_setup_teardown(name, begin_talk, end_talk)

int run_name_tests(void)
{
    const struct CMUnitTest tests[] = {
        TALK_TEST(a_path_keeps_only_its_words),
        TALK_TEST(a_request_may_come_a_byte_at_a_time),
        TALK_TEST(a_body_has_the_name_of_its_request),
        TALK_TEST(unknown_bytes_give_no_name),
        TALK_TEST(redis_is_named_by_its_commands),
        TALK_TEST(a_long_value_is_skipped),
        TALK_TEST(a_batch_that_is_not_seen_whole_says_so),
        TALK_TEST(postgres_loses_its_literals),
        TALK_TEST(a_long_statement_is_named_by_its_start),
        TALK_TEST(postgres_runs_what_was_prepared),
        TALK_TEST(mysql_loses_its_literals),
        TALK_TEST(mysql_runs_a_statement_by_its_number),
        TALK_TEST(a_flood_leaves_room_for_what_recurs),
        TALK_TEST(the_number_of_names_is_bounded),
        TALK_TEST(many_connections_do_not_push_out_prepared_statements),
    };
    return cmocka_run_group_tests_name("names", tests, NULL, NULL);
}
