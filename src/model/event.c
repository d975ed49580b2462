#include "model/event.h"

#include <stddef.h>

const char *const VERB_NAMES[] = {"start", "run",     "block",   "wake",
                                  "ready", "preempt", "unknown", "exit"};
const char *const SPAN_STEP_NAMES[] = {"begin", "end", "async-begin", "async-end", "counter"};

/* The offsets in an event of two names, a byte for each. The task's own name fills a vacancy. */
#define TWO(first, second) (offsetof(struct event, first) | offsetof(struct event, second) << 8)
#define ONE(field) TWO(field, name)

/* The switch has no default, so that the compiler asks about each new kind. It becomes a table. */
// NOLINTNEXTLINE(readability-function-size): it is one list of all the kinds
static uint16_t names_in_payload(enum event_kind kind)
{
    switch (kind) {
    case EVENT_SWITCH:
        return TWO(sched_switch.prev.name, sched_switch.next.name);
    case EVENT_WAKING:
    case EVENT_WAKEUP:
    case EVENT_WAKEUP_NEW:
    case EVENT_FORK:
    case EVENT_EXEC:
    case EVENT_EXIT:
    case EVENT_RENAME:
    case EVENT_THREAD:
        return ONE(task.ref.name);
    case EVENT_CALL:
    case EVENT_RETURN:
    case EVENT_FOUND:
    case EVENT_UNTRACED:
        return ONE(call.name);
    case EVENT_PROCESS:
        return TWO(process.arguments, process.cgroup);
    case EVENT_FILE_FAULT:
        return ONE(file.path);
    case EVENT_THROTTLED:
        return TWO(throttled.cgroup, throttled.limit);
    case EVENT_SOCKET:
    case EVENT_RECEIVED:
    case EVENT_SENT:
    case EVENT_CLOSED:
    case EVENT_ARRIVAL:
        return TWO(socket.local_host, socket.remote_host);
    case EVENT_LISTENER:
        return ONE(listener.host);
    case EVENT_COUNTED:
        return TWO(counted.host, counted.name);
    case EVENT_NAMED:
        return ONE(named.name);
    case EVENT_DESCRIPTOR:
        return ONE(descriptor.target);
    case EVENT_DECLARE:
    case EVENT_INTENT:
    case EVENT_RELEASE:
        return ONE(sync.label);
    case EVENT_MANAGED:
        return ONE(managed.object.label);
    case EVENT_TASK:
        return ONE(note.label);
    case EVENT_BLOCKED:
        return ONE(blocked.caller);
    case EVENT_SPAN:
        return ONE(span.name);
    case EVENT_IRQ_ENTER:
    case EVENT_IRQ_LEAVE:
    case EVENT_CONTENTION:
    case EVENT_CONTENTION_END:
    case EVENT_MIGRATE:
    case EVENT_STEAL:
    case EVENT_AFFINITY:
    case EVENT_RUNTIME:
    case EVENT_SUSPEND:
    case EVENT_RESUME:
    case EVENT_STATED:
    case EVENT_STATED_REQUEST:
    case EVENT_LOST:
    case EVENT_DETAIL:
    case EVENT_TCP:
    case EVENT_FILE_LOCK:
    case EVENT_FENCE:
    case EVENT_SAMPLE:
    case EVENT_FRAMES:
    case EVENT_STACK:
    case EVENT_SWITCH_SAMPLE:
    case EVENT_USAGE:
    case EVENT_ENDING:
    case EVENT_INTENT_END:
        break;
    }
    return ONE(name);
}

void id_map_follow_names(struct id_map *map, const struct names *theirs, struct names *ours)
{
    while (map->count <= theirs->texts.count)
        VEC_PUSH(map, names_intern(ours, names_text(theirs, (name_id)map->count)));
}

/* Kinds come in no order that a processor could guess, so the usual ones take no branch. All three
 * names are read before any is written, since they may be the same field. */
void event_translate_names(struct event *event, const struct id_map *names)
{
    const uint16_t offsets = names_in_payload(event->kind);
    name_id *const fields[] = {&event->name, (name_id *)((char *)event + (offsets & UINT8_MAX)),
                               (name_id *)((char *)event + (offsets >> 8))};
    name_id ids[] = {*fields[0], *fields[1], *fields[2]};
#pragma GCC unroll 3
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        id_translate(names, &ids[i]);
        *fields[i] = ids[i];
    }
    if (event->kind == EVENT_PROCESS) {
        id_translate(names, &event->process.works_on);
        id_translate(names, &event->process.memory_limit.cgroup);
        id_translate(names, &event->process.memory_limit.size);
    }
}
