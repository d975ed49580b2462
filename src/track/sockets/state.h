/* The state that the files of this folder share. Nothing outside it includes this. */
#ifndef WW_TRACK_SOCKETS_STATE_H
#define WW_TRACK_SOCKETS_STATE_H

#include "model/framing.h"
#include "track/threads/stack_hints.h"
#include "track/threads/thread_track.h"

typedef uint32_t connection_id;

/* Data that has arrived on a socket and has not been read. */
struct arrival {
    nanos time; /* 0 for none */
    /* If it is the answer to a request that is traced too: who sent it, and for which service. */
    thread_id answerer;
    endpoint_id service;
    uint32_t sent;          /* as in `struct socket_facts` */
    uint16_t round_trip_ms; /* likewise */
};

/* The kernel wakes a socket's reader or writer within microseconds of the segment that lets it. */
#define WAKE_LAG_MAX (100 * MICROSECOND)
#define PACKETS_KEPT 8
/* Linux takes the local port of a connection that it makes from here up, unless told otherwise. */
#define FIRST_EPHEMERAL_PORT 32768

/* TCP segments in the order of their arrival. The last stands for all that there is no room for. */
struct packets {
    nanos times[PACKETS_KEPT];
    uint32_t lengths[PACKETS_KEPT]; /* 0 if unknown */
    uint32_t count;
};

/* What has been read of a request. messages.c says what follows from it. */
struct message {
    struct packets packets;
    uint64_t bytes;
    uint64_t part_bytes; /* since the last pause */
    nanos last_read;
    nanos paused;     /* in all, with nothing to show that more was to come */
    bool found_empty; /* since the last read, and before any answer, another has found nothing */
    bool drained;     /* either that, or its reader has slept in a poll or a read */
    bool reads_on;    /* its reader has gone to sleep until the connection has more */
    bool awaits_rest; /* and did so in the middle of the request */
};

struct answer_end {
    nanos time; /* 0 for none */
    thread_id thread;
};

enum __attribute__((packed)) burst_kind {
    BURST_NONE,     /* there is none, or it is surely more of the answer */
    BURST_TIMED,    /* nothing is seen to have prompted it */
    BURST_PROMPTED, /* it looks like a push */
};

/* Sends that follow a pause in an answer. */
struct burst {
    enum burst_kind kind;
    bool follows_read; /* the server had gone back to reading */
    nanos start;
    uint64_t bytes;
    struct answer_end before;
};

/* What has been sent since a request was read. pairing.c says what follows from it. */
struct answer {
    nanos first_send, last_send;    /* when they began */
    uint64_t round;                 /* of the last send's thread */
    struct burst burst;             /* the latest */
    struct answer_end before_doubt; /* before its first burst */
    nanos first_pause;
    int64_t push_lead;   /* as in `struct pairing`, of its own bursts */
    bool sending;        /* the last send has not yet returned */
    bool reread;         /* since then, its thread has looked for the next request */
    bool was_read_after; /* or any thread has */
    bool gave_sign;      /* it has added to its connection's doubt */
};

/* What a connection's answers have shown so far. */
struct pairing {
    uint32_t later_turns; /* in which answers went on, in all */
    int32_t doubt;
    uint32_t owed; /* messages that were left unanswered, less the answers that have come late */
    int64_t push_lead; /* how many more of its bursts looked like pushes than did not */
    nanos longest_pause;
    nanos last_beat, beat_period;
    bool has_heartbeat;
};

/* The first datagram that was sent for a request and awaited. */
struct question {
    nanos time; /* 0 for none */
    endpoint_id peer;
};

/* A connection has one request at a time, which lasts until the next is read. */
struct request {
    uint64_t serial; /* 0 if none is open */
    struct job job;
    struct segments segments; /* the room is kept for the connection's next request */
    uint64_t round;           /* in which its first thread read it */
    struct message message;
    struct answer answer;
    struct question asked;
    bool answered;          /* some of its answer has been sent */
    bool hung_up;           /* a read has found that the client is gone */
    bool was_read_in_turns; /* its server had run out of things to read, and then read more */
    bool left_data;         /* the next was read without having arrived since */
    bool began_unseen;      /* it arrived where there was no detail, so it cannot be timed */
    bool is_remnant;        /* it had arrived with the last, and may be the rest of that */
};

/* Stays safe to look up after the request has ended. */
struct request_ref {
    connection_id connection;
    uint64_t serial;
};

/* Calls of which each was made on the answer to the one before, with the work between them. It
 * holds them until it turns out which request they were for. */
struct call_chain {
    struct segments segments;
    uint32_t holders; /* it is freed with the last */
    /* The number of the connection that its thread had just read when it began, and when; or 0. */
    int64_t origin;
    nanos asked;
};

