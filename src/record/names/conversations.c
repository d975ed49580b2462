/* A read need not hold one whole message. So a connection is in one of three states:
 *
 *     between messages   its next read is parsed from the first byte
 *     holding            a message's start was too short to be named, and waits for the next read
 *     skipping           so many more bytes belong to a message that has been dealt with
 *
 * Its protocol is unknown until a parser has given a name, and never changes after that. So a body
 * that looks like another protocol gives no name. One read may hold several messages, which are
 * then answered together and make one request: "MULTI; INCR; EXEC".
 *
 * Invariants: it never holds and skips at once, and skips only while it is in step. */
#include "record/names/conversations.h"

#include "base/buffer.h"
#include "base/invariant.h"
#include "record/names/protocol.h"

/* No close is seen, so the half that matters less is forgotten when there are this many. */
#define CONVERSATIONS_MAX 32768
#define HELD_BYTES_TOTAL_MAX ((size_t)4 << 20)
#define DIFFERENT_MESSAGES_MAX 4
/* So many bytes that are not understood may end a message, as an Execute and a Sync end a Bind. */
#define TRAILER_BYTES_MAX 32
/* A server that has read this often without a word of MySQL's protocol is taken for another sort.
 */
#define READS_TO_JUDGE_BY 2000

static message_parser *const PARSERS[] = {http_parse, redis_parse, postgres_parse, mysql_parse};

struct conversation {
    uint32_t socket;
    uint64_t last_read;     /* as a count of all reads */
    message_parser *parser; /* NULL while the protocol is unknown */
    bool is_in_step;        /* it is known where its next message begins */
    uint64_t to_skip;
    name_id upload; /* its last name, if more data may follow that; or 0 */
    struct buffer held;
    struct statements statements;
};

struct conversations {
    struct vocabulary vocabulary;
    VEC(struct conversation) all;
    struct map by_socket;
    size_t statement_total, held_total;
    uint64_t reads;
    bool has_mysql;
};

/* The different names among the messages of one read. */
struct batch_name {
    struct name_text names[DIFFERENT_MESSAGES_MAX];
    size_t count;
    bool only_prepares;
    bool has_more; /* than those, or than could be seen */
};

struct conversations *conversations_new(struct names *names)
{
    struct conversations *conversations = mem_alloc(1, sizeof *conversations);
    conversations->vocabulary.names = names;
    return conversations;
}

/* The caller frees it. */
static struct buffer take_held(struct conversations *conversations,
                               struct conversation *conversation)
{
    const struct buffer held = conversation->held;
    conversations->held_total -= held.count;
    conversation->held = (struct buffer){0};
    return held;
}

static void forget(struct conversations *conversations, struct conversation *conversation)
{
    free(take_held(conversations, conversation).items);
    statements_clear(&conversation->statements);
}

/* Only prepared statements cannot be learnt again. */
static int most_needed_first(const void *left, const void *right)
{
    const struct conversation *a = left;
    const struct conversation *b = right;
    if (!a->statements.all.count != !b->statements.all.count)
        return COMPARE(b->statements.all.count, a->statements.all.count);
    return COMPARE(b->last_read, a->last_read);
}

static void forget_half(struct conversations *conversations)
{
    VEC_SORT(&conversations->all, most_needed_first);
    while (conversations->all.count > CONVERSATIONS_MAX / 2)
        forget(conversations, &conversations->all.items[--conversations->all.count]);
    map_free(&conversations->by_socket);
    for (uint32_t i = 0; i < conversations->all.count; i++)
        map_put(&conversations->by_socket, 0, conversations->all.items[i].socket, i + 1);
}

static struct conversation *conversation_on(struct conversations *conversations, uint32_t socket)
{
    if (conversations->all.count == CONVERSATIONS_MAX)
        forget_half(conversations);
    return MAP_ITEM(
        &conversations->by_socket, 0, socket, &conversations->all,
        (struct conversation){socket, .statements.total = &conversations->statement_total});
}

/* To prepare a statement is only a step on the way to running it, if the same read does that. */
static void add_message(struct batch_name *batch, const struct parsed_message *message)
{
    const bool has_run_one = batch->count && !batch->only_prepares;
    if (!message->name.length || (message->only_prepares && has_run_one))
        return;
    if (!message->only_prepares && !has_run_one)
        batch->count = 0;
    batch->only_prepares = message->only_prepares;
    for (size_t i = 0; i < batch->count; i++)
        if (strcmp(batch->names[i].text, message->name.text) == 0)
            return;
    if (batch->count == DIFFERENT_MESSAGES_MAX)
        batch->has_more = true;
    else
        batch->names[batch->count++] = message->name;
}

/* A statement that is too long to be seen whole hides whether the same read goes on to run it. */
static name_id name_of_batch(struct vocabulary *vocabulary, const struct batch_name *batch)
{
    struct name_text name;
    name_clear(&name);
    if (batch->only_prepares && !batch->has_more)
        name_add(&name, "PREPARE ");
    for (size_t i = 0; i < batch->count; i++) {
        name_add(&name, i ? "; " : "");
        name_add(&name, batch->names[i].text);
    }
    if (batch->has_more && !batch->only_prepares)
        name_add(&name, "; " ELLIPSIS);
    return vocabulary_name(vocabulary, name.text);
}

