#include "record/proc/open_sockets.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

#include "importers/kernel.h"

/* On a busy server the tables are long. The burst lets one slow reading leave no socket unnamed. */
#define TABLE_TERMS ((struct allowance_terms){.share = 100, .burst = 20 * MILLISECOND})
/* A second reading in one round would find nothing that the round's events mention. */
#define TABLE_INTERVAL_MIN (10 * MILLISECOND)
/* These bound the look-ups of one round, and the memory of a long recording. */
#define ASKED_MAX 64
#define LISTENERS_MAX 65536
/* A Unix socket's peer has no name until it has been accepted, which a busy pool puts off. */
#define ACCEPT_PATIENCE (10 * SECOND)

static uint64_t inode_at(int32_t tid, int32_t descriptor)
{
    char link[64] = "";
    return readlink(label("/proc/%d/fd/%d", tid, descriptor).text, link, sizeof link - 1) > 0
               ? socket_inode_in(link)
               : 0;
}

static void read_table(struct open_sockets *sockets, int32_t tid)
{
    const nanos began = nanos_now();
    socket_table_read(&sockets->table, tid);
    const nanos ended = nanos_now();
    allowance_charge(&sockets->reading, TABLE_TERMS, began, ended - began);
    sockets->table_due = MAX(sockets->reading.paid_until, ended + TABLE_INTERVAL_MIN);
}

const struct socket_row *open_sockets_find(struct open_sockets *sockets, int32_t tid,
                                           uint64_t inode)
{
    if (!socket_table_find(&sockets->table, inode) && nanos_now() >= sockets->table_due)
        read_table(sockets, tid);
    return socket_table_find(&sockets->table, inode);
}

static struct socket_facts facts_of_service(struct names *names, const struct socket_row *listener)
{
    const bool is_unix = listener->protocol == PROTOCOL_UNIX;
    return (struct socket_facts){.local_host = is_unix ? names_intern(names, listener->path)
                                                       : kernel_host_name(names, &listener->local),
                                 .local_port = listener->local_port,
                                 .is_unix = is_unix,
                                 .role = SOCKET_LISTENING};
}

/* With no `row`, it can only be a Unix socket. Its role is unknown if it has no named peer. */
static struct socket_facts facts_of_call(struct names *names, uint64_t inode,
                                         const struct socket_row *row)
{
    if (row && row->protocol != PROTOCOL_UNIX)
        return (struct socket_facts){
            .remote_host = kernel_host_name(names, &row->remote),
            .local_port = row->protocol == PROTOCOL_TCP ? row->local_port : 0,
            .remote_port = row->remote_port,
            .transport = row->protocol == PROTOCOL_UDP ? TRANSPORT_UDP : TRANSPORT_STREAM,
            .role = row->remote_port ? SOCKET_CALLING : SOCKET_UNKNOWN};
    const name_id path = names_intern(names, unix_socket_peer(inode).text);
    return (struct socket_facts){
        .remote_host = path, .is_unix = true, .role = path ? SOCKET_CALLING : SOCKET_UNKNOWN};
}

static bool is_any_host(const struct in6_addr *host)
{
    return IN6_IS_ADDR_UNSPECIFIED(host) || (IN6_IS_ADDR_V4MAPPED(host) && !host->s6_addr32[3]);
}

/* How well a listener fits a connection as the one that accepted it; 0 if it cannot be. */
static int fit(const struct socket_row *listener, const struct socket_row *row)
{
    if (listener->protocol != row->protocol || listener->local_port != row->local_port)
        return 0;
    if (row->protocol == PROTOCOL_UNIX)
        return *row->path && strcmp(listener->path, row->path) == 0;
    if (IN6_ARE_ADDR_EQUAL(&listener->local, &row->local))
        return 3;
    if (!is_any_host(&listener->local))
        return 0;
    if (IN6_IS_ADDR_V4MAPPED(&listener->local))
        return IN6_IS_ADDR_V4MAPPED(&row->local) ? 2 : 0;
    return 1;
}

/* The listeners of one network namespace, by their places in its table. */
struct network {
    uint64_t inode;
    struct ids listeners;
};

static struct socket_facts facts_of(const struct open_sockets *sockets,
                                    const struct network *network, const struct socket_row *row)
{
    const struct socket_row *service = row->listens ? row : NULL;
    int best = 0;
    VEC_EACH (place, &network->listeners) {
        const struct socket_row *listener = &sockets->table.rows.items[*place];
        if (!row->listens && fit(listener, row) > best) {
            best = fit(listener, row);
            service = listener;
        }
    }
    if (!service)
        return facts_of_call(sockets->names, row->inode, row);
    struct socket_facts facts = facts_of_service(sockets->names, service);
    facts.role = row->listens ? SOCKET_LISTENING : SOCKET_SERVED;
    facts.remote_port = row->remote_port;
    return facts;
}

static void enter_network(struct open_sockets *sockets, struct network *network, int32_t pid)
{
    const uint64_t inode = proc_network_of(pid);
    if (network->inode && network->inode == inode)
        return;
    network->inode = inode;
    network->listeners.count = 0;
    read_table(sockets, pid);
    for (size_t i = 0; i < sockets->table.rows.count; i++)
        if (sockets->table.rows.items[i].listens)
            VEC_PUSH(&network->listeners, (int32_t)i);
}