/* An answer that a thread has read, and has yet to act on. */
struct read_answer {
    struct call_chain *chain; /* held */
    nanos last_send;          /* of its call, which may have been made in several sends */
    uint64_t round;           /* in which it was read */
    nanos read;
    bool is_continued; /* a further call has been taken for the next of its chain */
};

enum __attribute__((packed)) call_state {
    CALL_STATE_NONE,
    CALL_STATE_CONNECTING,
    CALL_STATE_SENT,
    CALL_STATE_ANSWERED, /* though more of the answer may come */
};

/* The latest call on a connection that the program made. */
struct outgoing {
    enum call_state state;
    struct segment call;
    struct segment limit; /* that came before it, until the call ends */
    nanos last_send;
    struct call_chain *chain;    /* held; NULL before the first call */
    uint32_t counted_in;         /* 1 + the place of the `peer_use` that counts it as open; or 0 */
    struct request_ref made_for; /* the request that its sender was then working on */
    bool certain;                /* the sender had no other request open */
    uint64_t bytes;
    uint64_t answer_bytes; /* that have arrived */
    nanos last_part;       /* of those */
    uint64_t round;        /* of its sender, at the last send */
    bool follows_answer;   /* it was sent as soon as the connection's last answer was read */
    bool awaited;          /* its sender tried at once to read the answer */
    bool needs_no_answer;  /* to judge by earlier messages of its length */
};

/* datagrams.c says what these mean. */
struct datagrams {
    uint32_t owed;
    uint16_t local_port;
    bool is_unconnected; /* so each send says where it goes */
    bool timed_out;      /* since the last send */
};

/* What becomes of the data that has been sent on a TCP socket since it was last read.
 * deliveries.c says what these mean. */
struct delivery {
    struct segments waits; /* in order; the room is kept */
    nanos sure_until, unsent_until, woke_at;
    int64_t written, left; /* bytes */
    uint32_t sends;
    uint32_t sequence;     /* up to which `left` has counted; 0 if unknown */
    uint32_t last_arrival; /* its `sent` */
    nanos since;           /* the start of the stretch in hand; 0 if nothing is under way */
    nanos last_send, last_ack, fin_queued;
    nanos round_trip;          /* smoothed, so it is an upper bound */
    enum network_wait backlog; /* what held unsent data at the last ACK, if any */
    bool is_fresh;             /* its connect was seen, and nothing has arrived since */
    bool was_resent;           /* whether or not that was needed */
    bool has_lost_data, met_window;
};

/* A connect, for as long as its outcome is awaited. */
struct attempt {
    nanos start;
    nanos closed; /* by the program; or 0 */
    connection_id connection;
    int64_t number; /* of that connection */
    struct request_ref made_for;
    struct call_chain *chain; /* held */
    thread_id thread;
    endpoint_id peer;
    uint32_t handle; /* 0 if unknown */
    uint32_t resends;
    uint16_t local_port, remote_port; /* the first is known only from a retransmission */
    bool is_ambiguous; /* an outcome that may have been its own has gone to another */
    bool is_certain;   /* as its call is */
};

/* A request whose connection has been closed, with some of its answer perhaps still in the kernel.
 */
struct closing {
    struct job job;
    struct segments segments;
    struct delivery delivery;
    uint64_t ports;
};

/* A socket. One that listens counts too, since descriptors lead to it in the same way. */
struct connection {
    connection_id id;
    uint32_t descriptors; /* that lead to it; it is closed with the last */
    enum socket_role role;
    enum transport transport;
    bool is_unix;
    uint64_t key;      /* as in `struct socket_facts`; 0 until an event gives it */
    uint32_t handle;   /* as in `struct socket_facts`; or 0 */
    uint64_t inode;    /* if it is older than the trace */
    uint64_t peer_key; /* of the Unix socket that it connected to, which all its callers share */
    uint16_t local_port, remote_port;
    endpoint_id endpoint;   /* its service or its peer; 0 until that is known */
    connection_id listener; /* that accepted it, for as long as `listener_number` is its own */
    int64_t number, listener_number;
    int32_t listener_descriptor; /* -1 if its accept began before the trace */
    uint32_t requests;           /* that have begun on it */
    uint64_t bytes_sent;         /* since it was last read */
    uint64_t bytes_read;
    uint64_t far_key;             /* of the other end, if that is on this machine; or 0 */
    uint32_t unanswered_messages; /* that it has been sent, and that proved to be no requests */
    struct arrival unread;
    struct packets unread_packets;
    struct pairing pairing;
    struct datagrams datagrams;
    struct delivery delivery;
    nanos established, accepted; /* 0 if that was not seen */
    struct answer_end greeting;  /* its first send, if that came before any request */
    bool has_sent;
    bool is_layered;       /* kernel TLS or MPTCP lies between its reads and TCP */
    bool awaits_at_once;   /* its last call that had an answer was `awaited` */
    bool found_full;       /* its last send could not all be taken, as far as can be told */
    bool found_empty;      /* a read has had to wait, or found nothing */
    bool sees_arrivals;    /* the last read's data was seen to arrive */
    nanos idle_since;      /* when its last request ended, or it was accepted */
    nanos checked;         /* against losses of events */
    thread_id last_thread; /* that used it; or 0 */
    nanos known_since;     /* of a listener that an event described; and of those that it accepts */
    union {
        struct request request;   /* SOCKET_SERVED */
        struct outgoing outgoing; /* SOCKET_CALLING */
    };
};

