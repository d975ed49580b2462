/* Results that are worked out when they are first wanted, and then kept. Any thread may ask. */
#ifndef WW_BASE_MEMO_H
#define WW_BASE_MEMO_H

#include <stddef.h>
#include <stdint.h>

/* One sort of result. Its address tells it from the others. */
struct memo_type {
    size_t size;
    /* Fills a zeroed result, and may ask for others. */
    void (*make)(void *result, const void *context, uint32_t key);
    void (*free_contents)(void *result);
};

struct memos *memos_new(void);
/* It lasts until memos_free. If the work was cancelled, the next call does it again. */
const void *memos_get(struct memos *memos, const struct memo_type *type, uint32_t key,
                      const void *context);
/* Takes NULL too. */
void memos_free(struct memos *memos);

#endif
