#include "record/names/sql.h"

#define HIDDEN "?"
/* A longer list of columns is left out, so that the table's name still fits. */
#define LIST_BYTES_MAX 48
#define DEPTH_MAX 16
/* It has room for a list that will be left out once its end is found. */
#define DRAFT_BYTES 4096
#define ALL_WORDS UINT32_MAX

/* Some statements have a user's name or a setting's value with no quotes around it. Of those only
 * the first words are kept. */
static const char *const WHOLE_STATEMENTS[] = {
    "SELECT",  "UPDATE",  "INSERT",   "DELETE",   "WITH",    "CALL",    "REPLACE",
    "MERGE",   "VALUES",  "TABLE",    "EXPLAIN",  "COPY",    "LOCK",    "DO",
    "VACUUM",  "ANALYZE", "CLUSTER",  "TRUNCATE", "REINDEX", "REFRESH", "EXECUTE",
    "PREPARE", "DECLARE", "OPTIMIZE", NULL};
static const char *const ONE_WORD_STATEMENTS[] = {
    "BEGIN",  "COMMIT",   "END",     "ROLLBACK",   "SET",        "SAVEPOINT", "RELEASE",
    "FETCH",  "MOVE",     "CLOSE",   "DEALLOCATE", "DISCARD",    "RESET",     "LISTEN",
    "NOTIFY", "UNLISTEN", "GRANT",   "REVOKE",     "USE",        "KILL",      "DESCRIBE",
    "DESC",   "ABORT",    "COMMENT", "HANDLER",    "CHECKPOINT", NULL};
static const char *const TWO_WORD_STATEMENTS[] = {"START",  "SHOW",   "CREATE", "ALTER",
                                                  "DROP",   "XA",     "FLUSH",  "LOAD",
                                                  "UNLOCK", "RENAME", "CHECK",  NULL};
/* As the second word, these make it a statement about a table, which is kept whole. */
static const char *const OF_TABLES[] = {"TABLE", "INDEX",     "UNIQUE",       "VIEW",
                                        "TEMP",  "TEMPORARY", "MATERIALIZED", NULL};

struct draft {
    char text[DRAFT_BYTES];
    size_t length;
    bool is_full;
    /* Of the statement in hand. */
    uint32_t words, words_kept;
    struct sql_token last;
    size_t depth;
    struct bracket {
        size_t start;
        size_t columns; /* where those of its SELECT start; or 0 */
        bool is_list;   /* it has a comma, and no SELECT */
        bool has_select;
    } brackets[DEPTH_MAX]; /* the first stands for the statement itself */
};

static void put(struct draft *draft, struct word word)
{
    draft->is_full |= word.length > DRAFT_BYTES - draft->length;
    if (draft->is_full)
        return;
    memcpy(draft->text + draft->length, word.text, word.length);
    draft->length += word.length;
}

static void put_text(struct draft *draft, const char *text)
{
    put(draft, (struct word){text, strlen(text)});
}

/* Where the draft would end without the spaces, and that one sign, before `end`. */
static size_t before_sign(const struct draft *draft, size_t end, char sign)
{
    end -= end && draft->text[end - 1] == ' ';
    return end - (end && draft->text[end - 1] == sign);
}

static void put_space_before(struct draft *draft, struct sql_token token)
{
    const bool is_after_opening = draft->length && draft->text[draft->length - 1] == '(';
    const bool is_after_space = !draft->length || draft->text[draft->length - 1] == ' ';
    if (token.follows_space && !is_after_opening && !is_after_space)
        put_text(draft, " ");
}

/* A part is what lies between underscores. "md5" and "int8" are words, and "2024" or "a3f9" not. */
static bool is_plain_part(struct word part)
{
    static const char *const WORDS_WITH_DIGITS[] = {"SHA256", "SHA512", "BASE64", "UTF8MB4", NULL};
    struct word letters = {part.text, 0};
    while (letters.length < part.length && is_letter(part.text[letters.length]))
        letters.length++;
    const bool has_one_digit =
        letters.length && letters.length + 1 == part.length && is_digit(part.text[letters.length]);
    if (letters.length < part.length && !has_one_digit)
        return word_is_among(part, WORDS_WITH_DIGITS);
    return !word_looks_random(letters);
}

