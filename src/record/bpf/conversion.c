/* It follows the program's threads through the batches that are left out too. So when detail begins
 * again it can say who is running, and in which call each of the others sleeps.
 *
 * Invariant: a thread's `cpu` is known only while it is that CPU's `current`. */
#include "record/bpf/conversion.h"

#include <string.h>

#include "model/endings.h"
#include "record/bpf/socket_events.h"
#include "record/proc/proc_snapshot.h"

#define NAMES_KEPT 256
#define FIRST_ORDINARY_PRIORITY 100
/* The kernel says that a thread contends for a lock just before it sleeps. A call's start clears
 * that, so the start of a call that sleeps like this is dated back. */
#define CONTENTION_LEAD (50 * MICROSECOND)
/* A call that has not been seen for this long has returned. */
#define RETURN_LAG (200 * MICROSECOND)

struct known_name {
    char bytes[NAME_BYTES];
    name_id name;
};

struct sleep_stack {
    int32_t tid;
    nanos slept_at, noted;
};

struct conversion {
    struct trace *trace;
    struct known_sockets *sockets;
    struct shown_calls calls;
    enum detail_level detail;
    VEC(struct thread_state) threads;
    struct map by_tid;
    VEC(int32_t) current; /* by CPU */
    struct map stacks;    /* by tid and the start of the sleep */
    VEC(struct sleep_stack) stack_keys;
    struct known_name names[NAMES_KEPT];
};

struct conversion *conversion_new(struct trace *trace, struct known_sockets *sockets, uint32_t cpus)
{
    struct conversion *conversion = mem_alloc(1, sizeof *conversion);
    conversion->trace = trace;
    conversion->sockets = sockets;
    conversion->calls.names = &trace->names;
    conversion->calls.namer.abi = NATIVE_ABI;
    while (conversion->current.count < cpus)
        VEC_PUSH(&conversion->current, TID_UNKNOWN);
    return conversion;
}

static struct thread_state *find(const struct conversion *conversion, int32_t tid)
{
    const uint32_t number = map_get(&conversion->by_tid, 0, (uint64_t)tid);
    return number ? &conversion->threads.items[number - 1] : NULL;
}

/* The thread that a record shows to be the program's, and on that CPU. */
static struct thread_state *running(struct conversion *conversion, const struct entry *entry)
{
    const int32_t tid = entry->record.tid;
    struct thread_state *thread =
        MAP_ITEM(&conversion->by_tid, 0, (uint64_t)tid, &conversion->threads,
                 (struct thread_state){.tid = tid, .call.number = NO_CALL, .poll = NO_CALL});
    thread->cpu = entry->cpu;
    thread->slept_at = 0;
    conversion->current.items[entry->cpu] = tid;
    return thread;
}

static void forget(struct conversion *conversion, struct thread_state *thread)
{
    const size_t place = (size_t)(thread - conversion->threads.items);
    map_remove(&conversion->by_tid, 0, (uint64_t)thread->tid);
    *thread = conversion->threads.items[--conversion->threads.count];
    if (place < conversion->threads.count)
        map_put(&conversion->by_tid, 0, (uint64_t)thread->tid, (uint32_t)place + 1);
}

void conversion_note_stack(struct conversion *conversion, int32_t tid, nanos slept_at,
                           stack_id stack)
{
    if (!stack)
        return;
    map_put(&conversion->stacks, (uint32_t)tid, (uint64_t)slept_at, stack);
    VEC_PUSH(&conversion->stack_keys, (struct sleep_stack){tid, slept_at, nanos_now()});
}

static void forget_stacks(struct conversion *conversion, nanos before)
{
    size_t kept = 0;
    VEC_EACH (key, &conversion->stack_keys) {
        if (key->noted < before)
            map_remove(&conversion->stacks, (uint32_t)key->tid, (uint64_t)key->slept_at);
        else
            conversion->stack_keys.items[kept++] = *key;
    }
    conversion->stack_keys.count = kept;
}

/* 0 if it has none, or has been given it already. */
static stack_id take_stack(const struct conversion *conversion, struct thread_state *thread)
{
    if (!thread->slept_at || thread->has_stack)
        return 0;
    const stack_id stack =
        map_get(&conversion->stacks, (uint32_t)thread->tid, (uint64_t)thread->slept_at);
    thread->has_stack = stack != 0;
    return stack;
}