static enum parse_verdict parse_with(message_parser *parser, const struct message_start *start,
                                     struct parsed_message *message)
{
    name_clear(&message->name);
    message->only_prepares = false;
    const enum parse_verdict verdict = parser(start, message);
    INVARIANT(verdict != PARSE_DONE || message->length > 0);
    INVARIANT(verdict != PARSE_UNFINISHED || start->can_wait);
    return verdict;
}

static enum parse_verdict parse_message(struct conversation *conversation,
                                        const struct message_start *start,
                                        struct parsed_message *message)
{
    if (conversation->parser)
        return parse_with(conversation->parser, start, message);
    enum parse_verdict best = PARSE_FOREIGN;
    for (size_t i = 0; i < COUNT_OF(PARSERS) && best != PARSE_DONE; i++) {
        const enum parse_verdict verdict = parse_with(PARSERS[i], start, message);
        best = MAX(best, verdict);
        if (verdict == PARSE_DONE && message->name.length)
            conversation->parser = PARSERS[i];
    }
    return best;
}

/* Parses the messages from `at` on. Returns false if not even the first was understood. */
static bool parse_from(struct conversations *conversations, struct conversation *conversation,
                       struct seen_read read, uint64_t at, struct batch_name *batch)
{
    const uint64_t first = at;
    const bool can_hold =
        read.seen == read.total && conversations->held_total < HELD_BYTES_TOTAL_MAX;
    while (at < read.seen) {
        const struct message_start start = {
            read.bytes + at,          read.seen - at,
            read.total - at,          can_hold && read.seen - at < READ_BYTES_SEEN_MAX,
            conversation->is_in_step, &conversations->vocabulary,
            &conversation->statements};
        struct parsed_message message;
        const enum parse_verdict verdict = parse_message(conversation, &start, &message);
        if (verdict == PARSE_UNFINISHED) {
            buffer_add(&conversation->held, start.bytes, start.seen);
            conversations->held_total += start.seen;
            conversation->to_skip = 0;
            return true;
        }
        if (verdict == PARSE_FOREIGN)
            break;
        add_message(batch, &message);
        conversation->is_in_step |= message.name.length > 0;
        at += message.length;
    }
    batch->has_more |= at + TRAILER_BYTES_MAX < read.total;
    conversation->is_in_step &= at >= read.total;
    conversation->to_skip = conversation->is_in_step ? at - read.total : 0;
    return at > first;
}

/* What was held may prove to be no start of a message, and the read to be one by itself. */
static void parse_read(struct conversations *conversations, struct conversation *conversation,
                       struct seen_read read, struct batch_name *batch)
{
    struct buffer joined = take_held(conversations, conversation);
    bool is_understood = false;
    if (joined.count) {
        const size_t total = joined.count + read.total;
        buffer_add(&joined, read.bytes, read.seen);
        const struct seen_read whole = {read.socket, joined.items, joined.count, total};
        is_understood = parse_from(conversations, conversation, whole, 0, batch);
    }
    free(joined.items);
    if (is_understood)
        return;
    batch->has_more = false;
    parse_from(conversations, conversation, read, conversation->to_skip, batch);
}

/* The server may tell its client to go on, as "100 Continue" does. What follows is then a request
 * of its own on the socket, and takes most of the time. */
static bool may_upload(const struct batch_name *batch)
{
    static const char *const VERBS[] = {"POST", "PUT", "PATCH", "COPY", "LOAD", NULL};
    const char *last = batch->names[batch->count - 1].text;
    return word_is_among((struct word){last, strcspn(last, " ")}, VERBS);
}

name_id conversations_take_read(struct conversations *conversations, struct seen_read read)
{
    INVARIANT(read.seen <= read.total && read.seen <= READ_BYTES_SEEN_MAX);
    struct conversation *conversation = conversation_on(conversations, read.socket);
    struct batch_name batch; /* Its names are too large to be zeroed for each read. */
    batch.count = 0;
    batch.only_prepares = batch.has_more = false;
    conversation->last_read = ++conversations->reads;
    parse_read(conversations, conversation, read, &batch);
    INVARIANT(!conversation->to_skip || (conversation->is_in_step && !conversation->held.count));
    conversations->has_mysql |= conversation->parser == mysql_parse;
    if (!batch.count)
        return conversation->upload;
    const name_id name = name_of_batch(&conversations->vocabulary, &batch);
    conversation->upload = may_upload(&batch) ? name : 0;
    return name;
}

void conversations_take_number(struct conversations *conversations, uint32_t socket,
                               uint32_t number)
{
    struct conversation *conversation = conversation_on(conversations, socket);
    if (conversation->parser == mysql_parse)
        mysql_note_prepared(&conversation->statements, number);
}

/* A statement may have been prepared anew under its old name, but that is rare beside a loss. */
void conversations_on_loss(struct conversations *conversations)
{
    VEC_EACH (conversation, &conversations->all) {
        free(take_held(conversations, conversation).items);
        conversation->to_skip = 0;
        conversation->is_in_step = false;
        conversation->upload = 0;
        if (conversation->parser == mysql_parse)
            mysql_note_prepared(&conversation->statements, 0);
    }
}

bool conversations_need_answers(const struct conversations *conversations)
{
    return conversations->has_mysql || conversations->reads < READS_TO_JUDGE_BY;
}

void conversations_free(struct conversations *conversations)
{
    if (!conversations)
        return;
    VEC_EACH (conversation, &conversations->all)
        forget(conversations, conversation);
    VEC_FREE(&conversations->all);
    map_free(&conversations->by_socket);
    vocabulary_free(&conversations->vocabulary);
    free(conversations);
}
