#include "record/names/statements.h"

#include <string.h>

/* Drivers keep up to 512 on a connection by default. */
#define OF_A_CONNECTION_MAX 1024
#define TOTAL_MAX 100000

static struct statement *find(const struct statements *statements, uint64_t key)
{
    VEC_EACH (statement, &statements->all)
        if (statement->key == key)
            return statement;
    return NULL;
}

const char *statements_find(const struct statements *statements, uint64_t key)
{
    const struct statement *statement = find(statements, key);
    return statement ? statement->text : NULL;
}

void statements_put(struct statements *statements, uint64_t key, const char *text)
{
    char *copy = mem_strdup(text);
    statements_remove(statements, key);
    if (statements->all.count == OF_A_CONNECTION_MAX || *statements->total == TOTAL_MAX) {
        free(copy);
        return;
    }
    VEC_PUSH(&statements->all, (struct statement){key, copy});
    ++*statements->total;
}

void statements_remove(struct statements *statements, uint64_t key)
{
    struct statement *statement = find(statements, key);
    if (!statement)
        return;
    free(statement->text);
    *statement = statements->all.items[--statements->all.count];
    --*statements->total;
}

void statements_clear(struct statements *statements)
{
    VEC_EACH (statement, &statements->all)
        free(statement->text);
    *statements->total -= statements->all.count;
    VEC_FREE(&statements->all);
}
