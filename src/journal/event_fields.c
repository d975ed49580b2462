/* These lists are the journal's format for events: a kind, a field or a value is known by its place
 * in its list. So add only at the end of one. Never remove a row or reorder them; where a member is
 * removed, its row becomes GONE. A journal that is older than a field gives it the value 0.
 *
 * A member of struct event that a recorder sets must have a row here, or it is lost on the way to
 * the store. The kinds that only state facts have none, since no recorder makes them. */
#include "journal/event_fields.h"

#include <stddef.h>

#define PLACE_OF(member) offsetof(struct event, member), sizeof(((struct event *)0)->member)
#define FIELD(member, field_type)                                                                  \
    {                                                                                              \
        PLACE_OF(member), FIELD_##field_type, 0, NULL                                              \
    }
#define ENUM_FIELD(member, values)                                                                 \
    {                                                                                              \
        PLACE_OF(member), FIELD_ENUM, COUNT_OF(values), values                                     \
    }
#define GONE                                                                                       \
    {                                                                                              \
        0, 0, FIELD_UNSIGNED, 0, NULL                                                              \
    }
#define LIST(fields)                                                                               \
    {                                                                                              \
        fields, COUNT_OF(fields)                                                                   \
    }
#define NO_PAYLOAD                                                                                 \
    {                                                                                              \
        NULL, 0                                                                                    \
    }

static const uint8_t CONTEXTS[] = {CONTEXT_UNKNOWN, CONTEXT_TASK, CONTEXT_SOFTIRQ, CONTEXT_HARDIRQ};

static const uint8_t LEAVINGS[] = {
    LEAVING_RUNNABLE, LEAVING_ASLEEP, LEAVING_UNINTERRUPTIBLE, LEAVING_STOPPED,
    LEAVING_DEAD,     LEAVING_ZOMBIE, LEAVING_DEAD_OR_IDLE,    LEAVING_RUNNABLE_OR_IDLE,
};

static const uint8_t FORK_KINDS[] = {FORK_UNKNOWN, FORK_THREAD, FORK_PROCESS};

static const uint8_t CALL_FAMILIES[] = {
    CALL_OTHER, CALL_FUTEX, CALL_SLEEP,   CALL_POLL, CALL_EPOLL,
    CALL_READ,  CALL_WRITE, CALL_RECEIVE, CALL_SEND, CALL_FILE,
    CALL_CLOSE, CALL_CHILD, CALL_SIGNAL,  CALL_EXIT, CALL_RESTART,
};

static const uint8_t CALL_ACTIONS[] = {
    ACTION_NONE,        ACTION_RECEIVE,   ACTION_SEND,    ACTION_SPLICE,
    ACTION_ACCEPT,      ACTION_CONNECT,   ACTION_LISTEN,  ACTION_CLOSE,
    ACTION_CLOSE_RANGE, ACTION_DUPLICATE, ACTION_REPLACE, ACTION_CONTROL,
};

static const uint8_t WAKE_SOURCES[] = {
    WAKE_UNKNOWN,   WAKE_THREAD,     WAKE_TIMER,      WAKE_DISK,    WAKE_NETWORK,
    WAKE_INTERRUPT, WAKE_UNRESOLVED, WAKE_UNFINISHED, WAKE_CREATED,
};

static const uint8_t OBJECT_KIND_VALUES[] = {
    OBJECT_FUTEX,   OBJECT_MUTEX,      OBJECT_RWLOCK,      OBJECT_CONDITION,
    OBJECT_BARRIER, OBJECT_SEMAPHORE,  OBJECT_JOIN,        OBJECT_PIPE,
    OBJECT_SOCKET,  OBJECT_FILE,       OBJECT_POLL,        OBJECT_CHILD,
    OBJECT_SLEEP,   OBJECT_PAGE_FAULT, OBJECT_SYSCALL,     OBJECT_UNINTERRUPTIBLE,
    OBJECT_STOPPED, OBJECT_UNKNOWN,    OBJECT_KERNEL_LOCK, OBJECT_CHANNEL,
    OBJECT_FUTURE,  OBJECT_POOL,       OBJECT_SELECT,      OBJECT_WAIT_GROUP,
};