static name_id name_of(struct conversion *conversion, const struct record *record)
{
    struct known_name *known = &conversion->names[(uint32_t)record->tid % NAMES_KEPT];
    if (memcmp(known->bytes, record->leaving.name, NAME_BYTES) != 0) {
        memcpy(known->bytes, record->leaving.name, NAME_BYTES);
        known->name =
            names_add(&conversion->trace->names, known->bytes, strnlen(known->bytes, NAME_BYTES));
    }
    return known->name;
}

static enum leaving leaving_of(const struct record *record)
{
    static const enum leaving LEAVINGS[] = {
        [RECORD_RUNNABLE] = LEAVING_RUNNABLE, [RECORD_UNINTERRUPTIBLE] = LEAVING_UNINTERRUPTIBLE,
        [RECORD_ASLEEP] = LEAVING_ASLEEP,     [RECORD_STOPPED] = LEAVING_STOPPED,
        [RECORD_DEAD] = LEAVING_DEAD,         [RECORD_ZOMBIE] = LEAVING_ZOMBIE};
    return LEAVINGS[record->leaving.state % COUNT_OF(LEAVINGS)];
}

static bool is_sleep(enum leaving leaving)
{
    return leaving == LEAVING_ASLEEP || leaving == LEAVING_UNINTERRUPTIBLE ||
           leaving == LEAVING_STOPPED;
}

/* A thread that is preempted or stopped may be on its way out of the call that its registers show.
 */
static void see_call_at_switch(struct conversion *conversion, struct thread_state *thread,
                               const struct record *record)
{
    struct shown_calls *calls = &conversion->calls;
    const enum leaving leaving = leaving_of(record);
    nanos time = (nanos)record->time;
    if (leaving == LEAVING_UNINTERRUPTIBLE)
        time = MAX(time - CONTENTION_LEAD, MAX(thread->seen, calls->since));
    if (leaving == LEAVING_ASLEEP || leaving == LEAVING_UNINTERRUPTIBLE)
        shown_calls_see(calls, thread, time, record->call, record->leaving.arguments);
    else if (leaving == LEAVING_STOPPED || record->call != thread->call.number ||
             time - thread->seen > RETURN_LAG)
        shown_calls_end_unseen(calls, thread);
}

/* Returns the stack of its sleep, if that is known yet. */
static stack_id switch_out(struct conversion *conversion, const struct entry *entry)
{
    const struct record *record = &entry->record;
    struct thread_state *thread = running(conversion, entry);
    const enum leaving leaving = leaving_of(record);
    if (conversion->detail != DETAIL_NONE)
        see_call_at_switch(conversion, thread, record);
    else
        thread->call =
            (struct shown_call){.number = (int16_t)(is_sleep(leaving) ? record->call : NO_CALL),
                                .arguments = record->leaving.arguments};
    if (leaving == LEAVING_DEAD || leaving == LEAVING_ZOMBIE) {
        forget(conversion, thread);
        return 0;
    }
    thread->pid = record->leaving.pid;
    thread->cpu = CPU_UNKNOWN;
    thread->leaving = leaving;
    thread->slept_at = is_sleep(leaving) ? (nanos)record->time : 0;
    thread->call.has_slept |= is_sleep(leaving);
    thread->has_stack = false;
    return conversion->detail != DETAIL_NONE ? take_stack(conversion, thread) : 0;
}

static void on_switch(struct conversion *conversion, const struct entry *entry)
{
    const struct record *record = &entry->record;
    const bool is_member = record->leaving.is_member && record->tid > TID_IDLE;
    const stack_id stack = is_member ? switch_out(conversion, entry) : 0;
    struct thread_state *next = find(conversion, record->leaving.next);
    conversion->current.items[entry->cpu] = record->leaving.next;
    if (next) {
        next->cpu = entry->cpu;
        next->seen = (nanos)record->time;
        next->slept_at = 0;
    }
    if (conversion->detail == DETAIL_NONE)
        return;
    struct event *event =
        events_add(conversion->calls.out, EVENT_SWITCH, (nanos)record->time, record->tid);
    event->cpu = entry->cpu;
    event->context = CONTEXT_TASK;
    event->stack = stack;
    event->sched_switch.prev =
        (struct task_ref){record->tid, name_of(conversion, record),
                          (int16_t)(record->leaving.priority + FIRST_ORDINARY_PRIORITY)};
    event->sched_switch.next = (struct task_ref){
        .tid = record->leaving.next,
        .priority = (int16_t)(record->leaving.next_priority + FIRST_ORDINARY_PRIORITY)};
    event->sched_switch.leaving = leaving_of(record);
}

