/* Follows what each client sends, from the first bytes of the server's reads, and names it. */
#ifndef WW_RECORD_NAMES_CONVERSATIONS_H
#define WW_RECORD_NAMES_CONVERSATIONS_H

#include <stdbool.h>

#include "model/names.h"

/* No more than this is looked at in one read. */
#define READ_BYTES_SEEN_MAX 4096

struct seen_read {
    uint32_t socket; /* any number that tells it from the others */
    const char *bytes;
    size_t seen, total;
};

struct conversations;

/* The names go into `names`, and nothing else does. */
struct conversations *conversations_new(struct names *names);
/* The name of the requests that this read completes the start of, or uploads data for; or 0. */
name_id conversations_take_read(struct conversations *conversations, struct seen_read read);
/* A MySQL server has answered that a statement has this number; or with 0, that it refuses it. */
void conversations_take_number(struct conversations *conversations, uint32_t socket,
                               uint32_t number);
/* Reads were lost, so the next on any connection need not go on where the last one ended. */
void conversations_on_loss(struct conversations *conversations);
/* Whether any of them may need conversations_take_number, to judge by what has been seen. */
bool conversations_need_answers(const struct conversations *conversations);
void conversations_free(struct conversations *conversations);

#endif