static const uint8_t SOCKET_ROLES[] = {SOCKET_UNKNOWN, SOCKET_LISTENING, SOCKET_SERVED,
                                       SOCKET_CALLING};

static const uint8_t TRANSPORTS[] = {TRANSPORT_STREAM, TRANSPORT_UDP, TRANSPORT_MPTCP};

static const uint8_t MANAGED_STEPS[] = {MANAGED_WAIT,    MANAGED_WAIT_END,  MANAGED_FOUND,
                                        MANAGED_RUNNING, MANAGED_COLLECTED, MANAGED_NAME};

static const uint8_t SPAN_STEPS[] = {SPAN_BEGIN, SPAN_END, SPAN_ASYNC_BEGIN, SPAN_ASYNC_END,
                                     SPAN_COUNTER};

static const uint8_t TCP_STEPS[] = {
    TCP_STEP_ACK,        TCP_STEP_ACKS_UNSEEN,    TCP_STEP_RESENT,     TCP_STEP_SYN_RESENT,
    TCP_STEP_CONNECTED,  TCP_STEP_CONNECT_FAILED, TCP_STEP_FIN_QUEUED, TCP_STEP_FIN_ANSWERED,
    TCP_STEP_ROUND_TRIP, TCP_STEP_OVERFLOW,       TCP_STEP_LEFT,
};

static const uint8_t DETAIL_LEVELS[] = {DETAIL_WHOLE, DETAIL_SLOW, DETAIL_NONE};

_Static_assert(COUNT_OF(WAKE_SOURCES) == WAKE_SOURCE_COUNT, "add the new source to the list");
_Static_assert(COUNT_OF(OBJECT_KIND_VALUES) == OBJECT_KIND_COUNT, "add the new kind to the list");

static const struct event_field COMMON[] = {
    FIELD(time, TIME),
    FIELD(tid, TID),
    FIELD(pid, TID),
    FIELD(name, NAME),
    FIELD(stack, STACK),
    FIELD(cpu, CPU),
    ENUM_FIELD(context, CONTEXTS),
};

static const struct event_field SWITCH[] = {
    FIELD(sched_switch.prev.tid, TID),          FIELD(sched_switch.prev.name, NAME),
    FIELD(sched_switch.prev.priority, SIGNED),  FIELD(sched_switch.next.tid, TID),
    FIELD(sched_switch.next.name, NAME),        FIELD(sched_switch.next.priority, SIGNED),
    ENUM_FIELD(sched_switch.leaving, LEAVINGS),
};

static const struct event_field TASK[] = {
    FIELD(task.ref.tid, TID),    FIELD(task.ref.name, NAME),  FIELD(task.ref.priority, SIGNED),
    FIELD(task.old_tid, TID),    FIELD(task.creator, TID),    ENUM_FIELD(task.fork, FORK_KINDS),
    FIELD(task.target_cpu, CPU), FIELD(task.neighbour, BOOL),
};

static const struct event_field CALL[] = {
    FIELD(call.first, UNSIGNED),
    FIELD(call.holder, SIGNED),
    FIELD(call.other, SIGNED),
    FIELD(call.value, UNSIGNED),
    FIELD(call.name, NAME),
    FIELD(call.futex_op, UNSIGNED),
    FIELD(call.timed, BOOL),
    ENUM_FIELD(call.family, CALL_FAMILIES),
    ENUM_FIELD(call.action, CALL_ACTIONS),
    ENUM_FIELD(call.leaving, LEAVINGS),
};

static const struct event_field RETURN[] = {
    FIELD(call.first, UNSIGNED),
    FIELD(call.result, SIGNED),
    FIELD(call.value, UNSIGNED),
    FIELD(call.name, NAME),
    FIELD(call.futex_op, UNSIGNED),
    FIELD(call.timed, BOOL),
    ENUM_FIELD(call.family, CALL_FAMILIES),
    ENUM_FIELD(call.action, CALL_ACTIONS),
};

static const struct event_field INTENT_END[] = {FIELD(call.result, SIGNED)};

static const struct event_field IRQ[] = {
    ENUM_FIELD(irq.source, WAKE_SOURCES),
    FIELD(irq.soft, BOOL),
};

