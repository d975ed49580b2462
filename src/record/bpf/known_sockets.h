/* The sockets that records have told of. Each has a number, which stays its own for longer than the
 * backlog holds a record. */
#ifndef WW_RECORD_BPF_KNOWN_SOCKETS_H
#define WW_RECORD_BPF_KNOWN_SOCKETS_H

#include "record/bpf/rings.h"
#include "record/counts/counted_request.h"

struct known_socket {
    uint64_t id; /* 0 if this place is free */
    nanos heard; /* when the program last used it, or data arrived */
    nanos looked;

    /* From its introduction. */
    uint64_t address, inode;
    int32_t pid;
    uint32_t network;
    name_id local_host, remote_host; /* a Unix socket's path is one of them */
    enum socket_role role;
    bool is_unix;
    bool is_new; /* it was seen to begin */
    bool is_closed;

    /* As of the newest record. */
    uint16_t local_port, remote_port;
    int32_t descriptor;
    bool has_read_number, has_written_number;
    uint32_t read, written; /* TCP's numbers */
    nanos last_read, last_segment, arrived;
    bool has_unread, is_watched;
    uint32_t service; /* its number in the histograms; 0 until it is needed */
    struct counted_request request;
    uint32_t slow_requests;
    nanos longest;

    /* As of the last record that has left the backlog. */
    bool is_told;      /* the tracker has been told which descriptor leads to it */
    bool was_missed;   /* it has been used while system calls were not followed */
    bool has_no_calls; /* it is used through io_uring */
    int32_t told_reader, told_pid, told_descriptor; /* of its last read; 0 where unknown */
    nanos told_empty; /* when that read took all that there was, if nothing is sent since; or 0 */
    uint16_t told_cpu;
    nanos told_arrival; /* of data that is still unread; or 0 */
};

/* Set `names` and `tables`, and zero the rest. */
struct known_sockets {
    struct names *names;
    struct tables *tables;
    VEC(struct known_socket) all; /* by number, less 1 */
    VEC(uint32_t) unused;
    struct map by_id;
};

/* Valid until the next socket is added. */
static inline struct known_socket *known_sockets_at(const struct known_sockets *sockets,
                                                    uint32_t number)
{
    return &sockets->all.items[number - 1];
}

/* For a record of a socket. Sets the entry's `socket`, and learns what it says of who that is. */
struct known_socket *known_sockets_take(struct known_sockets *sockets, struct entry *entry);
/* Frees its place if it has long been of no use. It has no open request. */
void known_sockets_forget_if_stale(struct known_sockets *sockets, uint32_t number, nanos now);
/* After records were lost: the kernel will introduce every socket again. */
void known_sockets_doubt_all(struct known_sockets *sockets);
void known_sockets_free(struct known_sockets *sockets);

#endif
