/* The statements that a client has prepared on one connection, by their names or numbers. Their
 * texts have no literals left. */
#ifndef WW_RECORD_NAMES_STATEMENTS_H
#define WW_RECORD_NAMES_STATEMENTS_H

#include <stdint.h>

#include "base/mem.h"

/* The name of a request that runs a statement whose text was not seen. */
#define UNSEEN_STATEMENT "(statement prepared earlier)"

/* Set `total`, and zero the rest. */
struct statements {
    size_t *total; /* of all connections' statements, which is bounded too */
    VEC(struct statement {
        uint64_t key;
        char *text;
    })
    all;
};

/* NULL if there is none. Valid until the statements change. */
const char *statements_find(const struct statements *statements, uint64_t key);
/* Adds or replaces, if there is room. The text is copied, and may be another statement's. */
void statements_put(struct statements *statements, uint64_t key, const char *text);
void statements_remove(struct statements *statements, uint64_t key);
/* Leaves none. */
void statements_clear(struct statements *statements);

#endif
