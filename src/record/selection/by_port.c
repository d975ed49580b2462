/* The processes that listen on a TCP port. Each network namespace has its own ports, so a key is
 * "80" in ours and "80 in net:[4026532201]" in another. Where ours has the port, that one is meant.
 * If it only publishes a container's port, the container's server is. */
#include <dirent.h>
#include <string.h>
#include <unistd.h>

#include "record/proc/socket_tables.h"
#include "record/selection/candidates.h"
#include "record/selection/published_ports.h"

#define INIT_PID 1

struct network {
    uint64_t id;
    bool is_own;
    struct ids members;
    struct map ports; /* by the inodes of the listening sockets that are of interest */
};

struct networks {
    struct network *items;
    size_t count, capacity;
};

static void add_member(struct networks *networks, int32_t pid)
{
    const uint64_t id = proc_network_of(pid);
    VEC_EACH (network, networks) {
        if (network->id == id) {
            VEC_PUSH(&network->members, pid);
            return;
        }
    }
    if (!id)
        return;
    VEC_PUSH(networks, (struct network){.id = id, .is_own = id == proc_network_of(getpid())});
    VEC_PUSH(&VEC_LAST(networks)->members, pid);
}

static struct label key_of(const struct network *network, uint32_t port)
{
    return network->is_own ? label("%u", port)
                           : label("%u in net:[%llu]", port, (unsigned long long)network->id);
}

/* Returns a hash of the sockets that listen on the wanted port. */
static uint64_t find_listeners(struct network *network, uint32_t wanted, bool wants_all)
{
    uint64_t hash = 0;
    struct socket_table table = {0};
    socket_table_read(&table, network->members.items[0]);
    VEC_EACH (row, &table.rows) {
        if (row->protocol != PROTOCOL_TCP || !row->listens)
            continue;
        if (row->local_port == wanted)
            hash += map_scramble(row->inode);
        if (row->local_port == wanted || wants_all)
            map_put(&network->ports, 0, row->inode, row->local_port);
    }
    socket_table_free(&table);
    return hash;
}

/* Appends those of the network's `ports` on which the process listens. */
static void list_ports(const struct network *network, int32_t pid, struct ids *ports)
{
    DIR *descriptors = opendir(label("/proc/%d/fd", pid).text);
    if (!descriptors)
        return;
    for (const struct dirent *entry; (entry = readdir(descriptors));) {
        char link[64] = "";
        if (readlinkat(dirfd(descriptors), entry->d_name, link, sizeof link - 1) <= 0)
            continue;
        const uint32_t port = map_get(&network->ports, 0, socket_inode_in(link));
        if (port)
            VEC_PUSH(ports, (int32_t)port);
    }
    closedir(descriptors);
}

/* They go by the published port, which stays the same when the container is started anew. */
static void add_servers_behind(struct candidate_search *search, const struct networks *networks,
                               const struct published_port *target, const char *key)
{
    VEC_EACH (network, networks) {
        if (network->is_own || !published_port_is_at(target, network->members.items[0]))
            continue;
        struct network container = {.members = network->members};
        find_listeners(&container, target->port, false);
        VEC_EACH (pid, &container.members) {
            struct ids ports = {0};
            list_ports(&container, *pid, &ports);
            if (ports.count)
                candidates_add(search, *pid, key, true);
            VEC_FREE(&ports);
        }
        map_free(&container.ports);
    }
}

static void add_holder(struct candidate_search *search, const struct networks *networks,
                       const struct network *network, int32_t pid, bool may_match)
{
    struct ids ports = {0};
    list_ports(network, pid, &ports);
    VEC_EACH (port, &ports) {
        const struct label key = key_of(network, (uint32_t)*port);
        const bool matches = may_match && *port == search->selector->number;
        struct published_port target;
        if (matches && published_port_of(pid, &target))
            add_servers_behind(search, networks, &target, key.text);
        else
            candidates_add(search, pid, key.text, matches);
    }
    VEC_FREE(&ports);
}

bool candidates_is_only_keeper(int32_t pid)
{
    struct proc_text name;
    return pid == INIT_PID && proc_read(&name, "/proc/%d/comm", pid) &&
           strcmp(name.text, "systemd\n") == 0;
}

void candidates_by_port(struct candidate_search *search)
{
    struct networks networks = {0};
    VEC_EACH (pid, search->processes)
        if (!candidates_is_only_keeper(*pid))
            add_member(&networks, *pid);
    uint64_t evidence = 0;
    bool own_has_port = false;
    VEC_EACH (network, &networks) {
        const uint32_t wanted = (uint32_t)search->selector->number;
        if (search->chosen_key && strcmp(key_of(network, wanted).text, search->chosen_key) != 0)
            continue;
        const uint64_t hash = find_listeners(network, wanted, search->wants_all);
        evidence += hash;
        own_has_port |= network->is_own && hash;
    }
    /* To read every process's descriptors is slow. */
    const bool is_unchanged = evidence && evidence == search->evidence;
    search->evidence = evidence;
    VEC_EACH (network, &networks)
        if (network->ports.count && !is_unchanged)
            VEC_EACH (pid, &network->members)
                add_holder(search, &networks, network, *pid, network->is_own || !own_has_port);
    VEC_EACH (network, &networks) {
        VEC_FREE(&network->members);
        map_free(&network->ports);
    }
    VEC_FREE(&networks);
}
