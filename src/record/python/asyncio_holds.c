#include "record/python/asyncio_holds.h"

#include "model/runtimes/patterns.h"
#include "record/python/asyncio_finally.h"

/* Context managers may hold others, as a stack of them or a generator does. */
#define MANAGERS_MAX 48
#define FIRST_ITEM "[0]"

static const char *const *const LOCKS = PATTERNS("Lock", "Semaphore", "CapacityLimiter");
/* Entering one of these takes the lock that it has inside. */
static const char *const *const LOCK_WRAPPERS =
    PATTERNS("Condition", "*Adapter", "_ReaderLock", "_WriterLock");
static const char *const *const WRAPPED_LOCKS =
    PATTERNS("_lock", "_internal_lock", "_internal_semaphore", "_internal_limiter");
static const char *const *const TIMEOUTS = PATTERNS("Timeout", "TimerContext", "CancelScope");

/* How an object that a pool has lent leads back to it. Once it has been given back, either the path
 * is broken or the attribute `while_lent` is None. */
static const struct loan {
    const char *type, *while_lent;
    const char *const *path;
} LOANS[] = {
    /* asyncpg */
    {"PoolAcquireContext", "connection", PATTERNS("pool")},
    {"PoolConnectionProxy", "_con", PATTERNS("_holder", "_pool")},
    /* aiohttp */
    {"Connection", "_protocol", PATTERNS("_connector")},
    {"ClientResponse", NULL, PATTERNS("_connection", "_connector")},
    /* aiomysql and aiopg; psycopg; httpcore */
    {"_PoolAcquireContextManager", "_conn", PATTERNS("_pool")},
    {"AsyncConnection", NULL, PATTERNS("_pool")},
    {"*PoolByteStream", NULL, PATTERNS("_pool")},
    /* SQLAlchemy */
    {"AsyncConnection", NULL,
     PATTERNS("sync_connection", "_dbapi_connection", "_pool", "_pool", "_queue")},
    {"AsyncSession", NULL,
     PATTERNS("sync_session", "_transaction", "_connections", FIRST_ITEM, FIRST_ITEM,
              "_dbapi_connection", "_pool", "_pool", "_queue")},
};

/* A task that is inside one of these methods of a pool, and does not wait for it, has a place. */
static const char *const *const USES_OF_POOL =
    PATTERNS("handle_async_request", "_create_connection");

struct search {
    struct chain_reader *reader;
    struct python_objects *objects;
    struct chain *chain;
    bool is_thorough;
    struct python_words managers; /* all that have been found, in the order of their blocks */
    struct holds holds;
};

static void add_hold(struct holds *holds, struct hold hold)
{
    for (size_t i = 0; i < holds->count; i++)
        if (holds->items[i].object == hold.object)
            return;
    if (hold.object && holds->count < HOLDS_MAX)
        holds->items[holds->count++] = hold;
}

static void remove_hold(struct holds *holds, uint64_t object, bool only_if_inferred)
{
    for (size_t i = holds->count; i-- > 0;)
        if (holds->items[i].object == object && (holds->items[i].is_inferred || !only_if_inferred))
            holds->items[i] = holds->items[--holds->count];
}

static uint64_t item_of(struct python_objects *objects, uint64_t container, size_t index)
{
    struct python_words items = {0};
    python_items(objects, container, index + 1, &items);
    const uint64_t item = index < items.count ? items.items[index] : 0;
    VEC_FREE(&items);
    return item;
}

static void take_loan(struct search *search, uint64_t object, const struct python_type *type)
{
    for (const struct loan *loan = LOANS; type && loan < LOANS + COUNT_OF(LOANS); loan++) {
        if (!runtime_matches(loan->type, type->name) ||
            (loan->while_lent && !python_attribute(search->objects, object, loan->while_lent)))
            continue;
        uint64_t pool = object;
        for (const char *const *step = loan->path; *step && pool; step++)
            pool = strcmp(*step, FIRST_ITEM) == 0 ? item_of(search->objects, pool, 0)
                                                  : python_attribute(search->objects, pool, *step);
        add_hold(&search->holds, (struct hold){.object = pool});
    }
}

static void take_variables(struct search *search, const struct chain_frame *frame)
{
    const size_t count = frame->code->variables.count;
    const uint64_t *values = search->chain->slots.items + frame->first_slot;
    struct iovec *parts = mem_alloc(count + 1, sizeof *parts);
    uint64_t *types = mem_alloc(count + 1, sizeof *types);
    size_t part_count = 0;
    for (size_t i = 0; i < count; i++)
        if (values[i] && values[i] != search->objects->memory.layout.addresses[PYTHON_NONE])
            parts[part_count++] =
                (struct iovec){(void *)(values[i] + PYTHON_OBJECT_TYPE), sizeof *types};
    python_read_parts(&search->objects->memory, parts, part_count, types);
    for (size_t i = 0; i < part_count; i++)
        take_loan(search, (uint64_t)parts[i].iov_base - PYTHON_OBJECT_TYPE,
                  python_type_at(search->objects, types[i]));
    free(types);
    free(parts);
}

/* A block keeps the manager's bound method on the stack. From 3.14 on it keeps the function, and
 * the manager beside it. */
static void add_manager(struct search *search, uint64_t value)
{
    const uint64_t self =
        python_member(search->objects, value, PYTHON_METHOD_TYPE, PYTHON_METHOD_SELF);
    const bool may_be_manager = self || search->objects->memory.layout.offsets.minor >= 14;
    if (value && may_be_manager && search->managers.count < MANAGERS_MAX)
        VEC_PUSH(&search->managers, self ? self : value);
}

