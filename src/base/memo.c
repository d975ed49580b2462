#include "base/memo.h"

#include <pthread.h>

#include "base/mem.h"
#include "base/progress.h"

struct memos {
    pthread_mutex_t lock; /* recursive */
    VEC(struct kept_result {
        const struct memo_type *type;
        uint32_t key;
        bool is_whole;
        void *result;
    })
    all;
};

struct memos *memos_new(void)
{
    struct memos *memos = mem_alloc(1, sizeof *memos);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&memos->lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
    return memos;
}

const void *memos_get(struct memos *memos, const struct memo_type *type, uint32_t key,
                      const void *context)
{
    void *result = NULL;
    pthread_mutex_lock(&memos->lock);
    VEC_EACH (memo, &memos->all)
        if (memo->type == type && memo->key == key && memo->is_whole)
            result = memo->result;
    if (!result) {
        result = mem_alloc(1, type->size);
        type->make(result, context, key);
        const bool is_whole = progress_check(&(struct error){0});
        VEC_PUSH(&memos->all, (struct kept_result){type, key, is_whole, result});
    }
    pthread_mutex_unlock(&memos->lock);
    return result;
}

void memos_free(struct memos *memos)
{
    if (!memos)
        return;
    VEC_EACH (memo, &memos->all) {
        memo->type->free_contents(memo->result);
        free(memo->result);
    }
    VEC_FREE(&memos->all);
    pthread_mutex_destroy(&memos->lock);
    free(memos);
}
