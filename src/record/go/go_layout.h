/* Where the fields of Go's runtime lie in one build, found by their names. */
#ifndef WW_RECORD_GO_LAYOUT_H
#define WW_RECORD_GO_LAYOUT_H

#include "record/go/go_types.h"

/* No field that is needed may lie further into its struct than this. */
#define GO_STRUCT_BYTES_MAX 1024

/* The runtime calls a goroutine's record g, a thread's m, and a waiter's place in a queue sudog. */
enum go_offset {
    GO_G_STACK_HIGH,
    GO_G_THREAD,
    GO_G_SP,
    GO_G_PC,
    GO_G_SELF,
    GO_G_LINK,
    GO_G_CALL_SP,
    GO_G_CALL_PC,
    GO_G_WAKE_UP,
    GO_G_STATUS,
    GO_G_ID,
    GO_G_TURN,
    GO_G_PARENT,
    GO_G_CREATED_AT,
    GO_G_START,
    GO_G_WAITER,
    GO_M_TID,
    GO_WAITER_G,
    GO_WAITER_WORD,
    GO_WAITER_NEXT_CASE,
    GO_WAITER_CHANNEL,
    GO_CHANNEL_COUNT,
    GO_CHANNEL_CAPACITY,
    GO_CHANNEL_TYPE,
    GO_CHANNEL_RECEIVERS,
    GO_CHANNEL_SENDERS,
    GO_POLLER_READER,
    GO_POLLER_WRITER,
    GO_FILE_DESCRIPTOR,
    GO_FILE_POLLER,
    GO_SOCKET_FILE,
    GO_SOCKET_LOCAL,
    GO_SOCKET_REMOTE,
    GO_TRANSPORT_QUEUES,
    GO_OFFSET_COUNT,
};

#define GO_OFFSET_ABSENT UINT16_MAX

struct go_layout {
    uint16_t offsets[GO_OFFSET_COUNT];
    uint16_t header_bytes; /* as much of a g as holds all of its fields above */
    go_type file, socket;  /* poll.FD and net.netFD; 0 in a program that has none */
};

/* False if a field that every program must have is missing, or has another size than expected. */
bool go_layout_find(const struct go_types *types, struct go_layout *layout);

static inline bool go_layout_has(const struct go_layout *layout, enum go_offset field)
{
    return layout->offsets[field] != GO_OFFSET_ABSENT;
}

#endif
