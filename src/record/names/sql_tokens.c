#include "record/names/sql_tokens.h"

#include <string.h>

/* 0 beyond the end. */
static char peek(const struct sql_reader *reader, size_t ahead)
{
    return (char)(ahead < (size_t)(reader->end - reader->at) ? reader->at[ahead] : '\0');
}

static bool is_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static bool is_beyond_ascii(char byte)
{
    return (unsigned char)byte > 0x7f;
}

static bool is_in_word(char byte)
{
    return is_letter(byte) || is_digit(byte) || byte == '_' || byte == '$' || is_beyond_ascii(byte);
}

/* Comments nest only in PostgreSQL. */
static void skip_block_comment(struct sql_reader *reader)
{
    size_t depth = 0;
    do {
        const bool may_open = !depth || reader->dialect == SQL_POSTGRES;
        const bool opens = may_open && peek(reader, 0) == '/' && peek(reader, 1) == '*';
        const bool closes = peek(reader, 0) == '*' && peek(reader, 1) == '/';
        depth = depth + opens - closes;
        reader->at += opens || closes ? 2 : 1;
    } while (depth && reader->at < reader->end);
}

static bool is_at_line_comment(const struct sql_reader *reader)
{
    const bool has_dashes = peek(reader, 0) == '-' && peek(reader, 1) == '-';
    if (reader->dialect == SQL_POSTGRES)
        return has_dashes;
    return peek(reader, 0) == '#' || (has_dashes && (unsigned char)peek(reader, 2) <= ' ');
}

/* Only PostgreSQL takes a carriage return for the end of a line. */
static void skip_line(struct sql_reader *reader)
{
    const char other_end = reader->dialect == SQL_POSTGRES ? '\r' : '\n';
    while (reader->at < reader->end && *reader->at != '\n' && *reader->at != other_end)
        reader->at++;
}

static bool skip_spaces(struct sql_reader *reader)
{
    const char *first = reader->at;
    for (;;) {
        if (is_space(peek(reader, 0)))
            reader->at++;
        else if (peek(reader, 0) == '/' && peek(reader, 1) == '*')
            skip_block_comment(reader);
        else if (is_at_line_comment(reader))
            skip_line(reader);
        else
            return reader->at > first;
    }
}

/* Settings decide whether a backslash escapes a quote. In Shift JIS and its like, a backslash may
 * also be the second half of a character. */
static bool may_be_escaped(const char *opening, const char *quote)
{
    const char *first = quote;
    while (first - 1 > opening && first[-1] == '\\')
        first--;
    return first < quote && ((quote - first) % 2 == 1 || is_beyond_ascii(first[-1]));
}

/* A doubled quote stands for one. A word directly after the end suggests a quote that the client
 * forgot to escape, and would be more of the literal. */
static bool skip_quoted(struct sql_reader *reader)
{
    const char quote = *reader->at;
    do {
        const char *closing = memchr(reader->at + 1, quote, (size_t)(reader->end - reader->at - 1));
        if (!closing || may_be_escaped(reader->at, closing))
            return false;
        reader->at = closing + 1;
    } while (peek(reader, 0) == quote);
    return !is_in_word(peek(reader, 0));
}

/* As in $tag$any text$tag$. */
static bool skip_dollar_quoted(struct sql_reader *reader)
{
    size_t length = 1;
    while (is_in_word(peek(reader, length)) && peek(reader, length) != '$')
        length++;
    if (peek(reader, length++) != '$')
        return false;
    const char *text = reader->at + length;
    const char *closing = memmem(text, (size_t)(reader->end - text), reader->at, length);
    reader->at = closing ? closing + length : reader->end;
    return closing != NULL;
}

/* It takes 0x1F, 1.5e-3 and $12 whole. */
static void skip_number(struct sql_reader *reader)
{
    for (reader->at++;; reader->at++) {
        const char byte = peek(reader, 0);
        const bool is_of_exponent = (byte == '-' || byte == '+') && to_upper(reader->at[-1]) == 'E';
        if (!is_in_word(byte) && byte != '.' && !is_of_exponent)
            return;
    }
}

static bool is_at_number(const struct sql_reader *reader)
{
    const char byte = peek(reader, 0);
    return is_digit(byte) || ((byte == '.' || byte == '$') && is_digit(peek(reader, 1)));
}

static bool is_string_quote(const struct sql_reader *reader, char byte)
{
    return byte == '\'' || (byte == '"' && reader->dialect == SQL_MYSQL);
}

/* One letter or a character set directly before a string is part of it, as in E'a' or _utf8'a'. */
static enum sql_token_kind read_word(struct sql_reader *reader, struct word *word)
{
    while (is_in_word(peek(reader, 0)))
        reader->at++;
    const size_t length = (size_t)(reader->at - word->text);
    if (is_string_quote(reader, peek(reader, 0)) && (length == 1 || *word->text == '_'))
        return skip_quoted(reader) ? SQL_LITERAL : SQL_DOUBT;
    word->length = length;
    return reader->is_cut && reader->at == reader->end ? SQL_DOUBT : SQL_WORD;
}

static enum sql_token_kind read_token(struct sql_reader *reader, struct word *word)
{
    const char byte = peek(reader, 0);
    *word = (struct word){reader->at, 0};
    if (!byte)
        return reader->is_cut ? SQL_DOUBT : SQL_END;
    if (is_string_quote(reader, byte))
        return skip_quoted(reader) ? SQL_LITERAL : SQL_DOUBT;
    if (byte == (reader->dialect == SQL_MYSQL ? '`' : '"')) {
        if (!skip_quoted(reader))
            return SQL_DOUBT;
        *word = (struct word){word->text + 1, (size_t)(reader->at - word->text - 2)};
        return SQL_QUOTED_NAME;
    }
    if (is_at_number(reader)) {
        skip_number(reader);
        return SQL_LITERAL;
    }
    if (byte == '$' && reader->dialect == SQL_POSTGRES)
        return skip_dollar_quoted(reader) ? SQL_LITERAL : SQL_DOUBT;
    if (is_in_word(byte))
        return read_word(reader, word);
    reader->at++;
    word->length = 1;
    if (byte == '?')
        return SQL_LITERAL;
    return is_printable(byte) && byte != '\\' && byte != '`' ? SQL_SIGN : SQL_DOUBT;
}

struct sql_token sql_next_token(struct sql_reader *reader)
{
    struct sql_token token = {.follows_space = skip_spaces(reader)};
    token.kind = read_token(reader, &token.word);
    return token;
}
