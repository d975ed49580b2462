#include "record/jvm/jvm_tasks.h"

#include <inttypes.h>
#include <string.h>

#include "model/runtimes/patterns.h"
#include "record/jvm/jvm_holders.h"
#include "record/jvm/jvm_objects.h"

/* The agent follows fewer, but the program may write anything. */
#define TASKS_MAX 65536
#define OBJECTS_KEPT 65536
/* A server may number a thread for each request. Beyond this many, names lose their numbers. */
#define WHOLE_NAMES_MAX 65536

/* The last event of each kind. One that is not an EVENT_TASK stands for none. */
struct known_task {
    uint64_t id;
    name_id name;
    bool is_named; /* an event has had the name */
    uint64_t last_awaited;
    struct event state, connection, holder;
};

struct known_object {
    enum task_wait wait;
    name_id label;
    nanos held_at; /* when a holder was last seen */
};

struct jvm_tasks {
    int32_t pid;
    struct trace *trace;
    struct symbols *symbols;
    VEC(struct known_task) all;
    struct map by_id;
    struct map rule_by_stack; /* counted from 1 */
    /* A short wait is noted with no stack or class, and is taken to be like the last on its object.
     */
    VEC(struct known_object) objects;
    struct map object_by_identity;
    size_t names_added;
    struct jvm_holders holders;
};

/* Any frame may match, and the first row that one does decides. A pool is any library's, and is
 * known by the names that such methods have. */
static const struct wait_rule {
    const char *const *functions;
    enum task_wait wait;
    bool outranks_lock; /* it holds even where the wait is for a lock inside those frames */
    bool has_socket;
} RULES[] = {
    {PATTERNS("sun.nio.ch.Poller.subPollerLoop"), .wait = TASK_WAIT_IDLE, .outranks_lock = true},
    {PATTERNS("java.util.concurrent.ThreadPoolExecutor.getTask"), .wait = TASK_WAIT_IDLE},
    {PATTERNS("sun.nio.ch.*.impl[RW]*", "sun.nio.ch.*.timed[RW]*", "sun.nio.ch.*.blocking[RW]*",
              "sun.nio.ch.SocketChannelImpl.read", "sun.nio.ch.SocketChannelImpl.write"),
     .wait = TASK_WAIT_NETWORK, .has_socket = true},
    {PATTERNS("sun.nio.ch.Poller.poll*", "jdk.internal.net.http.HttpClientImpl.send"),
     .wait = TASK_WAIT_NETWORK},
    {PATTERNS("java.lang.VirtualThread.sleep*"), .wait = TASK_WAIT_TIMER},
    {PATTERNS("*Pool*.borrow*", "*Pool*.getConnection*", "*Pool*.lease*", "*Pool*.acquire*",
              "*DataSource.getConnection*"),
     .wait = TASK_WAIT_POOL},
    {PATTERNS("java.lang.Thread.join"), .wait = TASK_WAIT_JOIN},
    {PATTERNS("java.util.concurrent.*.invokeA*", "java.util.concurrent.*.awaitTermination",
              "java.util.concurrent.CountDownLatch.await", "java.util.concurrent.CyclicBarrier.*",
              "java.util.concurrent.Phaser.*", "jdk.internal.misc.ThreadFlock.awaitAll"),
     .wait = TASK_WAIT_GROUP},
    {PATTERNS("java.util.concurrent.*Future*.get", "java.util.concurrent.*Future*.join",
              "java.util.concurrent.ForkJoinTask.awaitDone"),
     .wait = TASK_WAIT_FUTURE},
    {PATTERNS("java.util.concurrent.*[Qq]ue*.put*", "java.util.concurrent.*[Qq]ue*.offer*",
              "java.util.concurrent.*Queue.transfer"),
     .wait = TASK_WAIT_SEND},
    {PATTERNS("java.util.concurrent.*[Qq]ue*.take*", "java.util.concurrent.*[Qq]ue*.poll*"),
     .wait = TASK_WAIT_RECEIVE},
    {NULL, .wait = TASK_WAIT_OTHER},
};

struct jvm_tasks *jvm_tasks_new(int32_t pid, struct trace *trace, struct symbols *symbols)
{
    struct jvm_tasks *tasks = mem_alloc(1, sizeof *tasks);
    *tasks = (struct jvm_tasks){pid, trace, symbols, .holders = {trace, .symbols = symbols}};
    return tasks;
}

static bool has_frame(const struct jvm_tasks *tasks, stack_id stack, const char *const *functions)
{
    while (stack) {
        const struct frame *frame = jvm_frame_of(tasks->trace, tasks->symbols, &stack);
        if (runtime_matches_any(functions, names_text(&tasks->trace->names, frame->function)))
            return true;
    }
    return false;
}