static struct word first_part(struct word name)
{
    const char *end = memchr(name.text, '_', name.length);
    return (struct word){name.text, end ? (size_t)(end - name.text) : name.length};
}

static struct word after_part(struct word name, struct word part)
{
    const size_t skipped = MIN(part.length + 1, name.length);
    return (struct word){name.text + skipped, name.length - skipped};
}

bool sql_is_plain_name(struct word name)
{
    for (; name.length; name = after_part(name, first_part(name)))
        if (!is_plain_part(first_part(name)))
            return false;
    return true;
}

/* "sbtest12" keeps its letters, since only a number follows them. */
static void put_hidden_part(struct draft *draft, struct word part)
{
    struct word letters = part;
    while (letters.length && is_digit(letters.text[letters.length - 1]))
        letters.length--;
    const bool ends_in_letter = letters.length && is_letter(letters.text[letters.length - 1]);
    if (ends_in_letter && is_plain_part(letters))
        put(draft, letters);
    put_text(draft, HIDDEN);
}

static void put_name(struct draft *draft, struct word name)
{
    while (name.length) {
        const struct word part = first_part(name);
        if (is_plain_part(part))
            put(draft, part);
        else
            put_hidden_part(draft, part);
        if (part.length < name.length)
            put_text(draft, "_");
        name = after_part(name, part);
    }
}

/* A minus belongs to a number unless it follows something that a number can be taken from. */
static void drop_minus(struct draft *draft)
{
    if (!draft->length || draft->text[draft->length - 1] != '-')
        return;
    const size_t before = before_sign(draft, draft->length - 1, ' ');
    if (before && strchr("(,=<>+-*/", draft->text[before - 1]))
        draft->length--;
}

/* A list of literals becomes one, so that its length does not make names differ. */
static void put_literal(struct draft *draft, struct sql_token token)
{
    if (!token.follows_space)
        drop_minus(draft);
    const size_t before = before_sign(draft, draft->length, ',');
    if (draft->length && before && draft->text[before - 1] == *HIDDEN) {
        draft->length = before;
        return;
    }
    put_space_before(draft, token);
    put_text(draft, HIDDEN);
}

static bool is_literal_word(const struct draft *draft, struct word word)
{
    const bool is_test = word_is(draft->last.word, "IS") || word_is(draft->last.word, "NOT");
    return !is_test && (word_is(word, "NULL") || word_is(word, "TRUE") || word_is(word, "FALSE"));
}

static void leave_out_if_long(struct draft *draft, size_t start, const char *instead)
{
    if (draft->length <= start + LIST_BYTES_MAX)
        return;
    draft->length = start;
    put_text(draft, instead);
}

static void put_word(struct draft *draft, struct sql_token token)
{
    struct bracket *bracket = &draft->brackets[MIN(draft->depth, DEPTH_MAX - 1)];
    const bool is_keyword = token.kind == SQL_WORD;
    if (is_keyword && bracket->columns && word_is(token.word, "FROM")) {
        leave_out_if_long(draft, bracket->columns, " " ELLIPSIS);
        bracket->columns = 0;
        token.follows_space = true;
    }
    put_space_before(draft, token);
    put_name(draft, token.word);
    if (is_keyword && word_is(token.word, "SELECT")) {
        bracket->columns = draft->length;
        bracket->has_select = true;
    }
}

/* The rows of one INSERT become one. */
static void drop_if_repeated(struct draft *draft, size_t start)
{
    const size_t length = draft->length - start;
    const size_t before = before_sign(draft, start, ',');
    if (before >= length && memcmp(draft->text + before - length, draft->text + start, length) == 0)
        draft->length = before;
}