enum __attribute__((packed)) input {
    INPUT_NONE,
    INPUT_TIME_OUT,
    INPUT_REQUEST,
    INPUT_ANSWER,
    INPUT_OTHER, /* from a descriptor that is neither, such as an eventfd */
};

/* The socket that a system call may send something on. A port is 0 if it is unknown. */
struct sending_socket {
    connection_id connection; /* 0 if there is none; it may have been closed since */
    bool was_read;            /* the same thread reads from the descriptor too */
    uint16_t local_port, remote_port;
};

/* No loop takes this many rounds to act on what it has read. */
#define LAG_ROUNDS 4

/* lags.c says what these mean. */
struct lags {
    int32_t put_off_lead;   /* how many more answers it was seen to put off than not to */
    uint64_t of_first_call; /* in rounds, from the read of a request */
    struct round_count {
        uint64_t round;
        uint32_t count;
    } new_requests[LAG_ROUNDS]; /* that have yet to make a call */
    uint32_t requests_since_sleep;
    bool has_acted; /* since it last slept */
};

#define FAILURES_KEPT 16

/* A thread's connects that failed, and its pauses before it tried again. */
struct pauses {
    struct segment *failures; /* a ring of FAILURES_KEPT; NULL before the first */
    uint64_t failure_count;
    nanos failed;     /* when the last did, if the thread has not slept or sent since; or 0 */
    nanos start, end; /* of the pause that followed; both 0 once it is decided */
    nanos retried;    /* when it last began a connect that no new request had prompted */
};

/* What one thread is doing with sockets. A round lasts from one poll to the next. */
struct socket_thread {
    nanos call_began;
    bool received;                /* the data that this call reads has been dealt with */
    bool is_routed;               /* this call has looked up a route */
    bool is_route_unused;         /* no datagram has been sent since `route` was looked up */
    nanos delivered;              /* when this send last woke a reader, if it has not slept since */
    struct request_ref answering; /* by this send */
    struct sending_socket sends_on;
    struct socket_facts route; /* the last that it looked up outside any call that was seen */
    struct lags lags;
    connection_id found_empty; /* by a read, if it has only polled since; or 0 */
    uint64_t round;
    nanos polled;              /* when it last began a poll */
    nanos last_looked;         /* when the poll before that one ended */
    nanos slept;               /* when it last began to wait */
    nanos turned_away;         /* when it last read any data, or slept in a poll or a read */
    nanos request_read;        /* when it last read any of a request */
    int64_t request_source;    /* the number of that connection */
    uint64_t descriptors_read; /* a bit for each that it has read data from, modulo 64 */
    nanos woken; /* from its last wait, if that was for a socket or in a poll; otherwise 0 */
    enum input last_input;
    bool other_input; /* this round has had some that was no request */

    struct request_ref current; /* that it last read, answered or took an answer for */
    nanos working_since;        /* for that one; 0 unless its time is known to be that one's */
    nanos released;             /* when it then polled, or had sent the answer; 0 if it has not */
    nanos free_since;           /* when it last stopped working for a request, or read an answer */
    uint64_t request_round;     /* in which it last read a request */
    uint32_t unanswered;        /* requests that it has read */
    bool serves_many;           /* it has accepted connections, or had several requests open */
    VEC(struct read_answer) answers; /* read lately, and not yet put down to a request */

    nanos undecided;     /* the start of the wait whose reason is awaited */
    nanos polls_since;   /* when it began to poll for the answer to an open call; or 0 */
    nanos woken_by_data; /* the end of its last wait, unless a timer may have ended that; or 0 */
    reason_id expects;   /* what a poll would now be waiting for */
    connection_id awaits_datagram; /* on that connection, if it has used no other since; or 0 */
    connection_id last_call;       /* the connection that it last sent a call on */
    struct pauses pauses;
    struct named_read
        early_name; /* of a read that has not been told yet, if `named_at` is recent */
    nanos named_at;
};

/* Data for a socket that no descriptor is yet known to lead to. Most is other programs'. */
struct unmatched_arrival {
    uint64_t key;
    struct arrival arrival;
    uint16_t local_port, remote_port, host_digest;
    bool was_served;
    bool establishes; /* it is the end of a handshake, which may have brought no data */
};