static const struct event_field KERNEL_LOCK[] = {FIELD(kernel_lock, UNSIGNED)};

static const uint8_t FILE_LOCK_OUTCOMES[] = {FILE_LOCK_TAKEN, FILE_LOCK_RELEASED,
                                             FILE_LOCK_REFUSED};

static const struct event_field FILE_LOCK[] = {
    FIELD(file_lock.inode, UNSIGNED),    FIELD(file_lock.device, UNSIGNED),
    FIELD(file_lock.first, UNSIGNED),    FIELD(file_lock.last, UNSIGNED),
    FIELD(file_lock.owner, UNSIGNED),    ENUM_FIELD(file_lock.outcome, FILE_LOCK_OUTCOMES),
    FIELD(file_lock.is_exclusive, BOOL), FIELD(file_lock.is_flock, BOOL),
};

static const struct event_field FILE_FAULT[] = {
    FIELD(file.inode, UNSIGNED),
    FIELD(file.device, UNSIGNED),
    FIELD(file.path, NAME),
};

static const struct event_field WEIGHT[] = {FIELD(weight, TIME)};

static const struct event_field LOST[] = {
    FIELD(lost.until, TIME),
    FIELD(lost.count, TIME),
    FIELD(lost.overwritten, BOOL),
};

static const struct event_field MIGRATION[] = {
    FIELD(migration.tid, TID),
    FIELD(migration.from, CPU),
    FIELD(migration.to, CPU),
};

static const struct event_field THROTTLED[] = {
    FIELD(throttled.cgroup, NAME),
    FIELD(throttled.limit, NAME),
    FIELD(throttled.ended_by, TIME),
    FIELD(throttled.time, TIME),
};

static const struct event_field STEAL[] = {
    FIELD(steal.cpu, CPU),
    FIELD(steal.per_mille, UNSIGNED),
};

static const struct event_field AFFINITY[] = {
    FIELD(affinity.words[0], UNSIGNED),
    FIELD(affinity.words[1], UNSIGNED),
    FIELD(affinity.words[2], UNSIGNED),
    FIELD(affinity.words[3], UNSIGNED),
};

static const struct event_field FRAMES[] = {
    FIELD(frames.since, TIME),
    FIELD(frames.weight, TIME),
};

static const struct event_field PROCESS[] = {
    FIELD(process.arguments, NAME),
    FIELD(process.cgroup, NAME),
    FIELD(process.memory_limit.cgroup, NAME),
    FIELD(process.memory_limit.size, NAME),
    FIELD(process.cpus, UNSIGNED),
    FIELD(process.network, UNSIGNED),
    FIELD(process.quota_cpus, UNSIGNED),
    FIELD(process.works_on, NAME),
};

static const struct event_field ENDING[] = {
    FIELD(ending.signal, UNSIGNED),
    FIELD(ending.status, UNSIGNED),
};

static const struct event_field USAGE[] = {
    FIELD(usage.user, TIME),
    FIELD(usage.system, TIME),
};

static const struct event_field DESCRIPTOR[] = {
    FIELD(descriptor.number, SIGNED),
    FIELD(descriptor.target, NAME),
    ENUM_FIELD(descriptor.kind, OBJECT_KIND_VALUES),
};

static const struct event_field SOCKET[] = {
    FIELD(socket.key, UNSIGNED),
    FIELD(socket.local_host, NAME),
    FIELD(socket.remote_host, NAME),
    FIELD(socket.local_port, UNSIGNED),
    FIELD(socket.remote_port, UNSIGNED),
    FIELD(socket.descriptor, SIGNED), /* or `sent` */
    ENUM_FIELD(socket.role, SOCKET_ROLES),
    FIELD(socket.is_unix, BOOL),
    FIELD(socket.establishes, BOOL),
    FIELD(socket.length, UNSIGNED),
    FIELD(socket.host_digest, UNSIGNED),
    FIELD(socket.handle, UNSIGNED),
    ENUM_FIELD(socket.transport, TRANSPORTS),
    FIELD(socket.follows_peer, BOOL),
    FIELD(socket.round_trip_ms, UNSIGNED),
};

