/* The processes that listen on a TCP port. Each network namespace has its own ports, so a key is
 * "80" in ours and "80 in net:[4026532201]" in another. Where ours has the port, that one is meant.
 */
#include <dirent.h>
#include <string.h>
#include <unistd.h>

#include "record/proc/socket_tables.h"
#include "record/selection/candidates.h"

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

/* Returns a hash of the sockets that listen on the selector's port. */
static uint64_t find_listeners(const struct candidate_search *search, struct network *network)
{
    const uint32_t wanted = (uint32_t)search->selector->number;
    if (search->chosen_key && strcmp(key_of(network, wanted).text, search->chosen_key) != 0)
        return 0;
    uint64_t hash = 0;
    struct socket_table table = {0};
    socket_table_read(&table, network->members.items[0]);
    VEC_EACH (row, &table.rows) {
        if (row->protocol != PROTOCOL_TCP || !row->listens)
            continue;
        if (row->local_port == wanted)
            hash += map_scramble(row->inode);
        if (row->local_port == wanted || search->wants_all)
            map_put(&network->ports, 0, row->inode, row->local_port);
    }
    socket_table_free(&table);
    return hash;
}

static void add_holder(struct candidate_search *search, const struct network *network, int32_t pid,
                       bool may_match)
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
            candidates_add(search, pid, key_of(network, port).text,
                           may_match && port == (uint32_t)search->selector->number);
    }
    closedir(descriptors);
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
        const uint64_t hash = find_listeners(search, network);
        evidence += hash;
        own_has_port |= network->is_own && hash;
    }
    /* To read every process's descriptors is slow. */
    const bool is_unchanged = evidence && evidence == search->evidence;
    search->evidence = evidence;
    VEC_EACH (network, &networks) {
        if (network->ports.count && !is_unchanged)
            VEC_EACH (pid, &network->members)
                add_holder(search, network, *pid, network->is_own || !own_has_port);
        VEC_FREE(&network->members);
        map_free(&network->ports);
    }
    VEC_FREE(&networks);
}
