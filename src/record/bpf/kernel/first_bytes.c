/* The only programs that look at what is sent. They are loaded for --names alone.
 *
 * When a member has read from a socket that it serves, they copy the start of its buffer to a ring,
 * from which the recorder makes a name. Of an answer they take only the number that MySQL gives a
 * prepared statement. A read through io_uring or splice has no buffer that they could find. */
#include "record/bpf/kernel/first_bytes_shared.h"
#include "record/bpf/kernel/forks.h"

#include <bpf/bpf_endian.h>

/* As the kernel defines them. */
#define AF_UNIX 1
#define SOCK_STREAM 1
#define IPPROTO_TCP 6
#define IPPROTO_MPTCP 262
#define MSG_OOB 0x1
#define MSG_PEEK 0x2
#define MSG_TRUNC 0x20
#define MSG_ERRQUEUE 0x2000
#define MESSAGE_PIECES_OFFSET 16 /* of msg_iov in struct msghdr */

#ifdef __TARGET_ARCH_aarch64
enum call_number {
    READ = 63,
    READV = 65,
    RECVFROM = 207,
    RECVMSG = 212,
    WRITE = 64,
    SENDTO = 206
};
#else
enum call_number {
    READ = 0,
    READV = 19,
    RECVFROM = 45,
    RECVMSG = 47,
    WRITE = 1,
    SENDTO = 44
};
#endif

/* It holds an HTTP request's line, and spares most of the headers. */
#define FEW_BYTES 256
#define MYSQL_QUERY 0x03
#define MYSQL_PREPARE 0x16
#define MYSQL_REFUSED 0xff
#define MYSQL_PREPARED_BYTES_MIN 12
#define TLS_MAJOR_VERSION 3

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct file___of_socket {
    void *private_data;
};

struct socket___with_sock {
    struct sock *sk;
};
#pragma clang attribute pop

struct draft {
    struct first_bytes head;
    __u8 bytes[FIRST_BYTES_MAX];
};

/* The kernel never runs one program twice at once on a CPU, and only one of ours fills this. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct draft);
} ww_drafts SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 8 << 20);
} ww_first_bytes SEC(".maps");

static __u32 losses;

/* The verifier knows the type of a socket that a hook is given, and not of one that we look up. */
struct use {
    const struct sock *socket;
    bool is_typed;
    struct task_struct *task;
    struct pt_regs *registers;
    __s16 call;
    __u32 length;
};

/* The pointer is taken out first, or libbpf would look for `struct use` in the kernel too. */
#define THROUGH(is_typed, pointer, member)                                                         \
    ({                                                                                             \
        __typeof__(pointer) taken = (pointer);                                                     \
        MEMBER(is_typed, taken, member);                                                           \
    })
#define OF_SOCKET(use, member) THROUGH((use)->is_typed, (use)->socket, member)
#define OF_CALLER(use, member) THROUGH(has_typed_tasks(), (use)->task, member)
#define OF_REGISTERS(use, member) THROUGH(has_typed_tasks(), (use)->registers, member)

struct piece {
    const void *start;
    __u64 length;
};

/* To the verifier the result is a mere number, whatever the pointer was. */
INLINE const void *untyped(const void *pointer)
{
    const void *address = NULL;
    bpf_probe_read_kernel(&address, sizeof address, (const void *)&pointer);
    return address;
}

/* An accepted socket has its listener's address, or its limit for a queue. */
INLINE bool is_served(const struct use *use)
{
    if (OF_SOCKET(use, sk_type) != SOCK_STREAM)
        return false;
    if (OF_SOCKET(use, __sk_common.skc_family) == AF_UNIX) {
        const struct unix_sock *own = untyped(use->socket);
        return BPF_CORE_READ(own, addr) != NULL;
    }
    if (OF_SOCKET(use, sk_protocol) == IPPROTO_TCP)
        return OF_SOCKET(use, sk_max_ack_backlog) != 0;
    const struct mptcp_sock *own = untyped(use->socket);
    return OF_SOCKET(use, sk_protocol) == IPPROTO_MPTCP && bpf_core_field_exists(own->first) &&
           BPF_CORE_READ(own, first, sk_max_ack_backlog) != 0;
}

/* With these flags a read leaves the data for the next one, or puts something else in the buffer.
 */
INLINE bool takes_stream(const struct use *use)
{
    const __u32 unusual = MSG_OOB | MSG_PEEK | MSG_TRUNC | MSG_ERRQUEUE;
    if (use->call == RECVFROM)
        return !(OF_REGISTERS(use, FOURTH_REGISTER) & unusual);
    if (use->call == RECVMSG)
        return !(OF_REGISTERS(use, THIRD_REGISTER) & unusual);
    return use->call == READ || use->call == READV;
}

/* Only the first piece of a read that scatters its data is looked at. */
INLINE struct piece buffer_of(const struct use *use)
{
    const void *argument = (const void *)OF_REGISTERS(use, SECOND_REGISTER);
    struct piece piece = {argument, use->length};
    if (use->call == RECVMSG)
        bpf_probe_read_user(&argument, sizeof argument,
                            (const char *)argument + MESSAGE_PIECES_OFFSET);
    if (use->call == RECVMSG || use->call == READV)
        bpf_probe_read_user(&piece, sizeof piece, argument);
    return piece;
}