static void add_found(struct conversion *conversion, const struct thread_state *thread, nanos time,
                      stack_id stack)
{
    struct event *event = events_add(conversion->calls.out, EVENT_FOUND, time, thread->tid);
    shown_calls_describe(&conversion->calls, thread, event);
    event->pid = thread->pid;
    event->stack = stack;
    event->call.leaving = thread->leaving;
}

/* An interrupt may land on any call. Only one that sends can have caused it. */
static bool is_waker_in_call(struct conversion *conversion, const struct record *record)
{
    if (record->waking.context != RECORD_IN_SOFTIRQ)
        return record->waking.context == RECORD_IN_TASK;
    const struct call_identity call = shown_calls_identity(&conversion->calls, record->call);
    return call.action == ACTION_SEND || call.action == ACTION_SPLICE || call.family == CALL_SEND;
}

static void on_waking(struct conversion *conversion, const struct entry *entry)
{
    const struct record *record = &entry->record;
    const nanos time = (nanos)record->time;
    if (record->call != NO_CALL && is_waker_in_call(conversion, record))
        shown_calls_see(&conversion->calls, running(conversion, entry), time, record->call,
                        record->waking.arguments);
    struct thread_state *woken = find(conversion, record->waking.tid);
    if (woken && woken->slept_at) {
        const stack_id stack = take_stack(conversion, woken);
        if (stack)
            add_found(conversion, woken, time, stack);
        shown_calls_on_wake(&conversion->calls, woken, record);
        woken->slept_at = 0;
    }
    struct event *event = events_add(conversion->calls.out, EVENT_WAKING, time, record->tid);
    event->cpu = entry->cpu;
    event->context = context_of_record(record->waking.context);
    event->task.ref.tid = record->waking.tid;
}

/* No close is seen without system calls, so whatever name the descriptor had may be stale. */
static void on_file(struct conversion *conversion, const struct entry *entry)
{
    const struct record *record = &entry->record;
    const enum call_family family = shown_calls_identity(&conversion->calls, record->call).family;
    const bool is_on_file = family == CALL_READ || family == CALL_WRITE || family == CALL_FILE;
    if (!is_on_file || (!entry->path && conversion->calls.are_traced))
        return;
    struct event *event =
        events_add(conversion->calls.out, EVENT_DESCRIPTOR, (nanos)record->time, record->tid);
    event->descriptor.number = record->file.descriptor;
    event->descriptor.target = entry->path;
    event->descriptor.kind = OBJECT_SYSCALL;
}

/* That is the thread that read the request if it is running, or else the only one of its process
 * that is. NULL if there is none such. */
static struct thread_state *likely_sender(const struct conversion *conversion, int32_t reader_tid)
{
    struct thread_state *reader = find(conversion, reader_tid);
    if (!reader || reader->cpu != CPU_UNKNOWN)
        return reader;
    struct thread_state *sender = NULL;
    VEC_EACH (tid, &conversion->current) {
        struct thread_state *thread = find(conversion, *tid);
        if (thread && thread->pid == reader->pid && sender)
            return NULL;
        sender = thread && thread->pid == reader->pid ? thread : sender;
    }
    return sender;
}

/* With no sender, the kernel sent what the program had left with it. */
static void on_inferred_send(struct conversion *conversion, struct known_socket *socket,
                             struct entry entry)
{
    if (conversion->calls.are_traced)
        return;
    struct thread_state *sender = likely_sender(conversion, entry.record.tid);
    if (sender)
        entry.record.tid = sender->tid;
    else
        entry.record.call = NO_CALL;
    entry.cpu = sender ? sender->cpu : CPU_UNKNOWN;
    socket_events_add(&conversion->calls, sender, socket, &entry);
}

static void on_socket(struct conversion *conversion, const struct entry *entry)
{
    struct known_socket *socket = known_sockets_at(conversion->sockets, entry->socket);
    if (entry->is_inferred) {
        on_inferred_send(conversion, socket, *entry);
        return;
    }
    struct thread_state *thread = entry->record.call != NO_CALL ? running(conversion, entry) : NULL;
    socket_events_add(&conversion->calls, thread, socket, entry);
}

static void on_failed(const struct conversion *conversion, const struct record *record)
{
    events_add(conversion->calls.out, EVENT_ENDING, (nanos)record->time, record->tid)->ending =
        ending_of_wait((int)record->arguments.first);
}

