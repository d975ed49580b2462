#include "record/diag/inet_diag.h"

#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "base/parallel.h"
#include "record/proc/proc.h"

/* TCP_LISTEN, whose header cannot be included beside the kernel's own struct tcp_info. */
#define STATE_LISTEN 10
#define STATE_ESTABLISHED 1
#define ANSWER_BYTES 32768

static void open_here(struct inet_diag *diag)
{
    struct proc_text limit;
    proc_read(&limit, "/proc/sys/net/core/somaxconn");
    diag->backlog_limit = (uint32_t)strtoul(limit.text, NULL, 10);
    diag->netlink = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
}

struct visit {
    struct inet_diag *diag;
    int32_t tid;
};

static void *open_there(void *argument)
{
    const struct visit *visit = argument;
    const int network = open(label("/proc/%d/ns/net", visit->tid).text, O_RDONLY | O_CLOEXEC);
    if (network < 0)
        return NULL;
    if (setns(network, CLONE_NEWNET) == 0)
        open_here(visit->diag);
    close(network);
    return NULL;
}

/* A socket stays in the namespace in which it was made. A thread that then ends makes it there, so
 * the recorder's own never moves. */
bool inet_diag_open(struct inet_diag *diag, int32_t tid)
{
    *diag = (struct inet_diag){.netlink = -1};
    struct visit visit = {diag, tid};
    pthread_t visitor;
    if (proc_network_of(tid) == proc_network_of(getpid()))
        open_here(diag);
    else if (parallel_start(&visitor, open_there, &visit))
        pthread_join(visitor, NULL);
    return diag->netlink >= 0;
}

void inet_diag_close(struct inet_diag *diag)
{
    close(diag->netlink);
    diag->netlink = -1;
}

typedef void socket_taker(void *receiver, const struct nlmsghdr *message);

/* The kernel writes each part of its answer during the call that asks for it, so nothing waits. */
static void ask(const struct inet_diag *diag, struct inet_diag_req_v2 body, uint16_t flags,
                socket_taker *take, void *receiver)
{
    const struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } question = {{sizeof question, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | flags, 0, 0}, body};
    uint32_t answer[ANSWER_BYTES / sizeof(uint32_t)];
    if (send(diag->netlink, &question, sizeof question, 0) < 0)
        return;
    for (ssize_t left; (left = recv(diag->netlink, answer, sizeof answer, MSG_DONTWAIT)) > 0;)
        for (struct nlmsghdr *at = (struct nlmsghdr *)answer; NLMSG_OK(at, left);
             at = NLMSG_NEXT(at, left))
            if (at->nlmsg_type == SOCK_DIAG_BY_FAMILY &&
                at->nlmsg_len >= NLMSG_LENGTH(sizeof(struct inet_diag_msg)))
                take(receiver, at);
}

/* The number at that offset in an attribute; 0 if this kernel does not give it. */
static uint32_t number_in(const struct nlmsghdr *message, uint16_t attribute, size_t offset)
{
    const struct inet_diag_msg *body = NLMSG_DATA(message);
    ssize_t left = (ssize_t)(message->nlmsg_len - NLMSG_LENGTH(sizeof *body));
    uint32_t number = 0;
    for (struct rtattr *at = (struct rtattr *)(body + 1); RTA_OK(at, left); at = RTA_NEXT(at, left))
        if (at->rta_type == attribute && RTA_PAYLOAD(at) >= offset + sizeof number)
            memcpy(&number, (const char *)RTA_DATA(at) + offset, sizeof number);
    return number;
}

static struct in6_addr host_of(uint8_t family, const uint32_t *words)
{
    struct in6_addr host = {.s6_addr32 = {0, 0, htonl(UINT16_MAX), *words}};
    if (family == AF_INET6)
        memcpy(&host, words, sizeof host);
    return host;
}

static void take_listener(void *receiver, const struct nlmsghdr *message)
{
    struct diag_listeners *listeners = receiver;
    const struct inet_diag_msg *body = NLMSG_DATA(message);
    struct diag_listener listener = {
        .cookie = (uint64_t)body->id.idiag_cookie[1] << 32 | body->id.idiag_cookie[0],
        .host = host_of(body->idiag_family, body->id.idiag_src),
        .backlog = body->idiag_wqueue,
        .drops = number_in(message, INET_DIAG_SKMEMINFO, SK_MEMINFO_DROPS * sizeof(uint32_t)),
        .port = ntohs(body->id.idiag_sport)};
    VEC_PUSH(listeners, listener);
}

void inet_diag_list_listeners(const struct inet_diag *diag, struct diag_listeners *listeners)
{
    static const uint8_t FAMILIES[] = {AF_INET, AF_INET6};
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++) {
        const struct inet_diag_req_v2 all = {.sdiag_family = FAMILIES[i],
                                             .sdiag_protocol = IPPROTO_TCP,
                                             .idiag_ext = 1 << (INET_DIAG_SKMEMINFO - 1),
                                             .idiag_states = 1 << STATE_LISTEN};
        ask(diag, all, NLM_F_DUMP, take_listener, listeners);
    }
}

#define INFO(message, member) number_in(message, INET_DIAG_INFO, offsetof(struct tcp_info, member))

static void take_activity(void *receiver, const struct nlmsghdr *message)
{
    const struct inet_diag_msg *body = NLMSG_DATA(message);
    const struct diag_connection connection = {host_of(body->idiag_family, body->id.idiag_src),
                                               host_of(body->idiag_family, body->id.idiag_dst),
                                               ntohs(body->id.idiag_sport),
                                               ntohs(body->id.idiag_dport)};
    VEC_PUSH((struct diag_activities *)receiver,
             (struct diag_activity){
                 connection, INFO(message, tcpi_last_data_sent), INFO(message, tcpi_last_data_recv),
                 INFO(message, tcpi_last_ack_recv), INFO(message, tcpi_data_segs_in),
                 INFO(message, tcpi_data_segs_out)});
}

void inet_diag_list_activities(const struct inet_diag *diag, struct diag_activities *activities)
{
    static const uint8_t FAMILIES[] = {AF_INET, AF_INET6};
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++) {
        const struct inet_diag_req_v2 all = {.sdiag_family = FAMILIES[i],
                                             .sdiag_protocol = IPPROTO_TCP,
                                             .idiag_ext = 1 << (INET_DIAG_INFO - 1),
                                             .idiag_states = 1 << STATE_ESTABLISHED};
        ask(diag, all, NLM_F_DUMP, take_activity, activities);
    }
}

static void take_round_trip(void *receiver, const struct nlmsghdr *message)
{
    const uint32_t least =
        number_in(message, INET_DIAG_INFO, offsetof(struct tcp_info, tcpi_min_rtt));
    *(uint32_t *)receiver = least == UINT32_MAX ? 0 : least;
}

/* Asked in the IPv6 form, the kernel finds a socket of either family. */
uint32_t inet_diag_round_trip(const struct inet_diag *diag,
                              const struct diag_connection *connection)
{
    struct inet_diag_req_v2 one = {
        .sdiag_family = AF_INET6,
        .sdiag_protocol = IPPROTO_TCP,
        .idiag_ext = 1 << (INET_DIAG_INFO - 1),
        .id = {.idiag_sport = htons(connection->local_port),
               .idiag_dport = htons(connection->remote_port),
               .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
    memcpy(one.id.idiag_src, &connection->local, sizeof connection->local);
    memcpy(one.id.idiag_dst, &connection->remote, sizeof connection->remote);
    uint32_t round_trip = 0;
    ask(diag, one, 0, take_round_trip, &round_trip);
    return round_trip;
}
