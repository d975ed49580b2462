/* A protocol's parser takes the bytes at the start of one message, and says how long that is and
 * what to call it. The bytes are a stranger's, and may be anything. A name is printable ASCII, and
 * has nothing that looks like an id or a literal. */
#ifndef WW_RECORD_NAMES_PROTOCOL_H
#define WW_RECORD_NAMES_PROTOCOL_H

#include <string.h>

#include "record/names/statements.h"
#include "record/names/vocabulary.h"
#include "record/names/words.h"

/* Ends a name that tells only a part. */
#define ELLIPSIS "..."

struct message_start {
    const char *bytes;
    size_t seen;   /* of those; at least 1 */
    size_t total;  /* that the server has read from here on */
    bool can_wait; /* for the next read, whose bytes will then follow these */
    bool is_sure;  /* a message of this protocol is known to begin here */
    struct vocabulary *vocabulary;
    struct statements *statements;
};

struct name_text {
    char text[REQUEST_NAME_BYTES_MAX + 1];
    size_t length;
};

struct parsed_message {
    uint64_t length;       /* at least 1; it may go on beyond `total` */
    struct name_text name; /* empty if it has none */
    bool only_prepares;    /* the statement that it names */
};

enum parse_verdict {
    PARSE_FOREIGN,
    PARSE_UNFINISHED, /* only if it `can_wait` */
    PARSE_DONE,
};

/* `message` comes with no name. */
typedef enum parse_verdict message_parser(const struct message_start *start,
                                          struct parsed_message *message);

message_parser http_parse, redis_parse, postgres_parse, mysql_parse;

/* MySQL's server chooses a statement's number, and tells it in its answer. */
void mysql_note_prepared(struct statements *statements, uint32_t number);

static inline enum parse_verdict parse_needs_more(const struct message_start *start)
{
    return start->can_wait ? PARSE_UNFINISHED : PARSE_FOREIGN;
}

static inline void name_clear(struct name_text *name)
{
    name->length = 0;
    *name->text = '\0';
}

/* A name that does not fit is cut, and ends in ELLIPSIS. */
static inline void name_add_word(struct name_text *name, struct word word)
{
    const size_t length = MIN(word.length, REQUEST_NAME_BYTES_MAX - name->length);
    memcpy(name->text + name->length, word.text, length);
    name->length += length;
    name->text[name->length] = '\0';
    if (length < word.length)
        memcpy(name->text + sizeof name->text - sizeof ELLIPSIS, ELLIPSIS, sizeof ELLIPSIS);
}

static inline void name_add(struct name_text *name, const char *text)
{
    name_add_word(name, (struct word){text, strlen(text)});
}

#endif