static void convert(struct conversion *conversion, const struct entry *entry)
{
    const struct record *record = &entry->record;
    switch (record->kind) {
    case RECORD_SWITCH:
        on_switch(conversion, entry);
        break;
    case RECORD_WAKING:
        on_waking(conversion, entry);
        break;
    case RECORD_ENTER:
        if (record->call != NO_CALL)
            shown_calls_on_enter(&conversion->calls, running(conversion, entry), record);
        break;
    case RECORD_LEAVE:
        if (record->call != NO_CALL)
            shown_calls_on_leave(&conversion->calls, running(conversion, entry), record);
        break;
    case RECORD_FILE:
        on_file(conversion, entry);
        break;
    case RECORD_FAILED:
        on_failed(conversion, record);
        break;
    case RECORD_DATAGRAM_SENT:
    case RECORD_DATAGRAM_READ:
        socket_events_add_datagram(&conversion->calls, running(conversion, entry), entry);
        break;
    case RECORD_EXITING:
        shown_calls_see(&conversion->calls, running(conversion, entry), (nanos)record->time,
                        record->call, record->arguments);
        break;
    default:
        if (entry->socket)
            on_socket(conversion, entry);
        break;
    }
}

static void skip(struct conversion *conversion, const struct entry *entry)
{
    if (entry->socket) {
        socket_events_skip(known_sockets_at(conversion->sockets, entry->socket));
    } else if (entry->record.kind == RECORD_FAILED) {
        on_failed(conversion, &entry->record);
    } else if (entry->record.kind == RECORD_SWITCH) {
        on_switch(conversion, entry);
    } else if (entry->record.kind == RECORD_WAKING) {
        struct thread_state *woken = find(conversion, entry->record.waking.tid);
        if (woken)
            woken->slept_at = 0;
    }
}

static void restate_threads(struct conversion *conversion, nanos time)
{
    for (size_t cpu = 0; cpu < conversion->current.count; cpu++) {
        const int32_t tid = conversion->current.items[cpu];
        if (tid <= TID_IDLE)
            continue;
        struct event *event = events_add(conversion->calls.out, EVENT_SWITCH, time, tid);
        event->cpu = (uint16_t)cpu;
        event_make_half_switch(event, true, LEAVING_RUNNABLE);
    }
    VEC_EACH (thread, &conversion->threads) {
        thread->call.identity = shown_calls_identity(&conversion->calls, thread->call.number);
        thread->has_stack = false;
        if (thread->slept_at)
            add_found(conversion, thread, time, take_stack(conversion, thread));
        else
            thread->call.number = NO_CALL;
    }
}

static void end_past_calls(struct conversion *conversion, nanos now)
{
    VEC_EACH (tid, &conversion->current) {
        struct thread_state *thread = find(conversion, *tid);
        if (thread && now - thread->seen > RETURN_LAG)
            shown_calls_end_unseen(&conversion->calls, thread);
    }
}

void conversion_take(struct conversion *conversion, const struct batch *batch, struct events *out)
{
    const enum detail_level before = conversion->detail;
    conversion->detail = batch->detail;
    conversion->calls.out = out;
    conversion->calls.since = batch->since;
    conversion->calls.are_traced = batch->hooks & HOOK_CALLS;
    const bool saw_acks = conversion->calls.sees_acks;
    conversion->calls.sees_acks =
        batch->hooks & HOOK_TCP_ARRIVALS && batch->hooks & (HOOK_SENDS | HOOK_CALLS);
    if (batch->detail != before)
        events_add(out, EVENT_DETAIL, batch->since, TID_UNKNOWN)->detail = batch->detail;
    if (batch->detail == DETAIL_NONE) {
        VEC_EACH (entry, &batch->entries)
            skip(conversion, entry);
    } else {
        if (conversion->calls.sees_acks && !saw_acks)
            events_add(out, EVENT_TCP, batch->since, TID_UNKNOWN)->tcp.step = TCP_STEP_ACKS_UNSEEN;
        if (before == DETAIL_NONE)
            restate_threads(conversion, batch->since);
        VEC_EACH (entry, &batch->entries)
            convert(conversion, entry);
        end_past_calls(conversion, batch->until);
        conversion->trace->counters[COUNTER_EVENTS] += (int64_t)batch->entries.count;
    }
    forget_stacks(conversion, batch->since - BACKLOG_TIME);
}

void conversion_free(struct conversion *conversion)
{
    if (!conversion)
        return;
    call_namer_free(&conversion->calls.namer);
    VEC_FREE(&conversion->threads);
    VEC_FREE(&conversion->current);
    VEC_FREE(&conversion->stack_keys);
    map_free(&conversion->by_tid);
    map_free(&conversion->stacks);
    free(conversion);
}
