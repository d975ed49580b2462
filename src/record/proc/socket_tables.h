/* The kernel's lists of sockets, which give the addresses of a socket that is known by its inode.
 */
#ifndef WW_RECORD_SOCKET_TABLES_H
#define WW_RECORD_SOCKET_TABLES_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/label.h"
#include "base/map.h"
#include "base/mem.h"

enum socket_protocol {
    PROTOCOL_UNIX,
    PROTOCOL_TCP,
    PROTOCOL_UDP,
};

#define SOCKET_PATH_BYTES 112

struct socket_row {
    uint64_t inode;
    enum socket_protocol protocol;
    bool listens;
    uint16_t local_port, remote_port;
    struct in6_addr local, remote; /* an IPv4 address is in its mapped form */
    char path[SOCKET_PATH_BYTES];  /* of a Unix socket, or of the one that accepted it; or "" */
};

/* A zeroed table is empty. */
struct socket_table {
    VEC(struct socket_row) rows;
    struct map by_inode;
};

/* Replaces the rows by those of that thread's network namespace. */
void socket_table_read(struct socket_table *table, int32_t tid);
/* NULL if it has no such socket. */
const struct socket_row *socket_table_find(const struct socket_table *table, uint64_t inode);
void socket_table_free(struct socket_table *table);

/* The inode in a descriptor's link, "socket:[8]"; 0 if it leads to no socket. */
uint64_t socket_inode_in(const char *link);
/* The path that a Unix socket of our own network namespace is connected to; "" if there is none. */
struct label unix_socket_peer(uint64_t inode);

#endif