/* The last arrival on a CPU, which explains a wake-up that directly follows it. */
struct last_arrival {
    nanos time;
    int32_t tid;
    enum context context;
    reason_id reason;
    bool was_sent_by_task; /* that it arrived in, which was otherwise only interrupted */
};

struct service_use {
    thread_id acceptor; /* the last */
    nanos accepted;
    /* How many more connections brought their first data with the handshake than did not. */
    int64_t deferred_lead;
    bool reads_ahead; /* it has been seen to go back to reading before it answered */
    bool answers_datagrams;
    bool has_idle_stack; /* in `idle_stacks` */
    /* How many of its requests were answered later than they were read, and how many of those
     * directly after the answer to a call. */
    int64_t put_off, put_off_for_calls;
    nanos established;             /* its last connection */
    nanos first_crowded;           /* when two first waited to be accepted at once; or 0 */
    VEC(nanos) client_round_trips; /* the first few */
};

/* The calls of one process to one peer. limits.c says what these mean. */
struct peer_use {
    uint32_t open, ceiling;
    nanos changed, full_since, credit;
};

struct sockets {
    const struct thread_tracks *tracks;
    struct stack_hints *stack_hints;
    struct tasks *tasks;
    struct trace *trace;
    nanos now;
    nanos trusted_from; /* the end of the last loss of events */
    nanos detail_began; /* after the last stretch without detail; or 0 */
    bool lacks_calls, saw_bare_sends;
    bool ties_reads;    /* each read from a TCP socket comes with an EVENT_RECEIVED */
    bool sees_tcp_data; /* as it arrives */
    uint64_t requests_begun;
    int64_t connections_made;

    VEC(struct connection *) connections; /* by id; those that are closed have no descriptors */
    VEC(connection_id) unused;
    struct map identities;  /* to connections, within each `enum identity` */
    VEC(struct map) tables; /* from descriptors to connections */
    struct map table_owners;
    struct map handles;                  /* the table of the descriptors that are made of handles */
    VEC(struct socket_thread *) threads; /* by id */

    struct map networks;          /* of processes, numbered from 1 in the order they were met */
    struct map network_numbers;   /* by inode */
    struct map endpoints_by_name; /* within each network, or within 0 for all networks */
    struct map namesakes;         /* how many endpoints have each name */
    struct map listening;         /* to services, by host, network and port */
    struct map served_hosts;      /* to services, by a host's digest and a port */
    struct map unix_peers;        /* to endpoints, by `peer_key` */
    struct map local_addresses;   /* of connections of unknown role, to their remote ports */
    VEC(struct service_use) use;  /* by endpoint id */

    VEC(struct peer_use) peer_uses;
    struct map peer_uses_by_key; /* by process and endpoint */

    struct map unanswered_lengths; /* a set of endpoints and lengths */
    struct map idle_stacks;        /* a set of services and where they wait for a next request */

    VEC(struct unmatched_arrival) unmatched;
    uint32_t next_unmatched;
    struct map unmatched_index;             /* to 1 + places in `unmatched` */
    VEC(struct last_arrival) last_arrivals; /* by CPU */

    struct ledger *ledger; /* NULL until it is opened */

    bool sees_tcp_states;
    nanos acks_seen_from;         /* before it, some were left out */
    VEC(connection_id) last_acks; /* by CPU: whose the last ACK was, if it was the program's */
    VEC(struct attempt) attempts; /* the oldest first */
    VEC(struct closing) closings;
    uint32_t closings_evicted;
    struct map closing_index;     /* from ports to 1 + places in `closings` */
    struct map resent_syns;       /* a set of ports, as the listener's side will have them */
    endpoint_id last_established; /* the service of the machine's last new connection; or 0 */
};

/* Made when it is first asked for, and never moved. */
struct socket_thread *sockets_thread(struct sockets *sockets, thread_id thread);
/* The connection whose open request that is; NULL once the request has ended. */
struct connection *sockets_open_request(const struct sockets *sockets, struct request_ref ref);
/* Takes the arrival of the data that has just been read. Its time is 0 if that was not seen. */
struct arrival sockets_take_unread(const struct sockets *sockets, struct connection *connection);

/* Hands a request on to the store. */
void sockets_emit(struct sockets *sockets, struct job *job, struct segments *segments);

/* A loop may act on what it has read only in its next round, which it does not sleep before.
 * asyncio does that. */
static inline bool sockets_round_is_recent(const struct socket_thread *thread, uint64_t round)
{
    return round + 1 >= thread->round;
}

static inline bool call_polls(const struct open_call *call)
{
    return call->name && call->has_arguments &&
           (call->family == CALL_POLL || call->family == CALL_EPOLL);
}

static inline uint64_t ports_identity(uint16_t local, uint16_t remote)
{
    return (uint32_t)local << 16 | remote;
}

#endif
