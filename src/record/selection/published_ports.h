/* Docker publishes a container's port by having a proxy listen on the host's. Most connections are
 * sent past that proxy by the firewall, so to record it would show no requests at all. */
#ifndef WW_RECORD_PUBLISHED_PORTS_H
#define WW_RECORD_PUBLISHED_PORTS_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

struct published_port {
    char host[INET6_ADDRSTRLEN]; /* the container's address */
    uint32_t port;               /* and its own port */
};

/* False unless the process is such a proxy. */
bool published_port_of(int32_t pid, struct published_port *target);
/* Whether the network namespace of that process has the target's address. */
bool published_port_is_at(const struct published_port *target, int32_t pid);

#endif
