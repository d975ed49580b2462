/* What a place in a Go program's code means. Each is worked out once, from the file's table. */
#ifndef WW_RECORD_GO_SITES_H
#define WW_RECORD_GO_SITES_H

#include "record/go/go_reader.h"

/* A site has the roles of its function, and of all that are inlined there. */
enum go_role {
    GO_ROLE_RUNTIME = 1 << 0,   /* only the runtime's own code is there */
    GO_ROLE_OUTERMOST = 1 << 1, /* every goroutine's stack ends with it */
    GO_ROLE_INJECTED = 1 << 2,  /* a signal made the call */
    GO_ROLE_PARK = 1 << 3,
    GO_ROLE_IDLE = 1 << 4, /* it only stands by, as for a signal or for a client to hang up */
    GO_ROLE_COLLECTOR = 1 << 5,
    GO_ROLE_SLEEP = 1 << 6,
    GO_ROLE_SEMAPHORE = 1 << 7, /* the runtime's, of which the next five are made */
    GO_ROLE_MUTEX = 1 << 8,
    GO_ROLE_READ_LOCK = 1 << 9,
    GO_ROLE_WRITE_LOCK = 1 << 10,
    GO_ROLE_GROUP = 1 << 11,
    GO_ROLE_FILE_LOCK = 1 << 12,
    GO_ROLE_CONDITION = 1 << 13,
    GO_ROLE_SEND = 1 << 14,
    GO_ROLE_RECEIVE = 1 << 15,
    GO_ROLE_SELECT = 1 << 16,
    GO_ROLE_POLL = 1 << 17,
    GO_ROLE_READ = 1 << 18, /* of a socket */
    /* These say what a wait for channels stands for. */
    GO_ROLE_POOL = 1 << 19,
    GO_ROLE_WEIGHTED = 1 << 20,
    GO_ROLE_NEEDS_CONNECTION = 1 << 21,
    GO_ROLE_CALL = 1 << 22, /* another goroutine reads the socket for it */
    /* These say what the goroutine does for a server. */
    GO_ROLE_CONNECTION = 1 << 23, /* it serves one request after another from a connection */
    GO_ROLE_TRANSPORT = 1 << 24,  /* it reads a connection, but others handle the requests */
    GO_ROLE_HANDLER = 1 << 25,
    GO_ROLE_STREAM = 1 << 26,
    GO_ROLE_STREAMING = 1 << 27,     /* a stream of many messages, which may stand for ever */
    GO_ROLE_STREAM_WORKER = 1 << 28, /* it handles one stream after another */
    GO_ROLE_RELEASE = 1 << 29,       /* the innermost function there wakes a waiter */
    GO_ROLE_USES_POOL = 1 << 30,     /* it has a connection of its receiver's */
};

struct go_site {
    go_type receiver;    /* the struct that its function is a method of; or 0 */
    int32_t frame_bytes; /* below 0 if its caller cannot be found */
    uint32_t roles;
    uint32_t first_lock; /* of those that it holds, in the build's */
    uint8_t lock_count;
    bool is_go;
    bool is_method_handler; /* of gRPC, as protoc writes them */
    bool is_plumbing;       /* of Go itself, or of gRPC or HTTP/2 */
};

/* `pc` is the process's. With `is_return`, it follows the call that is meant. */
struct go_site go_site_at(const struct go_reader *reader, uint64_t pc, bool is_return);

#endif