static const struct wait_rule *rule_of(struct jvm_tasks *tasks, stack_id stack)
{
    const uint32_t number = map_get(&tasks->rule_by_stack, 0, stack);
    if (number)
        return &RULES[number - 1];
    const struct wait_rule *rule = RULES;
    while (rule->functions && !has_frame(tasks, stack, rule->functions))
        rule++;
    map_put(&tasks->rule_by_stack, 0, stack, (uint32_t)(rule - RULES) + 1);
    return rule;
}

static enum task_wait wait_of_object(enum object_kind kind)
{
    switch (kind) {
    case OBJECT_MUTEX:
        return TASK_WAIT_MUTEX;
    case OBJECT_RWLOCK:
        return TASK_WAIT_RWMUTEX;
    case OBJECT_SEMAPHORE:
        return TASK_WAIT_SEMAPHORE;
    default:
        return TASK_WAIT_CONDITION;
    }
}

static struct known_object *known_object(struct jvm_tasks *tasks, uint64_t identity)
{
    if (tasks->objects.count == OBJECTS_KEPT) {
        tasks->objects.count = 0;
        map_free(&tasks->object_by_identity);
    }
    return MAP_ITEM(&tasks->object_by_identity, 0, identity, &tasks->objects,
                    (struct known_object){0});
}

static struct task_socket socket_of(const struct jvm_note *note)
{
    return (struct task_socket){note->socket.descriptor, note->socket.local_port,
                                note->socket.remote_port};
}

/* A wait with no blocker says nothing of itself, apart from its stack and its last call. */
static void describe_bare_wait(const struct jvm_note *note, const struct wait_rule *rule,
                               struct event *event)
{
    const bool call_began_it = note->socket.descriptor && !note->slack_ms;
    event->note.wait = !event->stack && call_began_it ? TASK_WAIT_NETWORK : rule->wait;
    if (event->stack ? rule->has_socket : call_began_it)
        event->note.socket = socket_of(note);
    if (note->wait == JVM_WAIT_MONITOR)
        event->note.wait = TASK_WAIT_MUTEX;
    else if (note->wait == JVM_WAIT_NOTIFY && rule->wait == TASK_WAIT_OTHER)
        event->note.wait = TASK_WAIT_CONDITION;
}

static void describe_wait(struct jvm_tasks *tasks, const struct jvm_note *note, const char *text,
                          struct event *event)
{
    const struct wait_rule *rule = rule_of(tasks, event->stack);
    event->note.flags = note->is_timed ? TASK_TIMED : 0;
    if (!note->id) {
        describe_bare_wait(note, rule, event);
        return;
    }
    struct known_object *known = known_object(tasks, note->id);
    if (*text && (event->stack || known->wait == TASK_WAIT_OTHER)) {
        const struct named_object object = jvm_object_of(&tasks->trace->names, note, text);
        const bool is_lock =
            object_kind_has(object.kind, TRAIT_LOCK) && object.kind != OBJECT_SEMAPHORE;
        const bool rule_holds = rule->wait != TASK_WAIT_OTHER && (!is_lock || rule->outranks_lock);
        known->wait = rule_holds ? rule->wait : wait_of_object(object.kind);
        known->label = rule_holds ? 0 : object.label;
    }
    event->note.wait = known->wait;
    event->note.label = known->label;
    /* Futures and the like are made for one use, so they are told apart by where they are awaited.
     */
    const bool is_for_one_use = known->wait == TASK_WAIT_FUTURE || known->wait == TASK_WAIT_JOIN ||
                                known->wait == TASK_WAIT_GROUP || known->wait == TASK_WAIT_NETWORK;
    event->note.address = is_for_one_use ? 0 : note->id;
}

static name_id name_of(struct jvm_tasks *tasks, uint64_t id, const char *text)
{
    struct names *names = &tasks->trace->names;
    struct label name = *text ? label("%s", text) : label("virtual thread %" PRIu64, id);
    if (tasks->names_added >= WHOLE_NAMES_MAX) {
        size_t length = strlen(name.text);
        while (length > 1 && strchr("0123456789 -#", name.text[length - 1]))
            name.text[--length] = '\0';
    }
    const size_t before = names->texts.count;
    const bool has_room = tasks->names_added < 2 * (size_t)WHOLE_NAMES_MAX;
    const name_id interned = names_intern(names, has_room ? name.text : "virtual thread");
    tasks->names_added += names->texts.count - before;
    return interned;
}

static void forget(struct jvm_tasks *tasks, struct known_task *task)
{
    const uint64_t id = task->id;
    *task = tasks->all.items[--tasks->all.count];
    map_put(&tasks->by_id, 0, task->id, (uint32_t)(task - tasks->all.items) + 1);
    map_remove(&tasks->by_id, 0, id);
}

