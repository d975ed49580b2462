#include "record/python/asyncio_waits.h"

#include "model/runtimes/patterns.h"

#define CLOSURE_CELLS_MAX 4

/* By the innermost frame, if that is asyncio's own. */
static const struct primitive {
    const char *file, *function, *type; /* of `self`; or NULL */
    enum task_wait kind;
} PRIMITIVES[] = {
    {"locks.py", "acquire", "Lock", TASK_WAIT_MUTEX},
    {"locks.py", "acquire", "Semaphore", TASK_WAIT_SEMAPHORE},
    {"locks.py", "wait", "*", TASK_WAIT_CONDITION},
    {"queues.py", "get", "Queue", TASK_WAIT_RECEIVE},
    {"queues.py", "put", "Queue", TASK_WAIT_SEND},
    {"tasks.py", "sleep", NULL, TASK_WAIT_TIMER},
};

/* What libraries build from those, or from bare futures. They are known by the usual names of such
 * classes and their methods. */
static const struct construct {
    const char *const *types, *const *functions;
    enum task_wait kind;
} CONSTRUCTS[] = {
    /* asyncpg, aiomysql, psycopg, redis and httpcore; and aiohttp. */
    {PATTERNS("*Pool", "*Connector"),
     PATTERNS("*acquire*", "*getconn*", "get_connection", "handle_async_request", "connect",
              "_wait_for_available_connection"),
     TASK_WAIT_POOL},
    {PATTERNS("*RWLock*"), PATTERNS("acquire*"), TASK_WAIT_RWMUTEX},
    /* anyio and Tornado. */
    {PATTERNS("Lock"), PATTERNS("acquire", "__aenter__"), TASK_WAIT_MUTEX},
    {PATTERNS("Semaphore", "CapacityLimiter"), PATTERNS("acquire*", "__aenter__"),
     TASK_WAIT_SEMAPHORE},
    {PATTERNS("MemoryObjectReceiveStream"), PATTERNS("receive"), TASK_WAIT_RECEIVE},
    {PATTERNS("MemoryObjectSendStream"), PATTERNS("send"), TASK_WAIT_SEND},
};

/* These only pass a wait on, so it is their caller that knows what it is for. */
static const char *const *const GO_BETWEENS =
    PATTERNS("wait", "wait_for", "wait_timeout", "wait_for_connection", "get", "__aenter__");

static bool is_function(const struct chain_frame *frame, const char *file, const char *function)
{
    return strcmp(frame->code->function, function) == 0 && chain_frame_is_in(frame, file);
}

/* As "asyncio.Lock" or "asyncpg.Pool", by the package of the method's file. */
static name_id label_of(struct chain_reader *reader, const struct chain_frame *frame,
                        const char *class)
{
    const char *installed = strstr(frame->code->file, "-packages/");
    const char *package = installed ? installed + strlen("-packages/") : "asyncio";
    return names_intern(&reader->python->trace->names,
                        label("%.*s.%s", (int)strcspn(package, "/."), package, class).text);
}

/* A future that stands for another has that in the closure of its first callback. */
static uint64_t original_of(struct chain_reader *reader, uint64_t callback, const char *type)
{
    struct python_objects *objects = &reader->python->objects;
    struct python_words cells = {0};
    python_items(objects,
                 python_member(objects, callback, PYTHON_FUNCTION_TYPE, PYTHON_FUNCTION_CLOSURE),
                 CLOSURE_CELLS_MAX, &cells);
    uint64_t found = 0;
    for (size_t i = 0; i < cells.count && !found; i++) {
        const uint64_t content = python_uncell(objects, cells.items[i]);
        found = python_is(objects, content, PATTERNS(type)) ? content : 0;
    }
    VEC_FREE(&cells);
    return found;
}

static struct awaited of_stand_in(struct chain_reader *reader, const struct chain *chain)
{
    struct python_objects *objects = &reader->python->objects;
    const struct chain_frame *frame = &chain->frames[chain->depth - 1];
    const uint64_t callback =
        python_read_word(&objects->memory, chain->future + FUTURE_FIRST_CALLBACK);
    struct awaited awaited = {.kind = TASK_WAIT_FUTURE};
    if (chain_function_is(reader, callback, "shield.<locals>._outer_done_callback")) {
        awaited.task = original_of(reader, callback, "_asyncio.Task");
        awaited.kind = awaited.task ? TASK_WAIT_JOIN : TASK_WAIT_FUTURE;
    } else if (chain_function_is(reader, callback, "_chain_future.<locals>._call_check_cancel")) {
        awaited.work = original_of(reader, callback, "Future");
    } else if (strcmp(frame->code->function, "run_sync_in_worker_thread") == 0) {
        /* anyio, on which FastAPI runs the handlers that are no coroutines. */
        const uint64_t worker = chain_variable(reader, chain, frame, "worker");
        const int64_t handle = python_integer(objects, python_attribute(objects, worker, "_ident"));
        awaited.thread = (uint64_t)MAX(handle, 0);
    }
    if (awaited.work || awaited.thread)
        awaited.label = names_intern(&reader->python->trace->names, "work in a thread");
    return awaited;
}

