#include "record/python/asyncio_notes.h"

#include <unistd.h>

#include "record/python/asyncio_loops.h"

#define SLACK_MAX (UINT8_MAX * MILLISECOND)
#define CLAIMS_MAX (1 << 18)

uint64_t notes_id_of(struct asyncio_watch *watch, struct watched_task *task)
{
    if (!task->id)
        task->id = ++watch->last_id;
    return task->id;
}

static struct event *add_note(const struct poll *poll, struct watched_task *task,
                              enum task_step step, nanos at)
{
    struct event *event = events_add(poll->out, EVENT_TASK, poll->now, 0);
    event->pid = poll->watch->reader.python->objects.memory.pid;
    event->note = (struct task_note){
        .id = notes_id_of(poll->watch, task), .at = at, .step = step, .slack_ms = task->slack_ms};
    return event;
}

void notes_of_worker(const struct poll *poll, struct watched_task *task, nanos at)
{
    struct event *event = add_note(poll, task, TASK_HOLDER, at);
    event->note.other = (uint64_t)task->worker;
    event->note.flags = TASK_OTHER_IS_THREAD | (task->has_worker_begun ? 0 : TASK_INFERRED);
}

/* Such a wait ends only when the loop looks at its timers, its sockets or its queue of calls. */
static bool depends_on_loop(enum task_wait kind)
{
    return kind == TASK_WAIT_TIMER || kind == TASK_WAIT_NETWORK || kind == TASK_WAIT_FUTURE;
}

/* A sleep of 2 ms seems to last for as long as something else holds the loop up. So if a wait ends
 * right after that, nothing is known of it from the time at which the loop stopped turning. */
static nanos last_confirmed(const struct poll *poll, const struct watched_task *task,
                            nanos last_seen)
{
    const struct watched_loop *loop = loops_of_task(poll, task);
    const nanos one_poll = poll->now - poll->watch->polled_at;
    const bool was_held = last_seen > loop->held_from && last_seen <= loop->held_until + one_poll;
    const bool is_in_doubt =
        was_held && task_waits(task) && depends_on_loop(task->reading.awaited.kind);
    return is_in_doubt ? MAX(loop->held_from, task->since) : last_seen;
}

void notes_of_move(const struct poll *poll, struct watched_task *task, nanos last_seen)
{
    const nanos slack = (poll->now - last_seen + 1) / 2;
    const bool is_dated = last_seen && slack <= SLACK_MAX;
    const nanos moved = is_dated ? MAX(poll->now - slack, task->since + 1) : poll->now;
    const nanos confirmed = task->is_told ? last_confirmed(poll, task, last_seen) : 0;
    task->slack_ms = is_dated ? (uint8_t)((slack + MILLISECOND - 1) / MILLISECOND) : 0;
    if (task->is_told) {
        const bool has_seen_end = is_dated && confirmed == last_seen;
        if (task_waits(task) && task->child_id) {
            struct event *event =
                add_note(poll, task, TASK_HOLDER, MAX(confirmed, task->since + 1));
            event->note.other = task->child_id;
            event->note.flags = task->reading.awaited.kind == TASK_WAIT_GROUP ? 0 : TASK_INFERRED;
        }
        if (task->worker && !task->has_worker_begun)
            notes_of_worker(poll, task, MAX(confirmed, task->since + 1));
        /* A reading of the next state, when it comes, takes the place of the second note. */
        if (has_seen_end && task_waits(task))
            add_note(poll, task, TASK_READY, moved - 1);
        add_note(poll, task, TASK_UNSEEN, has_seen_end ? moved : confirmed);
    }
    task->is_wanted |= task_waits_for_holder(task);
    task->knowledge = TASK_IS_UNREAD;
    task->since = moved;
    task->is_told = false;
    task->told_holder = task->child = task->child_id = 0;
    task->worker = 0;
    task->has_worker_begun = false;
}

void notes_of_end(const struct poll *poll, struct watched_task *task)
{
    if (task->id)
        add_note(poll, task, TASK_END, task->since);
    task->id = 0;
    task->is_wanted = false;
    task->born_after = task->since - task->slack_ms * MILLISECOND;
}

/* psycopg and Tornado have only a descriptor at hand, and the tracker may know only ports. */
static struct task_socket with_ports(const struct poll *poll, struct task_socket socket)
{
    const int32_t pid = poll->watch->reader.python->objects.memory.pid;
    char link[64] = "";
    if (socket.remote_port || !poll->process->sockets ||
        readlink(label("/proc/%d/fd/%d", pid, socket.descriptor).text, link, sizeof link - 1) < 0)
        return socket;
    const struct socket_row *row =
        open_sockets_find(poll->process->sockets, pid, socket_inode_in(link));
    return row ? (struct task_socket){socket.descriptor, row->local_port, row->remote_port}
               : socket;
}