/* `callee` is the frame that it awaits, or NULL. */
static void take_blocks(struct search *search, const struct chain_frame *frame,
                        const struct chain_frame *callee)
{
    const size_t before = search->managers.count;
    for (size_t i = frame->code->variables.count; i < frame->slot_count; i++)
        add_manager(search, search->chain->slots.items[frame->first_slot + i]);
    /* A manager is on the stack already while it is being entered, and may not have its lock yet.
     */
    const bool is_entering = callee && strcmp(callee->code->function, "__aenter__") == 0;
    if (is_entering && search->managers.count > before &&
        *VEC_LAST(&search->managers) ==
            chain_variable(search->reader, search->chain, callee, "self"))
        search->managers.count--;
}

static void take_thoroughly(struct search *search, const struct chain_frame *frame)
{
    take_variables(search, frame);
    const uint64_t released = finally_releases(search->reader, search->chain, frame, LOCKS);
    add_hold(&search->holds, (struct hold){released, .is_inferred = true});
    if (!frame->code->is_users && runtime_matches_any(USES_OF_POOL, frame->code->function)) {
        const uint64_t self = chain_variable(search->reader, search->chain, frame, "self");
        if (python_is(search->objects, self, PATTERNS("*Pool", "*Connector")))
            add_hold(&search->holds, (struct hold){self, .is_inferred = true});
    }
}

/* FastAPI keeps a request's dependencies on such a stack. Each entry is a flag and a callback. */
static void take_exit_stack(struct search *search, uint64_t stack)
{
    struct python_words entries = {0};
    python_items(search->objects, python_attribute(search->objects, stack, "_exit_callbacks"),
                 MANAGERS_MAX, &entries);
    VEC_EACH (entry, &entries)
        add_manager(search, item_of(search->objects, *entry, 1));
    VEC_FREE(&entries);
}

/* One is plain if a frame of the chain has entered it itself. */
static void take_manager(struct search *search, uint64_t manager, bool is_plain)
{
    struct python_objects *objects = search->objects;
    const struct python_type *type = python_type_of(objects, manager);
    struct chain_frame frame;
    if (python_type_is(objects, type, LOCK_WRAPPERS)) {
        const uint64_t lock = python_any_attribute(objects, manager, WRAPPED_LOCKS);
        add_hold(&search->holds, (struct hold){lock, .is_plain = is_plain});
    } else if (python_type_is(objects, type, LOCKS)) {
        add_hold(&search->holds, (struct hold){manager, .is_plain = is_plain});
    } else if (python_type_is(objects, type, TIMEOUTS)) {
        search->holds.is_timed = true;
    } else if (python_type_is(objects, type, PATTERNS("TaskGroup"))) {
        const uint64_t tasks = python_attribute(objects, manager, "_tasks");
        const uint64_t scope = tasks ? 0 : python_attribute(objects, manager, "cancel_scope");
        search->holds.task_group = tasks ? tasks : python_attribute(objects, scope, "_tasks");
    } else if (!search->is_thorough) {
        return;
    } else if (python_type_is(objects, type, PATTERNS("_BaseExitStack"))) {
        take_exit_stack(search, manager);
    } else if (!python_type_is(objects, type, PATTERNS("_GeneratorContextManagerBase"))) {
        take_loan(search, manager, type);
    } else if (chain_read_aside(search->reader, python_attribute(objects, manager, "gen"),
                                search->chain, &frame)) {
        take_blocks(search, &frame, NULL);
        take_thoroughly(search, &frame);
    }
}

/* The frames outside the user's are those of the server, which holds only its dependencies. */
static size_t first_frame_of_interest(const struct chain *chain)
{
    for (size_t i = 0; i < chain->depth; i++)
        if (chain->frames[i].code->is_users)
            return i;
    return 0;
}

struct holds holds_find(struct chain_reader *reader, struct chain *chain,
                        const struct awaited *awaited, bool is_thorough)
{
    struct search search = {reader, &reader->python->objects, chain, is_thorough,
                            .holds.is_timed = chain->is_timed};
    const size_t first = first_frame_of_interest(chain);
    for (size_t i = is_thorough ? 0 : first; i < chain->depth; i++)
        take_blocks(&search, &chain->frames[i],
                    i + 1 < chain->depth ? &chain->frames[i + 1] : NULL);
    for (size_t i = 0, plain_count = search.managers.count; i < search.managers.count; i++)
        take_manager(&search, search.managers.items[i], i < plain_count);
    for (size_t i = first; is_thorough && i < chain->depth; i++)
        take_thoroughly(&search, &chain->frames[i]);
    VEC_FREE(&search.managers);
    remove_hold(&search.holds, awaited->object, true);
    /* A condition lets go of its lock for a wait, and takes it again before that returns. */
    for (size_t i = 0; i < chain->depth; i++) {
        const struct chain_frame *frame = &chain->frames[i];
        if (strcmp(frame->code->function, "wait") == 0 && chain_frame_is_in(frame, "locks.py"))
            remove_hold(&search.holds,
                        python_attribute(search.objects,
                                         chain_variable(reader, chain, frame, "self"), "_lock"),
                        false);
    }
    /* It has been given what it waited for, and has yet to run. */
    if (chain->state == CHAIN_READY && waits_has_holders(awaited->kind))
        add_hold(&search.holds,
                 (struct hold){awaited->object, .is_inferred = true, .is_plain = true});
    return search.holds;
}
