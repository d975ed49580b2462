/* Matches the two ends of a TCP connection within the machine. */
#ifndef WW_WATCH_MACHINE_ENDS_H
#define WW_WATCH_MACHINE_ENDS_H

#include <netinet/in.h>

#include "base/map.h"

/* The same for one end's own address, and for what the other end calls its peer. */
static inline uint64_t end_key(uint32_t network, const struct in6_addr *host, uint16_t port)
{
    const bool is_loopback = IN6_IS_ADDR_LOOPBACK(host) ||
                             (IN6_IS_ADDR_V4MAPPED(host) && host->s6_addr[12] == IN_LOOPBACKNET);
    const uint64_t scope = is_loopback ? network : 0;
    return map_hash(host, sizeof *host) ^ map_scramble(scope << 16 | port);
}

#endif
