#include "record/descriptors.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define ASK_EVERY (100 * MILLISECOND)
#define ASKED_MAX 256
#define SOCKETS_KEPT 65536

/* "0100007F:1538", in which each word is in the machine's order. */
static struct label endpoint(const char *text)
{
    uint32_t words[4] = {0};
    char address[INET6_ADDRSTRLEN] = "";
    const size_t digits = strcspn(text, ":");
    for (size_t i = 0; i < COUNT_OF(words) && i * 8 < digits; i++)
        words[i] = (uint32_t)strtoul(label("%.8s", text + i * 8).text, NULL, 16);
    inet_ntop(digits > 8 ? AF_INET6 : AF_INET, words, address, sizeof address);
    const unsigned long port = text[digits] ? strtoul(text + digits + 1, NULL, 16) : 0;
    return port ? label(digits > 8 ? "[%s]:%lu" : "%s:%lu", address, port) : (struct label){0};
}

static struct label socket_in(const char *line, bool local, uint64_t *inode)
{
    char own[128] = "";
    char peer[64] = "";
    if (local)
        return sscanf(line, "%*s %*s %*s %*s %*s %*s %" SCNu64 " %127s", inode, own) > 0
                   ? label("%s", *own ? own : "unix")
                   : (struct label){0};
    if (sscanf(line, "%*s %63s %63s %*s %*s %*s %*s %*s %*s %" SCNu64, own, peer, inode) != 3 ||
        !*inode)
        return (struct label){0};
    return label("%s%s%s", endpoint(own).text, *endpoint(peer).text ? " to " : "",
                 endpoint(peer).text);
}

static void read_sockets(struct descriptors *descriptors, int32_t tid)
{
    static const char *const TABLES[] = {"unix", "tcp", "tcp6", "udp", "udp6"};
    const nanos began = nanos_now();
    if (descriptors->socket_names.count > SOCKETS_KEPT)
        map_free(&descriptors->socket_names);
    for (size_t i = 0; i < COUNT_OF(TABLES); i++) {
        FILE *table = fopen(label("/proc/%d/net/%s", tid, TABLES[i]).text, "re");
        for (char line[512]; table && fgets(line, sizeof line, table);) {
            uint64_t inode = 0;
            const name_id name =
                names_intern(descriptors->names, socket_in(line, i == 0, &inode).text);
            if (name)
                map_put(&descriptors->socket_names, 0, inode, name);
        }
        if (table)
            fclose(table);
    }
    /* On a busy server the tables are long. */
    descriptors->sockets_due = began + (nanos_now() - began) * 50;
}

void descriptors_describe(struct descriptors *descriptors, struct event *event, const char *link)
{
    uint64_t inode = 0;
    event->descriptor.kind = OBJECT_SYSCALL;
    if (sscanf(link, "socket:[%" SCNu64, &inode) == 1) {
        if (!map_get(&descriptors->socket_names, 0, inode) &&
            nanos_now() >= descriptors->sockets_due)
            read_sockets(descriptors, event->tid);
        event->descriptor.kind = OBJECT_SOCKET;
        event->descriptor.target = map_get(&descriptors->socket_names, 0, inode);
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

/* A CPU's events come together, so a call that sleeps is soon followed by its switch. */
static bool sleeps(const struct events *events, size_t call)
{
    for (size_t i = call + 1; i < MIN(events->count, call + 8); i++)
        if (events->items[i].kind == EVENT_SWITCH || events->items[i].kind == EVENT_RETURN)
            return events->items[i].kind == EVENT_SWITCH;
    return false;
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

void descriptors_look_up(struct descriptors *descriptors, struct events *events)
{
    if (nanos_now() - descriptors->asked_since > ASK_EVERY) {
        descriptors->asked_since = nanos_now();
        map_free(&descriptors->asked);
    }
    for (size_t i = 0, count = events->count; i < count; i++) {
        const struct event *event = &events->items[i];
        if ((event->kind != EVENT_CALL && event->kind != EVENT_FOUND) ||
            event->call.family < CALL_READ || !call_has_descriptor(event->call.family))
            continue;
        if (event->call.family == CALL_CLOSE)
            map_remove(&descriptors->asked, (uint32_t)event->tid, (uint32_t)event->call.first);
        else if (event->kind == EVENT_FOUND || sleeps(events, i))
            ask(descriptors, event->tid, (int32_t)event->call.first, events);
    }
}

void descriptors_free(struct descriptors *descriptors)
{
    map_free(&descriptors->asked);
    map_free(&descriptors->socket_names);
}
