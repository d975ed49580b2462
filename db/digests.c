/* The tables of digests. */
#include "db/rows.h"

static const char *const KIND_NAMES[ADDEND_KIND_COUNT] = {"state", "wait",     "release", "active",
                                                          "path",  "crossing", "open"};

static const struct row_field ADDEND_FIELDS[] = {
    ENUM_FIELD(addend, kind, "kind", KIND_NAMES),  FIELD(addend, state, "state", VALUE_UNSIGNED),
    FIELD(addend, thread, "thread", VALUE_THREAD), FIELD(addend, waker, "waker", VALUE_THREAD),
    FIELD(addend, object, "object", VALUE_OBJECT), FIELD(addend, stack, "stack", VALUE_STACK),
    FIELD(addend, time, "time_ns", VALUE_TIME),    FIELD(addend, most, "most_ns", VALUE_TIME),
    FIELD(addend, count, "count", VALUE_TIME),
};

static const struct row_field DIGEST_FIELDS[] = {
    FIELD(digest, start, "start_ns", VALUE_TIME),
    FIELD(digest, end, "end_ns", VALUE_TIME),
    FIELD(digest, first, "addends_before", VALUE_TIME),
    FIELD(digest, count, "addends", VALUE_TIME),
};

static const struct row_table ADDENDS = ROW_TABLE("addends", addend, ADDEND_FIELDS);
static const struct row_table DIGESTS = ROW_TABLE("digests", digest, DIGEST_FIELDS);

void store_reset_digests(struct store *store)
{
    VEC_FREE(&store->addends);
    rows_save(store, &ADDENDS, NULL, 0);
}

void store_add_addends(struct store *store, const struct addends *addends)
{
    rows_append(store, &ADDENDS, addends->items, addends->count);
}

void store_save_digests(struct store *store, const struct digests *digests)
{
    rows_save(store, &DIGESTS, digests->items, digests->count);
}

void store_load_digests(struct store *store, struct digests *digests)
{
    ROWS_ALLOCATE(store, &DIGESTS, digests, 0);
    rows_load(store, &DIGESTS, digests->items, digests->count);
}

const struct addends *store_addends(struct store *store, const struct digest *digest)
{
    struct addends *addends = &store->addends;
    const size_t count = (size_t)LESSER(digest->count, DIGEST_ADDENDS_MAX);
    /* Each change of filter asks for the whole trace's again. */
    if (addends->items && store->addends_first == digest->first && addends->count == count)
        return addends;
    free(addends->items);
    *addends = (struct addends){mem_alloc(count, sizeof *addends->items), count, count};
    store->addends_first = digest->first;
    rows_load_after(store, &ADDENDS, digest->first, addends->items, count);
    VEC_EACH (addend, addends)
        if (addend->state >=
            (addend->kind == ADDEND_STATE ? STATE_COUNT : LEVEL_COUNT * BEHAVIOUR_COUNT))
            store_fail(store, "a digest is damaged");
    addends->count = store->failed ? 0 : count;
    return addends;
}
