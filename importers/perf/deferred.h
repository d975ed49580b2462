/* From Linux 6.19 a sample may hold only a cookie in place of its user call chain. The chain comes
 * in a record of its own when the thread returns to user space, which may be much later. */
#ifndef WW_IMPORTERS_PERF_DEFERRED_H
#define WW_IMPORTERS_PERF_DEFERRED_H

#include "base/map.h"
#include "base/mem.h"
#include "importers/bytes.h"

/* Older headers lack these. */
#define RECORD_CALLCHAIN_DEFERRED 22
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* A zeroed one is empty. Threads repeat their chains, so each is kept once. */
struct deferred_chains {
    VEC(uint64_t) words;           /* each chain's length, and then its addresses */
    struct map by_cookie, by_hash; /* 1 + where the chain begins in `words` */
};

/* `body` is that of a RECORD_CALLCHAIN_DEFERRED. */
void deferred_chains_add(struct deferred_chains *chains, struct reader body);
/* The addresses, innermost first. `count` is 0 if the chain never came. */
const uint64_t *deferred_chains_find(const struct deferred_chains *chains, uint64_t cookie,
                                     size_t *count);
void deferred_chains_free(struct deferred_chains *chains);

#endif
