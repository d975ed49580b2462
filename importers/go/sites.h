/* What a goroutine's stack says of its wait and of its request.
 *
 * Go's trace has no address of a lock or a channel, so each place that waits has an object of its
 * own. Who ended a wait is known all the same. */
#ifndef WW_IMPORTERS_GO_SITES_H
#define WW_IMPORTERS_GO_SITES_H

#include "model/trace.h"

/* Where in net/http's loop over the requests of an HTTP/1 connection. */
enum go_phase {
    GO_PHASE_OTHER,
    GO_PHASE_READING, /* the next request */
    GO_PHASE_HANDLING,
    GO_PHASE_FINISHING, /* the answer */
};

/* What one goroutine lasts for. */
enum go_service {
    GO_SERVICE_NONE,
    GO_SERVICE_HTTP, /* a connection */
    GO_SERVICE_HTTP2,
    GO_SERVICE_GRPC,
    GO_SERVICE_COUNT,
};

struct go_site {
    bool is_known;
    bool is_runtimes;  /* no frame is the program's or a library's */
    bool is_collector; /* a worker of the garbage collector, or a goroutine that has to assist it */
    bool calls_c;
    bool ends_network_wait; /* it closes a socket, or moves its deadline */
    enum go_phase phase;
    enum go_service service;
    name_id entry;        /* the outermost function */
    stack_id entry_frame; /* that alone, with no line */
};

struct go_wait {
    object_id object;
    reason_id reason;
    call_id call;
    enum object_kind kind;
};

/* Zeroed but for its first two fields, it is ready. */
struct go_sites {
    struct trace *trace;
    process_id process;
    VEC(struct go_site) sites; /* by stack */
    VEC(struct go_wait) waits;
    struct map wait_by_stack, object_by_name, call_by_name;
};

struct go_site go_sites_find(struct go_sites *sites, stack_id stack);
/* `reason` is Go's word for it, such as "chan send", and may be 0, as `stack` may. */
struct go_wait go_sites_wait(struct go_sites *sites, stack_id stack, name_id reason);
struct go_wait go_sites_system_call(struct go_sites *sites, stack_id stack);
/* Of a timeline that has nothing to do. */
struct go_wait go_sites_idle(struct go_sites *sites);
void go_sites_free(struct go_sites *sites);

#endif