static void list_process(struct open_sockets *sockets, struct network *network, int32_t pid,
                         nanos time, struct events *out)
{
    DIR *folder = opendir(label("/proc/%d/fd", pid).text);
    bool entered = false;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        const int32_t descriptor = atoi(entry->d_name);
        const uint64_t inode = *entry->d_name == '.' ? 0 : inode_at(pid, descriptor);
        if (inode && !entered)
            enter_network(sockets, network, pid);
        entered |= inode != 0;
        const struct socket_row *row = socket_table_find(&sockets->table, inode);
        struct socket_facts facts =
            row ? facts_of(sockets, network, row) : (struct socket_facts){0};
        facts.key = inode;
        facts.descriptor = descriptor;
        if (facts.role != SOCKET_UNKNOWN)
            events_add(out, EVENT_SOCKET, time, pid)->socket = facts;
    }
    if (folder)
        closedir(folder);
}

void open_sockets_list(struct open_sockets *sockets, const struct ids *pids, nanos time,
                       struct events *out)
{
    struct network network = {0};
    VEC_EACH (pid, pids)
        list_process(sockets, &network, *pid, time, out);
    VEC_FREE(&network.listeners);
}

/* A listener lasts, so the answer is dated at the call, ahead of the first request. */
static void look_up_listener(struct open_sockets *sockets, struct event call, struct events *out)
{
    const int32_t descriptor = (int32_t)call.call.first;
    const uint64_t inode = inode_at(call.tid, descriptor);
    /* A listen may be read from its CPU's buffer after a later accept, so it is always answered. */
    const bool accepts = call.call.action == ACTION_ACCEPT;
    if (!inode || (accepts &&
                   map_get(&sockets->listeners, (uint32_t)call.tid, (uint32_t)descriptor) == inode))
        return;
    if (sockets->listeners.count >= LISTENERS_MAX)
        map_free(&sockets->listeners);
    if (accepts)
        map_put(&sockets->listeners, (uint32_t)call.tid, (uint32_t)descriptor, (uint32_t)inode);
    const struct socket_row *row = socket_table_find(&sockets->table, inode);
    if (!row || !row->listens) {
        read_table(sockets, call.tid);
        row = socket_table_find(&sockets->table, inode);
    }
    if (!row || !row->listens)
        return;
    struct socket_facts facts = facts_of_service(sockets->names, row);
    facts.key = inode;
    facts.descriptor = descriptor;
    events_add(out, EVENT_SOCKET, call.time, call.tid)->socket = facts;
}

/* The descriptor may have been closed and used again since, so the answer is dated now. */
static void look_up_peer(struct open_sockets *sockets, struct event call, struct events *out)
{
    const int32_t descriptor = (int32_t)call.call.first;
    const uint64_t inode = inode_at(call.tid, descriptor);
    const nanos now = nanos_now();
    if (!inode)
        return;
    struct socket_facts facts = facts_of_call(sockets->names, inode, NULL);
    const struct socket_row *row =
        facts.role == SOCKET_UNKNOWN ? open_sockets_find(sockets, call.tid, inode) : NULL;
    if (row)
        facts = facts_of_call(sockets->names, inode, row);
    facts.descriptor = descriptor;
    if (facts.role != SOCKET_UNKNOWN)
        events_add(out, EVENT_SOCKET, now, call.tid)->socket = facts;
    else if (now - call.time < ACCEPT_PATIENCE)
        VEC_PUSH(&sockets->unnamed, call);
}

static void look_up_once(struct open_sockets *sockets, struct event call, struct events *out)
{
    const enum call_action action = call.call.action;
    if (sockets->asked.count >= ASKED_MAX ||
        map_get(&sockets->asked, (uint32_t)call.tid, call.call.first) == action)
        return;
    map_put(&sockets->asked, (uint32_t)call.tid, call.call.first, action);
    (action == ACTION_CONNECT ? look_up_peer : look_up_listener)(sockets, call, out);
}

void open_sockets_look_up(struct open_sockets *sockets, struct events *events)
{
    struct events again = sockets->unnamed;
    sockets->unnamed = (struct events){0};
    map_free(&sockets->asked);
    for (size_t i = 0, count = events->count; i < count; i++) {
        const struct event *event = &events->items[i];
        const enum call_action action =
            event->kind == EVENT_CALL ? event->call.action : ACTION_NONE;
        /* The event of a TCP socket, or of a UDP socket's route, says it all. */
        const bool described = i + 1 < count && event[1].kind == EVENT_SOCKET;
        if (action_opens_socket(action) && !described)
            look_up_once(sockets, *event, events);
    }
    VEC_EACH (call, &again)
        look_up_once(sockets, *call, events);
    VEC_FREE(&again);
}

void open_sockets_free(struct open_sockets *sockets)
{
    socket_table_free(&sockets->table);
    map_free(&sockets->asked);
    VEC_FREE(&sockets->unnamed);
    map_free(&sockets->listeners);
}
