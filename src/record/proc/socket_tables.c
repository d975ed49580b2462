#include "record/proc/socket_tables.h"

#include <inttypes.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* __SO_ACCEPTCON, among the flags in /proc/net/unix. */
#define UNIX_LISTENS 0x10000
#define WORD_DIGITS 8

/* "0100007F:1538", in which each word is in the machine's order. */
static uint16_t parse_address(const char *text, struct in6_addr *host)
{
    const size_t digits = strcspn(text, ":");
    const size_t words = digits > WORD_DIGITS ? COUNT_OF(host->s6_addr32) : 1;
    *host = (struct in6_addr){.s6_addr32 = {0, 0, htonl(UINT16_MAX), 0}};
    for (size_t i = 0; i < words && i * WORD_DIGITS < digits; i++)
        host->s6_addr32[COUNT_OF(host->s6_addr32) - words + i] =
            (uint32_t)strtoul(label("%.*s", WORD_DIGITS, text + i * WORD_DIGITS).text, NULL, 16);
    return text[digits] ? (uint16_t)strtoul(text + digits + 1, NULL, 16) : 0;
}

static bool parse_row(const char *line, struct socket_row *row)
{
    char local[64] = "";
    char remote[64] = "";
    unsigned state = 0;
    if (row->protocol == PROTOCOL_UNIX) {
        const int fields = sscanf(line, "%*s %*s %*s %x %*s %*s %" SCNu64 " %111[^\n]", &state,
                                  &row->inode, row->path);
        row->listens = state & UNIX_LISTENS;
        return fields >= 2;
    }
    if (sscanf(line, "%*s %63s %63s %x %*s %*s %*s %*s %*s %" SCNu64, local, remote, &state,
               &row->inode) != 4)
        return false;
    row->listens = row->protocol == PROTOCOL_TCP && state == TCP_LISTEN;
    row->local_port = parse_address(local, &row->local);
    row->remote_port = parse_address(remote, &row->remote);
    return true;
}

void socket_table_read(struct socket_table *table, int32_t tid)
{
    static const struct {
        const char *name;
        enum socket_protocol protocol;
    } FILES[] = {{"unix", PROTOCOL_UNIX},
                 {"tcp", PROTOCOL_TCP},
                 {"tcp6", PROTOCOL_TCP},
                 {"udp", PROTOCOL_UDP},
                 {"udp6", PROTOCOL_UDP}};
    socket_table_free(table);
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        FILE *file = fopen(label("/proc/%d/net/%s", tid, FILES[i].name).text, "re");
        for (char line[512]; file && fgets(line, sizeof line, file);) {
            struct socket_row row = {.protocol = FILES[i].protocol};
            if (!parse_row(line, &row) || !row.inode)
                continue;
            VEC_PUSH(&table->rows, row);
            map_put(&table->by_inode, 0, row.inode, (uint32_t)table->rows.count);
        }
        if (file)
            fclose(file);
    }
}

const struct socket_row *socket_table_find(const struct socket_table *table, uint64_t inode)
{
    const uint32_t number = map_get(&table->by_inode, 0, inode);
    return number ? &table->rows.items[number - 1] : NULL;
}

void socket_table_free(struct socket_table *table)
{
    VEC_FREE(&table->rows);
    map_free(&table->by_inode);
}

uint64_t socket_inode_in(const char *link)
{
    uint64_t inode = 0;
    return sscanf(link, "socket:[%" SCNu64, &inode) == 1 ? inode : 0;
}

/* Copies one attribute of a Unix socket, and returns its length. /proc does not show peers. */
static size_t ask_about(int netlink, uint32_t inode, uint16_t attribute, void *value, size_t room)
{
    const struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } question = {{sizeof question, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0},
                  {.sdiag_family = AF_UNIX,
                   .udiag_ino = inode,
                   .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
                   .udiag_cookie = {UINT32_MAX, UINT32_MAX}}};
    struct {
        struct nlmsghdr header;
        struct unix_diag_msg body;
        uint32_t attributes[128];
    } answer;
    if (send(netlink, &question, sizeof question, 0) < 0)
        return 0;
    ssize_t left = recv(netlink, &answer, sizeof answer, MSG_DONTWAIT) -
                   (ssize_t)NLMSG_LENGTH(sizeof answer.body);
    if (left <= 0 || answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return 0;
    for (struct rtattr *at = (struct rtattr *)answer.attributes; RTA_OK(at, left);
         at = RTA_NEXT(at, left)) {
        if (at->rta_type == attribute && RTA_PAYLOAD(at) <= room) {
            memcpy(value, RTA_DATA(at), RTA_PAYLOAD(at));
            return RTA_PAYLOAD(at);
        }
    }
    return 0;
}

struct label unix_socket_peer(uint64_t inode)
{
    struct label path = {0};
    uint32_t peer = 0;
    const int netlink = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (netlink < 0)
        return path;
    ask_about(netlink, (uint32_t)inode, UNIX_DIAG_PEER, &peer, sizeof peer);
    const size_t length =
        peer ? ask_about(netlink, peer, UNIX_DIAG_NAME, path.text, SOCKET_PATH_BYTES) : 0;
    close(netlink);
    /* An abstract name begins with a zero byte. /proc shows each of those as "@". */
    const bool abstract = !*path.text;
    for (size_t i = 0; abstract && i < length; i++)
        if (!path.text[i])
            path.text[i] = '@';
    return path;
}
