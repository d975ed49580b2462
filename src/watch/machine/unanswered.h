/* The requests that are waiting now, from what TCP knows of each connection. It needs no tracing,
 * so it also finds those that began before anybody looked. */
#ifndef WW_WATCH_MACHINE_UNANSWERED_H
#define WW_WATCH_MACHINE_UNANSWERED_H

#include "base/nanos.h"
#include "watch/machine/services.h"

/* What has had no answer for this long mostly expects none, as a subscriber or a replica. */
#define UNANSWERED_MAX (60 * SECOND)

struct unanswered_request {
    uint64_t address; /* of its service */
    uint64_t client;  /* the key of that end */
    nanos since;
    uint32_t segments; /* that its connection has brought */
    uint32_t in_a_row; /* the waits that it has been found in, with little between them */
};

/* A zeroed one is empty. */
struct unanswered {
    VEC(struct unanswered_request) all;
    struct map by_client;
};

/* Replaces them by those that have waited at least so long. */
void unanswered_find(struct unanswered *unanswered, const struct machine_services *services,
                     nanos least);
void unanswered_free(struct unanswered *unanswered);

/* Its connection does little else, as with a long poll or a queue's worker. */
static inline bool unanswered_is_standing(const struct unanswered_request *request)
{
    return request->in_a_row > 1;
}

#endif
