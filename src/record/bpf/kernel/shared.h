/* What the BPF programs and the recorder share: the records, their rings, and the settings.
 *
 * Each CPU has a ring of records, which overwrites its oldest. A writer takes a position by adding
 * to the ring's head, fills the record, and sets its `lap` last. Nothing in the kernel waits for
 * the reader, or even knows how far it has come. */
#ifndef WW_RECORD_BPF_SHARED_H
#define WW_RECORD_BPF_SHARED_H

#include <linux/types.h>

/* No kernel gives out a higher pid. */
#define PID_LIMIT (1 << 22)
#define INTRODUCED_SLOTS (1 << 16)
#define LOOKS_AT_ONCE 32
#define NO_CALL (-1)
#define NAME_BYTES 16
#define PATH_PIECE_BYTES 36
#define PATH_PIECES 3
#define KERNEL_FRAMES 48
#define STACK_PAGE_BYTES 4096
#define STACK_PAGES 5

enum record_kind {
    RECORD_NONE,
    RECORD_SWITCH,
    RECORD_WAKING,
    RECORD_ENTER, /* a system call */
    RECORD_LEAVE,
    RECORD_EXITING, /* it only shows the call that the thread exits in */
    RECORD_FAILED,  /* a process; its first argument is the status, as wait gives it */
    RECORD_FILE,    /* that the first argument leads to, just before an uninterruptible sleep */
    RECORD_DATAGRAM_SENT,
    RECORD_DATAGRAM_READ,
    /* The rest are about a socket, and begin with its id. */
    RECORD_INTRODUCTION, /* with one of the next two, before a member's first use of it */
    RECORD_HOSTS,
    RECORD_PATH,
    RECORD_ARRIVAL,
    RECORD_ACK, /* a segment with no data */
    RECORD_TCP_READ,
    RECORD_RECEIVED, /* a call has read from a Unix socket, or has found nothing */
    RECORD_SENT,
    RECORD_ESTABLISHED, /* it waits to be accepted */
    RECORD_CONNECTING,
    RECORD_CONNECTED,
    RECORD_LISTENING,
    RECORD_CLOSING,
    RECORD_LOOK, /* the recorder asked how it stands */
};

enum record_state {
    RECORD_RUNNABLE,
    RECORD_ASLEEP,
    RECORD_UNINTERRUPTIBLE,
    RECORD_STOPPED,
    RECORD_DEAD,
    RECORD_ZOMBIE,
};

enum record_context {
    RECORD_IN_TASK,
    RECORD_IN_SOFTIRQ,
    RECORD_IN_HARDIRQ,
};

enum record_closing {
    RECORD_CLOSED,
    RECORD_CONNECT_FAILED,
    RECORD_FIN_QUEUED,
    RECORD_FIN_ANSWERED,
};

enum record_role {
    RECORD_UNNAMED, /* as both ends of a pair of Unix sockets are */
    RECORD_SERVED,
    RECORD_CALLING,
};

/* The second and third are cut to their low halves. The fourth is too, but is 0 only if it was. */
struct record_arguments {
    __u64 first;
    __u32 second, third, fourth;
} __attribute__((packed, aligned(4)));

struct record_socket {
    __u64 id;
    __s32 descriptor, other;       /* the first and third arguments of the call */
    __u16 local_port, remote_port; /* both 0 for a Unix socket */
    __u8 context;
    __u8 closing : 7;    /* an enum record_closing */
    __u8 is_subflow : 1; /* of MPTCP */
    __u16 unread;        /* bytes, up to the most that this holds */
    union {
        struct {
            union {
                __u64 arrived; /* of a TCP read, look or closing: when the last data did */
                __s32 length;  /* of any other read or send; or minus an error number */
            };
            __u64 sent;          /* when the last data left */
            __u32 read, written; /* TCP's numbers for the next bytes that the program moves */
        };
        /* RECORD_ARRIVAL and RECORD_ACK, and `host` of RECORD_ESTABLISHED */
        struct {
            __u32 host; /* the last word of the local address */
            __u16 length, congestion_window : 15, is_loopback : 1;
            __u32 sent, acknowledged, window, round_trip_us;
        } segment;
    };
};

struct record {
    __u64 time;
    __s32 tid;
    __s16 call; /* the system call that the thread is in, if it is a member; or NO_CALL */
    __u8 kind;
    __u8 lap;
    union {
        struct {
            struct record_arguments arguments;
            __s32 pid, next;
            __s8 priority, next_priority; /* less 100 */
            __u8 state;
            __u8 is_member;
            char name[NAME_BYTES];
        } leaving;
        struct {
            struct record_arguments arguments;
            __s32 tid;
            __u32 preempt_count; /* from which `context` follows */
            __u8 context;
            __u8 has_signal;
        } waking;
        struct record_arguments arguments;
        __s64 result;
        struct {
            __u64 inode;
            __u32 generation, device;
            __s32 descriptor;
        } file;
        struct record_socket socket;
        struct {
            __u64 address;
            __u32 remote[4]; /* with `remote_port`, only if the socket is connected */
            __s32 length;
            __u16 local_port, remote_port;
        } datagram;
        struct {
            __u64 id, address, inode;
            __s32 pid;
            __u32 network; /* the inode of its namespace */
            __u8 role;
            __u8 is_unix;
        } introduction;
        struct {
            __u64 id;
            __u32 local[4], remote[4]; /* in the form of IPv6 */
        } hosts;
        /* The pieces of a path come in order. */
        struct {
            __u64 id;
            char text[PATH_PIECE_BYTES];
            __u8 piece, length;
        } path;
    };
};

_Static_assert(sizeof(struct record) == 64, "a record fills one line of the cache");

static inline __u8 lap_of(__u64 position, __u32 ring_bits)
{
    return (__u8)((position >> ring_bits) + 1);
}

/* Only its own CPU writes to it. */
struct cpu_state {
    __u64 head;
    __u64 foreign_calls; /* of processes that are not recorded, while calls are traced */
    __u64 stacks_paid_until;
    __u64 preempt_count_address;
} __attribute__((aligned(64)));

/* The recorder writes to this too. */
struct tables {
    __u64 members[PID_LIMIT / 64]; /* a bit for each pid, which `is_whole_machine` inverts */
    __u32 introduced[INTRODUCED_SLOTS];
    struct socket_to_look_at {
        __u64 id, address;
    } looks[LOOKS_AT_ONCE];
    __u32 hardirq_mask; /* of preempt_count */
    __u32 is_saving;    /* answers to other programs need not be seen to arrive */
};

/* These are fixed before the programs are loaded, so the verifier folds them in. */
struct settings {
    __s64 preempt_count_from_queue; /* on x86, its distance from the CPU's run queue */
    __u32 ring_bits;
    __u32 tick_ns;
    __u32 is_whole_machine;
};

struct sleeper_stack {
    __u64 slept_at;
    __s32 tid, pid;
    __u64 pc, sp, fp, link;
    __u32 kernel_bytes, user_bytes;
    __u64 kernel[KERNEL_FRAMES];
    __u8 user[STACK_PAGES * STACK_PAGE_BYTES];
};

#endif
