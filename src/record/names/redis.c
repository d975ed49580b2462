/* Names a redis request by its command, and never by a key or a value. A client sends an array of
 * strings, each after its length:
 *
 *     *2\r\n $3\r\nget\r\n $7\r\nuser:42\r\n      GET */
#include "record/names/protocol.h"

#define COMMAND_BYTES_MAX 24
#define DIGITS_MAX 10
#define LINE_END_BYTES 2

/* Their first argument says what they do. */
static const char *const CONTAINERS[] = {
    "ACL",    "CLIENT", "CLUSTER", "COMMAND", "CONFIG",  "DEBUG",  "FUNCTION", "LATENCY", "MEMORY",
    "MODULE", "OBJECT", "PUBSUB",  "SCRIPT",  "SLOWLOG", "XGROUP", "XINFO",    NULL};

/* A command may also be a plain line. Only these, in capitals, tell that from other protocols. */
static const char *const INLINE_COMMANDS[] = {
    "PING", "GET",   "SET",      "DEL",  "INCR",     "DECR",    "EXISTS", "EXPIRE",
    "KEYS", "SCAN",  "MGET",     "MSET", "HGET",     "HSET",    "LPUSH",  "RPUSH",
    "LPOP", "RPOP",  "LRANGE",   "SADD", "SMEMBERS", "HGETALL", "INFO",   "DBSIZE",
    "SAVE", "DEBUG", "FLUSHALL", "EVAL", "CONFIG",   "BLPOP",   "BRPOP",  NULL};

static bool is_command(struct word word)
{
    for (size_t i = 0; i < word.length; i++) {
        const char byte = word.text[i];
        const bool is_joint = i && (byte == '.' || byte == '_' || byte == '-');
        if (!is_letter(byte) && !is_joint)
            return false;
    }
    return word.length && word.length <= COMMAND_BYTES_MAX;
}

static void add_in_capitals(struct name_text *name, struct word command)
{
    char capitals[COMMAND_BYTES_MAX];
    for (size_t i = 0; i < command.length; i++)
        capitals[i] = to_upper(command.text[i]);
    name_add_word(name, (struct word){capitals, command.length});
}

static void name_command(struct name_text *name, struct word command, struct word argument)
{
    add_in_capitals(name, command);
    if (is_command(argument) && word_is_among(command, CONTAINERS)) {
        name_add(name, " ");
        add_in_capitals(name, argument);
    }
}

/* Reads a line such as "$12" at `*at`, and moves that on only if the line is whole. */
static enum parse_verdict read_count(const struct message_start *start, char mark, uint64_t *at,
                                     uint64_t *count)
{
    uint64_t next = *at + 1;
    if (*at < start->seen && start->bytes[*at] != mark)
        return PARSE_FOREIGN;
    for (*count = 0; next < start->seen && is_digit(start->bytes[next]); next++) {
        if (next - *at > DIGITS_MAX)
            return PARSE_FOREIGN;
        *count = *count * 10 + (uint64_t)(start->bytes[next] - '0');
    }
    if (next + LINE_END_BYTES > start->seen)
        return PARSE_UNFINISHED;
    if (next == *at + 1 || memcmp(start->bytes + next, "\r\n", LINE_END_BYTES) != 0)
        return PARSE_FOREIGN;
    *at = next + LINE_END_BYTES;
    return PARSE_DONE;
}

/* Where the lengths of its last strings are not seen, the message ends with the last that is. */
static enum parse_verdict parse_array(const struct message_start *start,
                                      struct parsed_message *message)
{
    struct word first[2] = {0};
    uint64_t at = 0;
    uint64_t strings = 0;
    enum parse_verdict verdict = read_count(start, '*', &at, &strings);
    for (uint64_t i = 0; i < strings && verdict == PARSE_DONE; i++) {
        uint64_t length = 0;
        verdict = read_count(start, '$', &at, &length);
        if (verdict != PARSE_DONE)
            break;
        if (i < COUNT_OF(first) && at + length <= start->seen)
            first[i] = (struct word){start->bytes + at, (size_t)length};
        at += length + LINE_END_BYTES;
    }
    const bool is_whole = verdict == PARSE_DONE && at <= start->seen;
    if (verdict == PARSE_FOREIGN)
        return PARSE_FOREIGN;
    if (!is_whole && start->can_wait)
        return PARSE_UNFINISHED;
    if (!is_command(first[0]))
        return PARSE_FOREIGN;
    name_command(&message->name, first[0], first[1]);
    message->length = at;
    return PARSE_DONE;
}

static struct word word_at(const char *at, const char *end)
{
    struct word word = {at, 0};
    while (at + word.length < end && at[word.length] > ' ')
        word.length++;
    return word;
}

static enum parse_verdict parse_line(const struct message_start *start,
                                     struct parsed_message *message)
{
    const char *end = memchr(start->bytes, '\n', start->seen);
    if (!end || start->bytes + 1 >= end || !is_upper(start->bytes[0]) || !is_upper(start->bytes[1]))
        return PARSE_FOREIGN;
    const struct word command = word_at(start->bytes, end);
    const struct word argument = word_at(MIN(command.text + command.length + 1, end), end);
    const bool is_path = argument.length && *argument.text == '/';
    if (is_path || !word_is_among(command, INLINE_COMMANDS))
        return PARSE_FOREIGN;
    name_command(&message->name, command, argument);
    message->length = (uint64_t)(end + 1 - start->bytes);
    return PARSE_DONE;
}

enum parse_verdict redis_parse(const struct message_start *start, struct parsed_message *message)
{
    return *start->bytes == '*' ? parse_array(start, message) : parse_line(start, message);
}
