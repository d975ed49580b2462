/* The machine's services, as /proc shows them: who listens, on what, and whom they call. Only root
 * sees those of other users. */
#ifndef WW_WATCH_MACHINE_SERVICES_H
#define WW_WATCH_MACHINE_SERVICES_H

#include "base/map.h"
#include "record/proc/proc.h"

/* Where requests come to: a TCP port in a network namespace, or a Unix socket's path. */
uint64_t address_of_port(uint32_t network, uint16_t port);
uint64_t address_of_path(const char *path);

/* The processes that share listening sockets, and their descendants that run the same program. */
struct machine_service {
    struct ids roots; /* those with no parent in the service; the first names it */
    struct ids members;
    uint32_t network;
    struct ids ports;  /* ascending */
    struct label path; /* of its first Unix socket; or "" */
    struct label name; /* as the kernel has it */
    struct label home; /* its container or systemd unit; or "" */
};

/* A zeroed one is empty. */
struct machine_services {
    VEC(struct machine_service) all;
    struct map by_address, by_member; /* to 1 + a place in `all` */
    /* By the caller's first root and the other's. A call is remembered once it has been seen. */
    struct map calls;
};

void machine_services_find(struct machine_services *services);
/* NULL if there is none. */
const struct machine_service *machine_services_at(const struct machine_services *services,
                                                  uint64_t address);
bool machine_services_calls(const struct machine_services *services,
                            const struct machine_service *caller,
                            const struct machine_service *other);
void machine_services_note_call(struct machine_services *services,
                                const struct machine_service *caller,
                                const struct machine_service *other);
void machine_services_free(struct machine_services *services);

#endif