static uint64_t awaited(const struct known_task *task)
{
    const struct task_note *state = &task->state.note;
    return state->step == TASK_WAIT && state->wait != TASK_WAIT_NETWORK ? state->address : 0;
}

/* The agent names a lock's holder for only one of those that wait. */
static bool has_holder(struct jvm_tasks *tasks, const struct known_task *task)
{
    const nanos since = task->state.note.at;
    return task->holder.time >= since ||
           (awaited(task) && known_object(tasks, awaited(task))->held_at >= since);
}

static void change_state(struct jvm_tasks *tasks, struct known_task *task, struct event *event)
{
    if (task->state.kind == EVENT_TASK) {
        /* The agent dates some waits by a call, and the others between two looks. */
        event->note.at = MAX(event->note.at, task->state.note.at);
        event->time = MAX(event->time, event->note.at);
        if (event->note.step != TASK_UNSEEN)
            jvm_holders_note_end(&tasks->holders, &task->state, event, task->last_awaited,
                                 has_holder(tasks, task));
        task->last_awaited = awaited(task) ? awaited(task) : task->last_awaited;
    }
    task->state = *event;
    if (event->note.step == TASK_END || event->note.step == TASK_UNSEEN)
        forget(tasks, task);
}

void jvm_tasks_take(struct jvm_tasks *tasks, const struct jvm_note *note, const char *text,
                    stack_id stack, struct events *out)
{
    static const enum task_step STEPS[JVM_NOTE_TYPE_COUNT] = {[JVM_NOTE_TASK_RUN] = TASK_RUN,
                                                              [JVM_NOTE_TASK_READY] = TASK_READY,
                                                              [JVM_NOTE_TASK_WAIT] = TASK_WAIT,
                                                              [JVM_NOTE_TASK_UNSEEN] = TASK_UNSEEN,
                                                              [JVM_NOTE_TASK_END] = TASK_END,
                                                              [JVM_NOTE_TASK_HOLDER] = TASK_HOLDER,
                                                              [JVM_NOTE_TASK_CONNECTION] =
                                                                  TASK_CONNECTION};
    const bool has_room = tasks->all.count < TASKS_MAX || map_get(&tasks->by_id, 0, note->task);
    if (!note->task || note->type >= JVM_NOTE_TYPE_COUNT || !has_room)
        return;
    struct known_task *task =
        MAP_ITEM(&tasks->by_id, 0, note->task, &tasks->all, (struct known_task){.id = note->task});
    if (note->type == JVM_NOTE_TASK_NAME) {
        task->name = name_of(tasks, note->task, text);
        return;
    }
    struct event *event = events_add(out, EVENT_TASK, note->time, note->tid);
    event->pid = tasks->pid;
    event->name = task->is_named ? 0 : task->name;
    event->stack = stack;
    event->note = (struct task_note){
        .id = note->task, .at = note->since, .step = STEPS[note->type], .slack_ms = note->slack_ms};
    task->is_named = true;
    if (note->type == JVM_NOTE_TASK_HOLDER) {
        event->note.other = note->other ? note->other : (uint64_t)note->holder;
        event->note.flags = note->other ? 0 : TASK_OTHER_IS_THREAD;
        task->holder = *event;
        known_object(tasks, note->id)->held_at = note->time;
    } else if (note->type == JVM_NOTE_TASK_CONNECTION) {
        event->note.socket = socket_of(note);
        task->connection = *event;
    } else {
        if (note->type == JVM_NOTE_TASK_WAIT)
            describe_wait(tasks, note, text, event);
        change_state(tasks, task, event);
    }
}

void jvm_tasks_end_round(struct jvm_tasks *tasks, nanos until, bool is_last, struct events *out)
{
    jvm_holders_infer(&tasks->holders, tasks->pid, until, is_last, out);
}

void jvm_tasks_restate(const struct jvm_tasks *tasks, nanos since, struct events *out)
{
    VEC_EACH (task, &tasks->all) {
        const struct event *const last[] = {&task->connection, &task->state, &task->holder};
        for (size_t i = 0; i < COUNT_OF(last); i++) {
            const bool is_of_earlier_wait =
                last[i] == &task->holder && task->holder.note.at < task->state.note.at;
            if (last[i]->kind != EVENT_TASK || is_of_earlier_wait)
                continue;
            VEC_PUSH(out, *last[i]);
            VEC_LAST(out)->time = MAX(since, last[i]->time);
            VEC_LAST(out)->name = task->name;
        }
    }
}

void jvm_tasks_free(struct jvm_tasks *tasks)
{
    jvm_holders_free(&tasks->holders);
    VEC_FREE(&tasks->all);
    VEC_FREE(&tasks->objects);
    map_free(&tasks->by_id);
    map_free(&tasks->rule_by_stack);
    map_free(&tasks->object_by_identity);
    free(tasks);
}