static struct awaited of_future(struct chain_reader *reader, const struct chain *chain)
{
    struct python_objects *objects = &reader->python->objects;
    const struct chain_frame *frame = &chain->frames[chain->depth - 1];
    const struct python_type *type = python_type_of(objects, chain->future);
    if (python_type_is(objects, type, PATTERNS("_asyncio.Task")))
        return (struct awaited){TASK_WAIT_JOIN, .task = chain->future};
    if (python_type_is(objects, type, PATTERNS("_GatheringFuture")))
        return (struct awaited){TASK_WAIT_GROUP,
                                .group = python_attribute(objects, chain->future, "_children")};
    if (is_function(frame, "tasks.py", "_wait")) {
        const uint64_t until = chain_variable(reader, chain, frame, "return_when");
        if (python_key_of_text(objects, until) == python_key_of("FIRST_COMPLETED"))
            return (struct awaited){.kind = TASK_WAIT_SELECT};
        return (struct awaited){TASK_WAIT_GROUP,
                                .group = chain_variable(reader, chain, frame, "fs")};
    }
    const bool leaves_block =
        !frame->code->is_users && runtime_matches("*aexit*", frame->code->function);
    const uint64_t self = leaves_block ? chain_variable(reader, chain, frame, "self") : 0;
    if (python_is(objects, self, PATTERNS("TaskGroup")))
        return (struct awaited){TASK_WAIT_GROUP,
                                .group = python_attribute(objects, self, "_tasks")};
    return of_stand_in(reader, chain);
}

static bool find_primitive(struct chain_reader *reader, const struct chain *chain,
                           struct awaited *awaited)
{
    struct python_objects *objects = &reader->python->objects;
    const struct chain_frame *frame = &chain->frames[chain->depth - 1];
    for (const struct primitive *row = PRIMITIVES; row < PRIMITIVES + COUNT_OF(PRIMITIVES); row++) {
        if (!is_function(frame, row->file, row->function))
            continue;
        const uint64_t self = row->type ? chain_variable(reader, chain, frame, "self") : 0;
        const struct python_type *type = python_type_of(objects, self);
        if (row->type && !python_type_is(objects, type, PATTERNS(row->type)))
            continue;
        *awaited = (struct awaited){row->kind, self, waits_has_holders(row->kind) ? self : 0,
                                    .label = type ? label_of(reader, frame, type->name) : 0};
        return true;
    }
    return false;
}

static bool find_construct(struct chain_reader *reader, const struct chain *chain,
                           const struct chain_frame *frame, struct awaited *awaited)
{
    struct python_objects *objects = &reader->python->objects;
    /* SQLAlchemy's pool is not written with coroutines, and hands its waits to this one. */
    if (awaited->kind == TASK_WAIT_RECEIVE && !strcmp(frame->code->function, "greenlet_spawn")) {
        awaited->kind = TASK_WAIT_POOL;
        awaited->label = label_of(reader, frame, "QueuePool");
        return true;
    }
    for (const struct construct *row = CONSTRUCTS; row < CONSTRUCTS + COUNT_OF(CONSTRUCTS); row++) {
        if (!runtime_matches_any(row->functions, frame->code->function))
            continue;
        const uint64_t self = chain_variable(reader, chain, frame, "self");
        const struct python_type *type = python_type_of(objects, self);
        if (!type || !python_type_is(objects, type, row->types))
            continue;
        awaited->kind = row->kind;
        awaited->object = self;
        awaited->label = label_of(reader, frame, type->name);
        return true;
    }
    return false;
}

/* Looks outwards through the library that waits, from the frame at `depth`. */
static void refine(struct chain_reader *reader, const struct chain *chain, size_t depth,
                   struct awaited *awaited)
{
    for (; depth && !chain->frames[depth - 1].code->is_users; depth--) {
        const struct chain_frame *frame = &chain->frames[depth - 1];
        if (find_construct(reader, chain, frame, awaited))
            return;
        if (runtime_matches_any(GO_BETWEENS, frame->code->function))
            continue;
        const bool may_stand_for_socket =
            awaited->kind == TASK_WAIT_FUTURE || awaited->kind == TASK_WAIT_CONDITION;
        const struct found_socket network =
            may_stand_for_socket ? sockets_of_wait(reader, chain, frame) : (struct found_socket){0};
        if (network.is_found)
            *awaited = (struct awaited){TASK_WAIT_NETWORK, .network = network,
                                        .label = sockets_peer_name(reader, &network)};
        return;
    }
}

struct awaited waits_find(struct chain_reader *reader, const struct chain *chain)
{
    struct awaited awaited;
    if (find_primitive(reader, chain, &awaited)) {
        if (awaited.kind != TASK_WAIT_MUTEX && awaited.kind != TASK_WAIT_TIMER)
            refine(reader, chain, chain->depth - 1, &awaited);
        return awaited;
    }
    awaited = of_future(reader, chain);
    if (awaited.kind == TASK_WAIT_FUTURE && !awaited.work && !awaited.thread)
        refine(reader, chain, chain->depth, &awaited);
    return awaited;
}