static const struct event_field SYNC[] = {
    FIELD(sync.address, UNSIGNED),
    FIELD(sync.partner, UNSIGNED),
    FIELD(sync.holder, SIGNED),
    FIELD(sync.created, STACK),
    FIELD(sync.label, NAME),
    FIELD(sync.size, UNSIGNED),
    ENUM_FIELD(sync.kind, OBJECT_KIND_VALUES),
    FIELD(sync.timed, BOOL), /* and the others of its union */
    FIELD(sync.chosen, BOOL),
};

static const struct event_field MANAGED[] = {
    FIELD(managed.since, TIME), /* or `until` */
    FIELD(managed.object.identity, UNSIGNED),
    FIELD(managed.object.label, NAME),
    ENUM_FIELD(managed.object.kind, OBJECT_KIND_VALUES),
    FIELD(managed.holder, SIGNED),
    ENUM_FIELD(managed.step, MANAGED_STEPS),
};

static const struct event_field SPAN[] = {
    FIELD(span.number, SIGNED),
    FIELD(span.name, NAME),
    ENUM_FIELD(span.step, SPAN_STEPS),
    FIELD(span.spin, BOOL),
};

static const struct event_field DETAIL[] = {
    ENUM_FIELD(detail, DETAIL_LEVELS),
    FIELD(lacks_calls, BOOL),
};

static const struct event_field COUNTED[] = {
    FIELD(counted.least, TIME),       FIELD(counted.width_ns, UNSIGNED),
    FIELD(counted.count, UNSIGNED),   FIELD(counted.interval_us, UNSIGNED),
    FIELD(counted.network, UNSIGNED), FIELD(counted.host, NAME),
    FIELD(counted.port, UNSIGNED),    FIELD(counted.is_open, BOOL),
    FIELD(counted.name, NAME),
};

static const struct event_field NAMED[] = {
    FIELD(named.name, NAME),
    FIELD(named.descriptor, SIGNED),
    FIELD(named.local_port, UNSIGNED),
    FIELD(named.remote_port, UNSIGNED),
};

static const struct event_field TCP[] = {
    ENUM_FIELD(tcp.step, TCP_STEPS),    FIELD(tcp.key, UNSIGNED),
    FIELD(tcp.handle, UNSIGNED),        FIELD(tcp.sent, UNSIGNED),
    FIELD(tcp.acknowledged, UNSIGNED),  FIELD(tcp.window, UNSIGNED),
    FIELD(tcp.round_trip_us, UNSIGNED), FIELD(tcp.local_port, UNSIGNED),
    FIELD(tcp.remote_port, UNSIGNED),   FIELD(tcp.congestion_window, UNSIGNED),
    FIELD(tcp.is_loopback, BOOL),
};

static const struct event_field LISTENER[] = {
    FIELD(listener.host, NAME),        FIELD(listener.port, UNSIGNED),
    FIELD(listener.backlog, UNSIGNED), FIELD(listener.backlog_limit, UNSIGNED),
    FIELD(listener.drops, UNSIGNED),   FIELD(listener.interval_us, UNSIGNED),
};

static const uint8_t TASK_STEPS[] = {
    TASK_START,  TASK_RUN,        TASK_READY, TASK_WAIT,   TASK_UNSEEN,  TASK_END,
    TASK_HOLDER, TASK_CONNECTION, TASK_SERVE, TASK_SERVED, TASK_SAMPLED,
};

static const uint8_t TASK_WAITS[] = {
    TASK_WAIT_OTHER, TASK_WAIT_MUTEX,   TASK_WAIT_RWMUTEX,   TASK_WAIT_SEMAPHORE,
    TASK_WAIT_POOL,  TASK_WAIT_SEND,    TASK_WAIT_RECEIVE,   TASK_WAIT_SELECT,
    TASK_WAIT_GROUP, TASK_WAIT_JOIN,    TASK_WAIT_CONDITION, TASK_WAIT_FUTURE,
    TASK_WAIT_TIMER, TASK_WAIT_NETWORK, TASK_WAIT_COLLECTOR, TASK_WAIT_IDLE,
};

_Static_assert(COUNT_OF(TASK_STEPS) == TASK_STEP_COUNT, "add the new step to the list");
_Static_assert(COUNT_OF(TASK_WAITS) == TASK_WAIT_COUNT, "add the new wait to the list");

