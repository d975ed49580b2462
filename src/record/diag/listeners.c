/* A network counts the packets that any full listen queue turns away, and a listener counts those
 * that it drops for any reason. Neither says enough alone. So the network's count, which is cheap
 * to read, is watched, and when it rises a listener gets as much of the rise as the drops of the
 * others cannot account for. */
#include "record/diag/listeners.h"

#include <stdio.h>
#include <string.h>

#include "importers/kernel.h"
#include "record/diag/inet_diag.h"

void listeners_add(struct listeners *listeners, int32_t tid, uint16_t port)
{
    const uint64_t inode = proc_network_of(tid);
    struct watched_network *network = NULL;
    if (!inode)
        return;
    VEC_EACH (each, &listeners->networks)
        network = each->inode == inode ? each : network;
    if (!network) {
        VEC_PUSH(&listeners->networks, (struct watched_network){.inode = inode});
        network = VEC_LAST(&listeners->networks);
    }
    network->tid = tid;
    network->has_new_port |= !map_get(&network->ports, 0, port);
    listeners->has_new_port |= network->has_new_port;
    map_put(&network->ports, 0, port, true);
}

/* The file's first line has the names of TCP's counters, and its second their values. */
static bool read_overflows(int32_t tid, uint64_t *overflows)
{
    FILE *file = fopen(label("/proc/%d/net/netstat", tid).text, "re");
    char *lines[2] = {0};
    size_t sizes[2] = {0};
    const bool is_read =
        file && getline(&lines[0], &sizes[0], file) > 0 && getline(&lines[1], &sizes[1], file) > 0;
    const char *name = is_read ? strstr(lines[0], " ListenOverflows ") : NULL;
    const char *value = name ? lines[1] : NULL;
    for (const char *at = lines[0]; value && at <= name; at++)
        value = *at == ' ' ? strchr(value + 1, ' ') : value;
    if (value)
        *overflows = strtoull(value, NULL, 10);
    free(lines[0]);
    free(lines[1]);
    if (file)
        fclose(file);
    return value;
}

/* The thread that was known may have ended, as a daemon's parent does. */
static bool find_thread_in(const struct listeners *listeners, struct watched_network *network)
{
    if (!network->tid || proc_network_of(network->tid) == network->inode)
        return network->tid;
    struct ids pids = {0};
    target_list_members(listeners->target, &pids);
    network->tid = 0;
    VEC_EACH (pid, &pids)
        if (!network->tid && proc_network_of(*pid) == network->inode)
            network->tid = *pid;
    VEC_FREE(&pids);
    return network->tid;
}

/* Leaves in each listener only its drops since the last list, and returns their sum. */
static uint64_t keep_new_drops(struct watched_network *network, struct diag_listeners *all)
{
    struct map before = network->drops;
    uint64_t sum = 0;
    network->drops = (struct map){0};
    VEC_EACH (listener, all) {
        const uint32_t known = map_get(&before, 0, listener->cookie);
        map_put(&network->drops, 0, listener->cookie, MAX(listener->drops + 1, 1));
        listener->drops -= known ? known - 1 : 0;
        sum += listener->drops;
    }
    map_free(&before);
    return sum;
}

static void list(const struct listeners *listeners, struct watched_network *network,
                 const struct inet_diag *diag, struct events *out)
{
    struct diag_listeners all = {0};
    const uint64_t before = network->overflows;
    inet_diag_list_listeners(diag, &all);
    read_overflows(network->tid, &network->overflows);
    const uint64_t overflows = network->looked ? network->overflows - before : 0;
    const uint64_t drops = keep_new_drops(network, &all);
    const uint64_t for_other_reasons = drops - MIN(drops, overflows);
    const nanos now = nanos_now();
    VEC_EACH (listener, &all) {
        const uint32_t sure = listener->drops - (uint32_t)MIN(listener->drops, for_other_reasons);
        if (!map_get(&network->ports, 0, listener->port) || !(sure || network->has_new_port))
            continue;
        events_add(out, EVENT_LISTENER, now, network->tid)->listener = (struct listener_facts){
            .host = kernel_host_name(listeners->names, &listener->host),
            .backlog = listener->backlog,
            .backlog_limit = diag->backlog_limit,
            .drops = sure,
            .interval_us = (uint32_t)MIN((now - network->looked) / MICROSECOND, UINT32_MAX),
            .port = listener->port};
    }
    VEC_FREE(&all);
}

void listeners_look(struct listeners *listeners, struct events *out)
{
    VEC_EACH (network, &listeners->networks) {
        const nanos now = nanos_now();
        uint64_t overflows = 0;
        struct inet_diag diag;
        if (!find_thread_in(listeners, network) || !read_overflows(network->tid, &overflows))
            continue;
        if (network->has_new_port || overflows != network->overflows) {
            if (!inet_diag_open(&diag, network->tid))
                continue;
            list(listeners, network, &diag, out);
            inet_diag_close(&diag);
        }
        network->has_new_port = false;
        network->looked = now;
    }
    listeners->has_new_port = false;
}

void listeners_restate(struct listeners *listeners)
{
    VEC_EACH (network, &listeners->networks)
        network->has_new_port = listeners->has_new_port = true;
}

void listeners_free(struct listeners *listeners)
{
    VEC_EACH (network, &listeners->networks) {
        map_free(&network->ports);
        map_free(&network->drops);
    }
    VEC_FREE(&listeners->networks);
}
