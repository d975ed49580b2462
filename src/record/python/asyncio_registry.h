/* Finds where asyncio keeps its tasks.
 *
 * Until 3.13 they are in a set of weak references. The hash of such a reference is made of its
 * object's address, so the set's table alone lists them. From 3.14 on each thread has a ring of its
 * tasks, to whose end new ones are added. */
#ifndef WW_RECORD_PYTHON_ASYNCIO_REGISTRY_H
#define WW_RECORD_PYTHON_ASYNCIO_REGISTRY_H

#include "record/python/asyncio_chain.h"

/* A zeroed one has found nothing yet. */
struct registry {
    bool is_found;
    nanos search_due;
    uint64_t module;           /* the dict of asyncio.tasks */
    uint64_t module_count;     /* at the last search for that */
    uint64_t set;              /* until 3.13 */
    struct python_words table; /* the task in each entry of that set, or 0, as last read */
    VEC(struct python_set_entry) entries; /* room for reading it */
    uint16_t thread_ring; /* from 3.14 on, the offset of the ring's head in a thread's state */
};

/* Sets `is_found` and `reader->task` if there are tasks by now, and otherwise `search_due`. */
void registry_find(struct registry *registry, struct chain_reader *reader, uint64_t interpreter,
                   nanos now);
/* Appends the tasks that have come into the set since the last call, and those that have left it. A
 * task that has only moved within it is in both. False if the set could not be read this time. */
bool registry_read_set(struct registry *registry, struct chain_reader *reader,
                       struct python_words *added, struct python_words *removed);
/* Appends the newest task of each of these threads' states that has any. */
void registry_read_rings(const struct registry *registry, struct chain_reader *reader,
                         const struct python_words *threads, struct python_words *newest);
void registry_free(struct registry *registry);

#endif