static uint64_t key_of(struct task_socket socket)
{
    return map_hash(&socket, sizeof socket);
}

/* Servers have several tasks for one connection. The request is with the one that has gone furthest
 * into the application. */
static bool outranks(const struct reading *a, const struct reading *b)
{
    return a->has_users_frame != b->has_users_frame ? a->has_users_frame : a->depth > b->depth;
}

static void claim_connection(const struct poll *poll, struct watched_task *task)
{
    struct asyncio_watch *watch = poll->watch;
    const struct task_socket socket = task->reading.facts.connection.socket;
    if (watch->claims.count == CLAIMS_MAX) {
        watch->claims.count = 0;
        map_free(&watch->claim_by_socket);
    }
    /* Ports alone are the key where they are known, since some tasks know no descriptor. */
    const struct task_socket ends = {socket.remote_port ? 0 : socket.descriptor, socket.local_port,
                                     socket.remote_port};
    struct claim *claim =
        MAP_ITEM(&watch->claim_by_socket, 0, key_of(ends), &watch->claims, (struct claim){0});
    const struct watched_task *rival = watched_task_at(watch, claim->address);
    const bool has_rival = rival && rival->id == claim->id;
    if (has_rival && !outranks(&task->reading, &rival->reading))
        return;
    *claim = (struct claim){task->address, task->id};
    const nanos began = task->since - task->slack_ms * MILLISECOND;
    add_note(poll, task, TASK_CONNECTION, has_rival ? MAX(began, task->born_after) : began)
        ->note.socket = with_ports(poll, socket);
}

static bool awaits_client(const struct reading *reading)
{
    const struct found_socket *network = &reading->awaited.network;
    return network->is_served ||
           (network->is_found && reading->facts.connection.is_found &&
            key_of(network->socket) == key_of(reading->facts.connection.socket));
}

/* It waits for its client, or is one of a crowd that stands still and that nothing is known to
 * need.
 */
static bool is_idle(const struct asyncio_watch *watch, const struct watched_task *task)
{
    const struct task_facts *facts = &task->reading.facts;
    const bool stands_in_crowd = watch->all.count > FEW_TASKS && !task->is_active;
    const bool may_matter =
        facts->is_main || facts->connection.is_found || task_waits_for_holder(task);
    return task_waits(task) && (awaits_client(&task->reading) || (stands_in_crowd && !may_matter));
}

void notes_of_state(const struct poll *poll, struct watched_task *task, bool is_needed)
{
    const struct reading *reading = &task->reading;

    if (task->knowledge != TASK_IS_READ || task->is_told || reading->facts.is_helper ||
        (!is_needed && !task->id && is_idle(poll->watch, task)))
        return;
    task->is_told = true;
    const int32_t carrier = reading->step == TASK_WAIT ? 0 : loops_of_task(poll, task)->tid;
    struct event *event = add_note(poll, task, reading->step, task->since);
    event->tid = carrier;
    event->name = reading->name;
    event->note.flags = reading->facts.is_main ? TASK_IS_MAIN : 0;
    if (reading->step == TASK_WAIT) {
        event->stack = reading->stack;
        event->note.wait = reading->awaited.kind;
        event->note.label = reading->awaited.label;
        event->note.flags |= reading->holds.is_timed ? TASK_TIMED : 0;
        if (reading->awaited.kind == TASK_WAIT_NETWORK)
            event->note.socket = with_ports(poll, reading->awaited.network.socket);
        else
            event->note.address = reading->awaited.object;
    }
    if (reading->facts.connection.is_found)
        claim_connection(poll, task);
}

void notes_of_holder(const struct poll *poll, struct watched_task *task,
                     struct watched_task *holder, bool is_inferred)
{
    const uint64_t parts[] = {notes_id_of(poll->watch, holder), (uint64_t)holder->since,
                              is_inferred};
    const uint64_t told = map_hash(parts, sizeof parts);
    if (!task->is_told || task->told_holder == told)
        return;
    task->told_holder = told;
    notes_of_state(poll, holder, true);
    struct event *event = add_note(poll, task, TASK_HOLDER, poll->now);
    event->note.other = holder->id;
    event->note.flags = is_inferred ? TASK_INFERRED : 0;
    event->stack = task_waits_for_holder(task) ? holder->reading.stack : 0;
}

void notes_restate(const struct poll *poll)
{
    struct asyncio_watch *watch = poll->watch;
    watch->claims.count = 0;
    map_free(&watch->claim_by_socket);
    VEC_EACH (each, &watch->all) {
        struct watched_task *task = *each;

        task->is_told = task->has_worker_begun = false;
        task->told_holder = 0;
        if (!is_idle(watch, task))
            notes_of_state(poll, task, false);
    }
}