static void close_bracket(struct draft *draft)
{
    const size_t depth = draft->depth;
    draft->depth -= depth > 0;
    const struct bracket *bracket = depth && depth < DEPTH_MAX ? &draft->brackets[depth] : NULL;
    if (bracket && bracket->is_list && !bracket->has_select)
        leave_out_if_long(draft, bracket->start + 1, ELLIPSIS);
    put_text(draft, ")");
    if (bracket && bracket->start < draft->length)
        drop_if_repeated(draft, bracket->start);
}

static void put_sign(struct draft *draft, struct sql_token token)
{
    const char sign = *token.word.text;
    if (sign == ')') {
        close_bracket(draft);
        return;
    }
    if (sign != ',')
        put_space_before(draft, token);
    if (sign == '(' && ++draft->depth < DEPTH_MAX)
        draft->brackets[draft->depth] = (struct bracket){.start = draft->length};
    else if (sign == ',' && draft->depth < DEPTH_MAX)
        draft->brackets[draft->depth].is_list = true;
    put(draft, token.word);
}

static void put_token(struct draft *draft, struct sql_token token)
{
    if (token.kind == SQL_SIGN)
        put_sign(draft, token);
    else if (token.kind == SQL_LITERAL ||
             (token.kind == SQL_WORD && is_literal_word(draft, token.word)))
        put_literal(draft, token);
    else
        put_word(draft, token);
    draft->last = token;
}

/* 0 if no statement begins with it. */
static uint32_t words_kept_after(struct sql_token verb)
{
    if (verb.kind != SQL_WORD)
        return 0;
    if (word_is_among(verb.word, WHOLE_STATEMENTS))
        return ALL_WORDS;
    if (word_is_among(verb.word, ONE_WORD_STATEMENTS))
        return 1;
    return word_is_among(verb.word, TWO_WORD_STATEMENTS) ? 2 : 0;
}

static bool is_sign(struct sql_token token, char sign)
{
    return token.kind == SQL_SIGN && *token.word.text == sign;
}

static void begin_statement(struct draft *draft, struct sql_token *verb)
{
    draft->words_kept = words_kept_after(*verb);
    draft->depth = 0;
    draft->brackets[0] = (struct bracket){0};
    verb->follows_space = true;
    if (draft->length && draft->words_kept)
        put_text(draft, ";");
}

/* Returns false once the text proves to be no SQL. */
static bool take_token(struct draft *draft, struct sql_token token)
{
    if (is_sign(token, ';')) {
        draft->words = 0;
        return true;
    }
    if (!draft->words && is_sign(token, '('))
        return true;
    if (!draft->words)
        begin_statement(draft, &token);
    else if (draft->words == 1 && draft->words_kept == 2 && word_is_among(token.word, OF_TABLES))
        draft->words_kept = ALL_WORDS;
    if (draft->words++ < draft->words_kept)
        put_token(draft, token);
    return draft->length > 0;
}

bool sql_add_name(struct name_text *name, struct sql_reader reader)
{
    struct draft draft; /* Its text is too large to be zeroed for each request. */
    draft.length = draft.words = draft.words_kept = 0;
    draft.is_full = false;
    draft.last = (struct sql_token){0};
    struct sql_token token = sql_next_token(&reader);
    while (token.kind != SQL_END && token.kind != SQL_DOUBT && !draft.is_full) {
        if (!take_token(&draft, token))
            return false;
        token = sql_next_token(&reader);
    }
    if (!draft.length)
        return false;
    const bool lacks_end = token.kind != SQL_END && draft.words_kept == ALL_WORDS;
    if (lacks_end && draft.brackets[0].columns &&
        draft.length > draft.brackets[0].columns + LIST_BYTES_MAX)
        draft.length = draft.brackets[0].columns;
    name_add_word(name, (struct word){draft.text, draft.length});
    if (lacks_end)
        name_add(name, " " ELLIPSIS);
    return true;
}