INLINE void describe(struct first_bytes *head, const struct use *use)
{
    const bool is_unix = OF_SOCKET(use, __sk_common.skc_family) == AF_UNIX;
    const struct sock *socket = use->socket;
    head->time = bpf_ktime_get_ns();
    head->inode = use->is_typed ? socket->sk_socket->file->f_inode->i_ino
                                : BPF_CORE_READ(socket, sk_socket, file, f_inode, i_ino);
    head->tid = OF_CALLER(use, pid);
    head->descriptor = (__s32)OF_REGISTERS(use, FIRST_REGISTER);
    head->local_port = is_unix ? 0 : OF_SOCKET(use, __sk_common.skc_num);
    head->remote_port = is_unix ? 0 : bpf_ntohs(OF_SOCKET(use, __sk_common.skc_dport));
    head->losses = ONCE(losses);
}

INLINE void send_record(void *record, __u64 size)
{
    if (bpf_ringbuf_output(&ww_first_bytes, record, size, BPF_RB_NO_WAKEUP) != 0)
        losses = ONCE(losses) + 1;
}

/* A statement or a batch of commands needs more. They begin with redis's mark, with a length that
 * has a zero in it, or with one of MySQL's commands if its header was read apart. */
INLINE bool may_need_many_bytes(const __u8 *bytes)
{
    const bool is_mysql_body =
        bytes[0] == MYSQL_QUERY || (bytes[0] == MYSQL_PREPARE && bytes[1] != TLS_MAJOR_VERSION);
    return bytes[0] == '*' || !bytes[1] || !bytes[3] || is_mysql_body;
}

INLINE void note_read(const struct use *use)
{
    const __u32 only = 0;
    struct draft *draft = bpf_map_lookup_elem(&ww_drafts, &only);
    if (!draft || !takes_stream(use) || !is_served(use))
        return;
    const struct piece buffer = buffer_of(use);
    __u64 seen = buffer.length < use->length ? buffer.length : use->length;
    if (seen > FEW_BYTES) {
        bpf_probe_read_user(draft->bytes, sizeof(__u32), buffer.start);
        seen = may_need_many_bytes(draft->bytes) ? seen : FEW_BYTES;
    }
    __asm__ volatile("" : "+r"(seen)); /* so that the verifier sees the test of this value */
    if (seen > FIRST_BYTES_MAX)
        seen = FIRST_BYTES_MAX;
    describe(&draft->head, use);
    draft->head.length = use->length;
    if (bpf_probe_read_user(draft->bytes, seen, buffer.start) != 0)
        seen = 0;
    __asm__ volatile("" : "+r"(seen));
    if (seen <= FIRST_BYTES_MAX)
        send_record(draft, sizeof draft->head + seen);
}

/* The answer to a command is a packet with the sequence number 1. */
INLINE void note_answer(const struct use *use)
{
    struct __attribute__((packed)) {
        __u8 length[3], sequence, status;
        __u32 number;
    } packet = {0};
    if ((use->call != WRITE && use->call != SENDTO) || use->length < sizeof packet ||
        !is_served(use))
        return;
    bpf_probe_read_user(&packet, sizeof packet, buffer_of(use).start);
    const __u8 extra_bytes = packet.length[0] - MYSQL_PREPARED_BYTES_MIN;
    const bool is_prepared = !packet.status && extra_bytes <= 1 && !packet.length[1];
    if (packet.sequence != 1 || packet.length[2] ||
        (!is_prepared && packet.status != MYSQL_REFUSED))
        return;
    struct first_bytes head;
    __builtin_memset(&head, 0, sizeof head);
    describe(&head, use);
    head.number = is_prepared ? packet.number : 0;
    head.is_answer = true;
    send_record(&head, sizeof head);
}

/* False unless a member has moved some data. */
INLINE bool begin_use(struct use *use, __s64 result)
{
    use->task = current_task();
    if (result <= 0 || !is_member(OF_CALLER(use, tgid)))
        return false;
    use->registers = registers_of(use->task);
    use->call = call_of(use->task, use->registers);
    use->length = result;
    return true;
}

/* Linux 6.3 has this hook and the next. */
SEC("tp_btf/sock_recv_length")
int ww_name_read(const __u64 *arguments)
{
    struct use use = {(void *)arguments[0], .is_typed = true};
    if (begin_use(&use, (__s32)arguments[1]))
        note_read(&use);
    return 0;
}

SEC("tp_btf/sock_send_length")
int ww_name_answer(const __u64 *arguments)
{
    struct use use = {(void *)arguments[0], .is_typed = true};
    if (begin_use(&use, (__s32)arguments[1]))
        note_answer(&use);
    return 0;
}

/* NULL unless the call's descriptor leads to a socket, which then points back to its file. */
INLINE const struct sock *socket_of_call(const struct use *use)
{
    const __u32 descriptor = OF_REGISTERS(use, FIRST_REGISTER);
    const struct task_struct *task = use->task;
    const struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    const struct file___of_socket *file = NULL;
    if (descriptor < BPF_CORE_READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + descriptor);
    const struct socket *socket = BPF_CORE_READ(file, private_data);
    if (!file || BPF_CORE_READ(socket, file) != (const void *)file)
        return NULL;
    return BPF_CORE_READ((const struct socket___with_sock *)socket, sk);
}

/* It stands in for those two on older kernels, at a higher cost. */
SEC("tp_btf/sys_exit")
int ww_name_call(const __u64 *arguments)
{
    struct use use = {.is_typed = false};
    if (!begin_use(&use, (__s64)arguments[1]))
        return 0;
    const bool is_send = use.call == WRITE || use.call == SENDTO;
    use.socket = is_send || takes_stream(&use) ? socket_of_call(&use) : NULL;
    if (use.socket && is_send)
        note_answer(&use);
    else if (use.socket)
        note_read(&use);
    return 0;
}

/* The kernel lets only programs under a licence that is compatible with its own read its memory. */
const char LICENCE[] SEC("license") = "Dual MIT/GPL";
