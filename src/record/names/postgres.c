/* A message to PostgreSQL is a letter, its length in four bytes, and a body. Three have a name:
 *
 *     Query    the text
 *     Parse    a statement's name, and the text      which is kept under that name
 *     Bind     a portal's name, and a statement's    which names it by that statement's text
 *
 * The values of the parameters follow in the Bind, and are never looked at. */
#include "record/names/sql.h"

#define HEADER_BYTES 5
#define LENGTH_BYTES 4
#define LENGTH_MAX (UINT32_C(1) << 30)
/* Text has no zero in it, so it cannot pass for the length of a message as short as this. */
#define UNSURE_LENGTH_MAX ((UINT32_C(1) << 24) - 1)
#define IDENTIFIER_BYTES_MAX 128
/* After its names a Bind has at least three counts of two bytes. */
#define BIND_TAIL_MIN 6

struct body {
    const char *at, *end;
    bool is_cut;
};

/* Its text is NULL unless the body goes on with a printable name and a zero. */
static struct word take_identifier(struct body *body)
{
    struct word word = {body->at, 0};
    while (body->at < body->end && is_printable(*body->at) && word.length < IDENTIFIER_BYTES_MAX) {
        body->at++;
        word.length++;
    }
    const bool is_ended = body->at < body->end && !*body->at;
    body->at += is_ended;
    return is_ended ? word : (struct word){0};
}

static uint64_t key_of(struct word statement)
{
    return map_hash(statement.text, statement.length);
}

static bool name_by_text(struct body body, struct name_text *name)
{
    const char *zero = memchr(body.at, '\0', (size_t)(body.end - body.at));
    if (!zero && !body.is_cut)
        return false;
    return sql_add_name(
        name, (struct sql_reader){body.at, zero ? zero : body.end, SQL_POSTGRES, .is_cut = !zero});
}

/* An empty text, as drivers send to test a connection, is kept too, and gives no name. */
static bool read_parse(const struct message_start *start, struct body body,
                       struct parsed_message *message)
{
    const struct word statement = take_identifier(&body);
    if (!statement.text || (!name_by_text(body, &message->name) && !start->is_sure))
        return false;
    statements_put(start->statements, key_of(statement), message->name.text);
    message->only_prepares = true;
    return true;
}

/* A name that a driver has numbered means another statement on each connection. */
static void name_unseen(struct word statement, struct name_text *name)
{
    const bool is_numbered = statement.length && is_digit(statement.text[statement.length - 1]);
    if (!statement.length || is_numbered || !sql_is_plain_name(statement)) {
        name_add(name, UNSEEN_STATEMENT);
        return;
    }
    name_add(name, "EXECUTE ");
    name_add_word(name, statement);
}

static bool read_bind(const struct message_start *start, struct body body,
                      struct parsed_message *message)
{
    const struct word portal = take_identifier(&body);
    const struct word statement = take_identifier(&body);
    if (!portal.text || !statement.text || body.end - body.at < BIND_TAIL_MIN)
        return false;
    /* Drivers follow it with a Describe or an Execute. Other bytes seldom have all of that. */
    const bool is_followed =
        message->length < start->seen &&
        (start->bytes[message->length] == 'D' || start->bytes[message->length] == 'E');
    const char *text = statements_find(start->statements, key_of(statement));
    if (!start->is_sure && !is_followed && !text)
        return false;
    if (text)
        name_add(&message->name, text);
    else
        name_unseen(statement, &message->name);
    return true;
}

static void read_close(const struct message_start *start, struct body body)
{
    if (body.at == body.end || *body.at++ != 'S')
        return;
    const struct word statement = take_identifier(&body);
    if (statement.text)
        statements_remove(start->statements, key_of(statement));
}

static bool read_body(const struct message_start *start, struct body body,
                      struct parsed_message *message)
{
    switch (*start->bytes) {
    case 'Q':
        return name_by_text(body, &message->name) || start->is_sure;
    case 'P':
        return read_parse(start, body, message);
    case 'B':
        return read_bind(start, body, message);
    case 'C':
        read_close(start, body);
        return true;
    case 'X':
        statements_clear(start->statements);
        return true;
    default:
        return true;
    }
}

enum parse_verdict postgres_parse(const struct message_start *start, struct parsed_message *message)
{
    const char *types = start->is_sure ? "QPBDESCHXFdcf" : "QPBC";
    if (!*start->bytes || !strchr(types, *start->bytes))
        return PARSE_FOREIGN;
    if (start->seen < HEADER_BYTES)
        return parse_needs_more(start);
    uint32_t length = 0;
    for (size_t i = 1; i < HEADER_BYTES; i++)
        length = length << 8 | (uint8_t)start->bytes[i];
    if (length < LENGTH_BYTES || length > (start->is_sure ? LENGTH_MAX : UNSURE_LENGTH_MAX))
        return PARSE_FOREIGN;
    message->length = (uint64_t)length + 1;
    const bool is_cut = message->length > start->seen;
    if (is_cut && start->can_wait)
        return PARSE_UNFINISHED;
    const struct body body = {start->bytes + HEADER_BYTES,
                              start->bytes + MIN(message->length, start->seen), is_cut};
    return read_body(start, body, message) ? PARSE_DONE : PARSE_FOREIGN;
}