static const struct event_field TASK_NOTE[] = {
    FIELD(note.id, UNSIGNED),
    FIELD(note.other, UNSIGNED),
    FIELD(note.at, TIME),
    FIELD(note.address, UNSIGNED), /* or `socket` */
    FIELD(note.label, NAME),
    ENUM_FIELD(note.step, TASK_STEPS),
    ENUM_FIELD(note.wait, TASK_WAITS),
    FIELD(note.flags, UNSIGNED),
    FIELD(note.slack_ms, UNSIGNED),
};

const struct event_fields COMMON_EVENT_FIELDS = LIST(COMMON);

const struct journal_kind JOURNAL_KINDS[] = {
    {EVENT_SWITCH, LIST(SWITCH)},
    {EVENT_WAKING, LIST(TASK)},
    {EVENT_WAKEUP, LIST(TASK)},
    {EVENT_WAKEUP_NEW, LIST(TASK)},
    {EVENT_FORK, LIST(TASK)},
    {EVENT_EXEC, LIST(TASK)},
    {EVENT_EXIT, LIST(TASK)},
    {EVENT_RENAME, LIST(TASK)},
    {EVENT_CALL, LIST(CALL)},
    {EVENT_RETURN, LIST(RETURN)},
    {EVENT_IRQ_ENTER, LIST(IRQ)},
    {EVENT_IRQ_LEAVE, LIST(IRQ)},
    {EVENT_CONTENTION, LIST(KERNEL_LOCK)},
    {EVENT_CONTENTION_END, LIST(KERNEL_LOCK)},
    {EVENT_FILE_FAULT, LIST(FILE_FAULT)},
    {EVENT_RUNTIME, LIST(WEIGHT)},
    {EVENT_SUSPEND, NO_PAYLOAD},
    {EVENT_RESUME, NO_PAYLOAD},
    {EVENT_LOST, LIST(LOST)},
    {EVENT_UNTRACED, LIST(CALL)},
    {EVENT_FENCE, NO_PAYLOAD},
    {EVENT_MIGRATE, LIST(MIGRATION)},
    {EVENT_THROTTLED, LIST(THROTTLED)},
    {EVENT_STEAL, LIST(STEAL)},
    {EVENT_AFFINITY, LIST(AFFINITY)},
    {EVENT_SAMPLE, LIST(WEIGHT)},
    {EVENT_FRAMES, LIST(FRAMES)},
    {EVENT_STACK, NO_PAYLOAD},
    {EVENT_THREAD, LIST(TASK)},
    {EVENT_FOUND, LIST(CALL)},
    {EVENT_PROCESS, LIST(PROCESS)},
    {EVENT_USAGE, LIST(USAGE)},
    {EVENT_DESCRIPTOR, LIST(DESCRIPTOR)},
    {EVENT_SOCKET, LIST(SOCKET)},
    {EVENT_RECEIVED, LIST(SOCKET)},
    {EVENT_ARRIVAL, LIST(SOCKET)},
    {EVENT_DECLARE, LIST(SYNC)},
    {EVENT_INTENT, LIST(SYNC)},
    {EVENT_INTENT_END, LIST(INTENT_END)},
    {EVENT_RELEASE, LIST(SYNC)},
    {EVENT_MANAGED, LIST(MANAGED)},
    {EVENT_SPAN, LIST(SPAN)},
    {EVENT_DETAIL, LIST(DETAIL)},
    {EVENT_COUNTED, LIST(COUNTED)},
    {EVENT_SENT, LIST(SOCKET)},
    {EVENT_CLOSED, LIST(SOCKET)},
    {EVENT_ENDING, LIST(ENDING)},
    {EVENT_TCP, LIST(TCP)},
    {EVENT_LISTENER, LIST(LISTENER)},
    {EVENT_FILE_LOCK, LIST(FILE_LOCK)},
    {EVENT_TASK, LIST(TASK_NOTE)},
    {EVENT_NAMED, LIST(NAMED)},
};

const size_t JOURNAL_KIND_COUNT = COUNT_OF(JOURNAL_KINDS);
