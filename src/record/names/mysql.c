/* A packet to MySQL or MariaDB is its length in three bytes, a sequence number that is 0 for a
 * command, the command's code, and a body. The servers read the first four bytes by themselves.
 *
 * A statement is prepared with its text and run by its number, which only the server's answer
 * tells. Until then its text waits under another key. The values of its parameters are never looked
 * at. */
#include "record/names/sql.h"

#define HEADER_BYTES 4
#define NUMBER_BYTES 4
/* MariaDB's clients may run the last statement under this number, without waiting for its own. */
#define LAST_PREPARED UINT32_MAX
#define UNNUMBERED ((uint64_t)1 << 32)
/* After the number come a byte of flags, and a count of rounds that is always 1. */
#define EXECUTE_BYTES_MIN 9
#define ROUNDS_OFFSET 5

enum mysql_command {
    MYSQL_QUIT = 0x01,
    MYSQL_QUERY = 0x03,
    MYSQL_PING = 0x0e,
    MYSQL_PREPARE = 0x16,
    MYSQL_EXECUTE = 0x17,
    MYSQL_CLOSE = 0x19,
    MYSQL_FETCH = 0x1c,
    MYSQL_EXECUTE_BULK = 0xfa,
};

static uint32_t number_at(const char *bytes, size_t length)
{
    uint32_t number = 0;
    while (length--)
        number = number << 8 | (uint8_t)bytes[length];
    return number;
}

/* From MySQL 8.0.23 on, a query may begin with attributes. "None, in one set" is the usual case. */
static bool name_by_text(struct word body, bool is_cut, struct name_text *name)
{
    const size_t skipped = body.length >= 2 && memcmp(body.text, "\0\1", 2) == 0 ? 2 : 0;
    return sql_add_name(
        name, (struct sql_reader){body.text + skipped, body.text + body.length, SQL_MYSQL, is_cut});
}

/* If an earlier one still awaits its number, we could not tell whose answer comes next. */
static void note_preparing(struct statements *statements, const char *text)
{
    const bool is_ambiguous = statements_find(statements, UNNUMBERED) != NULL;
    statements_put(statements, UNNUMBERED, is_ambiguous ? UNSEEN_STATEMENT : text);
    statements_put(statements, LAST_PREPARED, text);
}

void mysql_note_prepared(struct statements *statements, uint32_t number)
{
    const char *text = statements_find(statements, UNNUMBERED);
    if (text && number)
        statements_put(statements, number, text);
    statements_remove(statements, UNNUMBERED);
}

static bool name_by_number(const struct message_start *start, struct word body,
                           struct name_text *name)
{
    if (body.length < NUMBER_BYTES)
        return false;
    const char *text = statements_find(start->statements, number_at(body.text, NUMBER_BYTES));
    name_add(name, text ? text : UNSEEN_STATEMENT);
    return true;
}

static bool is_execution(struct word body)
{
    return body.length >= EXECUTE_BYTES_MIN &&
           number_at(body.text + ROUNDS_OFFSET, NUMBER_BYTES) == 1;
}

/* Any other command is too short to be told from bytes of another protocol. */
static bool shows_protocol(uint8_t command)
{
    return command == MYSQL_QUERY || command == MYSQL_PREPARE || command == MYSQL_EXECUTE;
}

static void read_short_command(const struct message_start *start, uint8_t command, struct word body,
                               struct name_text *name)
{
    if (command == MYSQL_QUIT)
        statements_clear(start->statements);
    else if (command == MYSQL_PING)
        name_add(name, "PING");
    else if (command == MYSQL_CLOSE && body.length >= NUMBER_BYTES)
        statements_remove(start->statements, number_at(body.text, NUMBER_BYTES));
    else if (command == MYSQL_FETCH || command == MYSQL_EXECUTE_BULK)
        name_by_number(start, body, name);
}

static bool read_command(const struct message_start *start, struct word body, bool is_cut,
                         struct parsed_message *message)
{
    const uint8_t command = (uint8_t)start->bytes[HEADER_BYTES];
    if (command == MYSQL_EXECUTE)
        return is_execution(body) && name_by_number(start, body, &message->name);
    if (!shows_protocol(command)) {
        read_short_command(start, command, body, &message->name);
        return true;
    }
    if (!name_by_text(body, is_cut, &message->name) && !start->is_sure)
        return false;
    message->only_prepares = command == MYSQL_PREPARE;
    if (message->only_prepares)
        note_preparing(start->statements, message->name.text);
    return true;
}

enum parse_verdict mysql_parse(const struct message_start *start, struct parsed_message *message)
{
    if (start->seen < HEADER_BYTES)
        return parse_needs_more(start);
    const uint32_t length = number_at(start->bytes, HEADER_BYTES - 1);
    const bool is_command = length && !start->bytes[HEADER_BYTES - 1];
    message->length = HEADER_BYTES + (uint64_t)length;
    if (!is_command)
        return start->is_sure ? PARSE_DONE : PARSE_FOREIGN;
    if (start->seen == HEADER_BYTES)
        return parse_needs_more(start);
    if (!start->is_sure && !shows_protocol((uint8_t)start->bytes[HEADER_BYTES]))
        return PARSE_FOREIGN;
    const bool is_cut = message->length > start->seen;
    if (is_cut && start->can_wait)
        return PARSE_UNFINISHED;
    const struct word body = {start->bytes + HEADER_BYTES + 1,
                              MIN(message->length, start->seen) - HEADER_BYTES - 1};
    return read_command(start, body, is_cut, message) ? PARSE_DONE : PARSE_FOREIGN;
}
