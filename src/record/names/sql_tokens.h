/* Cuts SQL into tokens, so that its literals can be left out. Where a server's settings could make
 * it see a literal's end elsewhere than we do, there are no more tokens. */
#ifndef WW_RECORD_NAMES_SQL_TOKENS_H
#define WW_RECORD_NAMES_SQL_TOKENS_H

#include "record/names/words.h"

enum sql_dialect {
    SQL_POSTGRES,
    SQL_MYSQL,
};

enum sql_token_kind {
    SQL_END,
    SQL_DOUBT, /* the rest cannot be read safely, or has been cut off */
    SQL_WORD,
    SQL_QUOTED_NAME, /* its word lacks the quotes */
    SQL_LITERAL,     /* or a parameter; its word is empty */
    SQL_SIGN,        /* one printable character */
};

struct sql_token {
    enum sql_token_kind kind;
    struct word word;
    bool follows_space; /* or a comment */
};

struct sql_reader {
    const char *at, *end;
    enum sql_dialect dialect;
    bool is_cut; /* the text goes on beyond `end` */
};

struct sql_token sql_next_token(struct sql_reader *reader);

#endif
