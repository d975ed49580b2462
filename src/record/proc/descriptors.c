#include "record/proc/descriptors.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "importers/kernel.h"

#define ASK_EVERY (100 * MILLISECOND)
#define ASKED_MAX 256
#define QUICK_CALL_MAX (50 * MICROSECOND)

static struct label address(struct names *names, const struct in6_addr *host, uint16_t port)
{
    return address_label(names_text(names, kernel_host_name(names, host)), port);
}

static name_id socket_name(struct names *names, const struct socket_row *row)
{
    if (!row)
        return 0;
    if (row->protocol == PROTOCOL_UNIX)
        return names_intern(names, *row->path ? row->path : "unix");
    if (!row->local_port)
        return 0;
    const struct label local = address(names, &row->local, row->local_port);
    return names_intern(names, row->remote_port
                                   ? label("%s to %s", local.text,
                                           address(names, &row->remote, row->remote_port).text)
                                         .text
                                   : local.text);
}

void descriptors_describe(struct descriptors *descriptors, struct event *event, const char *link)
{
    uint64_t inode = socket_inode_in(link);
    event->descriptor.kind = OBJECT_SYSCALL;
    if (inode) {
        event->descriptor.kind = OBJECT_SOCKET;
        event->descriptor.target = socket_name(
            descriptors->names, open_sockets_find(&descriptors->sockets, event->tid, inode));
    } else if (sscanf(link, "pipe:[%" SCNu64, &inode) == 1) {
        event->descriptor.kind = OBJECT_PIPE;
        event->descriptor.target = names_intern(descriptors->names, label("%" PRIu64, inode).text);
    } else {
        const char *anonymous = "anon_inode:";
        link += strncmp(link, anonymous, strlen(anonymous)) == 0 ? strlen(anonymous) : 0;
        event->descriptor.target = names_intern(descriptors->names, link);
        if (strcmp(link, "[timerfd]") == 0)
            event->descriptor.kind = OBJECT_SLEEP;
    }
}

/* A CPU's events come together, so a call that does not sleep is soon followed by its return. */
static bool sleeps(const struct events *events, size_t count, size_t place)
{
    const struct event *call = &events->items[place];
    for (const struct event *next = call + 1; next < events->items + MIN(count, place + 8); next++)
        if (next->kind == EVENT_RETURN && next->tid == call->tid)
            return next->time - call->time > QUICK_CALL_MAX || next[-1].kind == EVENT_SWITCH;
    return true;
}

static void ask(struct descriptors *descriptors, int32_t tid, int32_t number, struct events *out)
{
    char link[NAME_MAX_BYTES] = "";
    if (descriptors->asked.count >= ASKED_MAX ||
        map_get(&descriptors->asked, (uint32_t)tid, (uint32_t)number))
        return;
    map_put(&descriptors->asked, (uint32_t)tid, (uint32_t)number, 1);
    if (readlink(label("/proc/%d/fd/%d", tid, number).text, link, sizeof link - 1) <= 0)
        return;
    struct event *event = events_add(out, EVENT_DESCRIPTOR, nanos_now(), tid);
    event->descriptor.number = number;
    descriptors_describe(descriptors, event, link);
    out->count -= !event->descriptor.target;
}

/* Whoever polls a lock may need its file's name, though the call that took it never slept. */
static void ask_about_locked_file(struct descriptors *descriptors, struct events *events,
                                  size_t place)
{
    const struct event *lock = &events->items[place];
    const struct event *call = place ? lock - 1 : lock;
    const bool is_its_call =
        call->kind == EVENT_CALL && call->tid == lock->tid && call->call.family == CALL_FILE;
    if (is_its_call && lock->file_lock.outcome != FILE_LOCK_RELEASED)
        ask(descriptors, call->tid, (int32_t)call->call.first, events);
}

void descriptors_look_up(struct descriptors *descriptors, struct events *events)
{
    if (nanos_now() - descriptors->asked_since > ASK_EVERY) {
        descriptors->asked_since = nanos_now();
        map_free(&descriptors->asked);
    }
    for (size_t i = 0, count = events->count; i < count; i++) {
        const struct event *event = &events->items[i];
        if (event->kind == EVENT_FILE_LOCK) {
            ask_about_locked_file(descriptors, events, i);
            continue;
        }
        if ((event->kind != EVENT_CALL && event->kind != EVENT_FOUND) ||
            event->call.family == CALL_EPOLL || !call_has_descriptor(event->call.family))
            continue;
        if (event->call.family == CALL_CLOSE)
            map_remove(&descriptors->asked, (uint32_t)event->tid, (uint32_t)event->call.first);
        else if (event->kind == EVENT_FOUND || sleeps(events, count, i))
            ask(descriptors, event->tid, (int32_t)event->call.first, events);
    }
}

void descriptors_free(struct descriptors *descriptors)
{
    map_free(&descriptors->asked);
    open_sockets_free(&descriptors->sockets);
}
