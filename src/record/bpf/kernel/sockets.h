/* The programs on sockets. Their records hold addresses, lengths and times, and never what was
 * sent.
 *
 * Requests over TCP need only the program on reads, because a socket remembers when its last data
 * arrived and when its last data left. Those members are no interface of the kernel's, so
 * self_check.c tries them before each recording. */
#ifndef WW_RECORD_BPF_SOCKETS_H
#define WW_RECORD_BPF_SOCKETS_H

#include "record/bpf/kernel/common.h"

#include <bpf/bpf_endian.h>

/* As the kernel defines them. */
#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define SOCK_STREAM 1
#define SOCK_DGRAM 2
#define IPPROTO_TCP 6
#define IPPROTO_UDP 17
#define IPPROTO_MPTCP 262
#define TCP_OFFSET_BYTE 12

/* The kernel's clock of ticks may lag by this many. */
#define TICKS_OF_DOUBT 2

/* Programs of this kind may give a socket its cookie from Linux 5.12 on, which also brought this
 * helper. Before that, its address must do, though the next socket may get the same. */
INLINE bool has_cookies(void)
{
    return bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_check_mtu);
}

/* To the verifier the result is a mere number, whatever the pointer was. */
INLINE __u64 address_of(const void *pointer)
{
    __u64 address = 0;
    bpf_probe_read_kernel(&address, sizeof address, (const void *)&pointer);
    return address;
}

INLINE __u64 id_by_address(__u64 address, __u16 remote_port)
{
    return (address >> 8 << 16 | remote_port) ^ (address >> 8 & 0xffff);
}

INLINE __u64 id_of(struct sock *socket)
{
    if (!has_cookies())
        return id_by_address(address_of(socket), socket->__sk_common.skc_dport);
    const __u64 cookie = socket->__sk_common.skc_cookie.counter;
    return cookie ? cookie : bpf_get_socket_cookie(socket);
}

/* It holds the low half of the id while the recorder knows the socket. */
INLINE __u32 *introduction_of(__u64 id)
{
    struct tables *tables = shared_tables();
    return tables ? &tables->introduced[id % INTRODUCED_SLOTS] : NULL;
}

INLINE bool is_introduced(__u64 id)
{
    const __u32 *introduced = introduction_of(id);
    return introduced && *introduced == (__u32)id;
}

INLINE bool needs_introduction(__u64 id)
{
    __u32 *introduced = introduction_of(id);
    if (!introduced || *introduced == (__u32)id)
        return false;
    *introduced = id;
    return true;
}

/* `address` is where the socket with that id lies. */
INLINE void introduce(struct sock *socket, __u64 address, __u64 id, enum record_role role)
{
    const struct claim claim = claim_record(RECORD_INTRODUCTION, 0);
    struct record *record = claim.record;
    if (!record)
        return;
    record->introduction.id = id;
    record->introduction.address = address;
    record->introduction.inode = BPF_CORE_READ(socket, sk_socket, file, f_inode, i_ino);
    record->introduction.pid = (__s32)(bpf_get_current_pid_tgid() >> 32);
    record->introduction.network = BPF_CORE_READ(socket, __sk_common.skc_net.net, ns.inum);
    record->introduction.role = role;
    record->introduction.is_unix = socket->__sk_common.skc_family == AF_UNIX;
    publish(claim);
}

INLINE bool is_ipv6(struct sock *socket)
{
    return bpf_core_field_exists(socket->__sk_common.skc_v6_daddr) &&
           socket->__sk_common.skc_family == AF_INET6;
}

INLINE void map_to_ipv6(__u32 *words, __u32 host)
{
    words[0] = words[1] = 0;
    words[2] = bpf_htonl(0xffff);
    words[3] = host;
}

/* An accepted socket is a copy of its listener, and so has a limit for a queue that it lacks. */
INLINE void introduce_stream(struct sock *socket, __u64 address, __u64 id, __u32 backlog)
{
    introduce(socket, address, id, backlog ? RECORD_SERVED : RECORD_CALLING);
    const struct claim claim = claim_record(RECORD_HOSTS, 0);
    struct record *record = claim.record;
    if (!record)
        return;
    record->hosts.id = id;
    if (is_ipv6(socket)) {
        BPF_CORE_READ_INTO(&record->hosts.local, socket, __sk_common.skc_v6_rcv_saddr);
        BPF_CORE_READ_INTO(&record->hosts.remote, socket, __sk_common.skc_v6_daddr);
    } else {
        map_to_ipv6(record->hosts.local, socket->__sk_common.skc_rcv_saddr);
        map_to_ipv6(record->hosts.remote, socket->__sk_common.skc_daddr);
    }
    publish(claim);
}

INLINE void introduce_tcp(struct sock *socket, __u64 id)
{
    introduce_stream(socket, address_of(socket), id, socket->sk_max_ack_backlog);
}

/* An accepted socket shares the address of its listener. A caller seldom has one of its own. */
INLINE void introduce_unix(struct sock *socket, __u64 id)
{
    const struct unix_sock *own = (void *)address_of(socket);
    const struct unix_sock *peer = (void *)BPF_CORE_READ(own, peer);
    const struct unix_address *served = BPF_CORE_READ(own, addr);
    const struct unix_address *address = served ? served : BPF_CORE_READ(peer, addr);
    const int length = address ? BPF_CORE_READ(address, len) - (int)sizeof(__u16) : 0;
    introduce(socket, address_of(socket), id,
              served    ? RECORD_SERVED
              : address ? RECORD_CALLING
                        : RECORD_UNNAMED);
#pragma unroll
    for (int piece = 0; piece < PATH_PIECES; piece++) {
        const int at = piece * PATH_PIECE_BYTES;
        if (at >= length)
            break;
        const struct claim claim = claim_record(RECORD_PATH, 0);
        struct record *record = claim.record;
        if (!record)
            break;
        record->path.id = id;
        record->path.piece = piece;
        __u64 bytes = (__u32)(length - at);
        __asm__ volatile("" : "+r"(bytes)); /* so that the verifier sees the test of this value */
        if (bytes > PATH_PIECE_BYTES)
            bytes = PATH_PIECE_BYTES;
        record->path.length = bytes;
        bpf_probe_read_kernel(record->path.text, bytes, address->name[0].sun_path + at);
        publish(claim);
    }
}

/* `task` is the current one. */
INLINE struct claim claim_socket_record(enum record_kind kind, __u64 id, struct task_struct *task,
                                        bool is_by_member)
{
    const struct claim claim = claim_record(kind, OF_TASK(task, pid));
    struct record *record = claim.record;
    if (!record)
        return claim;
    record->socket.id = id;
    record->socket.local_port = record->socket.remote_port = 0;
    record->socket.is_subflow = false;
    if (is_by_member) {
        struct pt_regs *registers = registers_of(task);
        record->call = call_of(task, registers);
        record->socket.descriptor = (__s32)OF_TASK(registers, FIRST_REGISTER);
        record->socket.other = (__s32)OF_TASK(registers, THIRD_REGISTER);
    }
    return claim;
}

INLINE void note_ports(struct record *record, const struct sock *socket, const struct tcp_sock *tcp,
                       bool is_typed)
{
    record->socket.local_port = bpf_ntohs(MEMBER(is_typed, tcp, inet_conn.icsk_inet.inet_sport));
    record->socket.remote_port = bpf_ntohs(MEMBER(is_typed, socket, __sk_common.skc_dport));
}

/* The socket's clock was last read when the data came, unless something has happened since. The
 * timer of a delayed ACK does happen, and to exactly the requests that wait long. The tick in which
 * the data came shows that. The ACK that came with the data may then still have the exact time. */
INLINE __u64 arrival_of(const struct tcp_sock *tcp, bool is_typed, __u64 now)
{
    const __u64 clock = MEMBER(is_typed, tcp, tcp_clock_cache);
    /* This is the usual case, and spares a line of the cache: nothing was sent at that moment. */
    if (MEMBER(is_typed, tcp, tcp_wstamp_ns) < clock)
        return clock;
    const __u32 ticks = (__u32)bpf_jiffies64() - MEMBER(is_typed, tcp, inet_conn.icsk_ack.lrcvtime);
    if ((__s32)ticks <= TICKS_OF_DOUBT)
        return clock;
    const __u64 tick = settings.tick_ns;
    const __u64 about = now - ticks * tick;
    if (clock <= about + TICKS_OF_DOUBT * tick)
        return clock;
    const __u64 acknowledged = MEMBER(is_typed, tcp, delivered_mstamp) * 1000;
    return acknowledged + tick >= about && acknowledged <= about + tick ? acknowledged : about;
}

/* Once all data is acknowledged, the last segment that left may have been a bare ACK. */
INLINE __u64 departure_of(const struct tcp_sock *tcp, bool is_typed)
{
    return MEMBER(is_typed, tcp, packets_out) ? MEMBER(is_typed, tcp, tcp_wstamp_ns)
                                              : MEMBER(is_typed, tcp, first_tx_mstamp) * 1000;
}

INLINE void note_progress(struct record *record, const struct tcp_sock *tcp, bool is_typed)
{
    const __u32 read = MEMBER(is_typed, tcp, copied_seq);
    const __u32 unread = MEMBER(is_typed, tcp, rcv_nxt) - read;
    record->socket.read = read;
    record->socket.written = MEMBER(is_typed, tcp, write_seq);
    record->socket.unread = unread < __UINT16_MAX__ ? unread : __UINT16_MAX__;
    record->socket.arrived = arrival_of(tcp, is_typed, record->time);
    record->socket.sent = departure_of(tcp, is_typed);
}

INLINE __u32 last_word_of_host(struct sock *socket)
{
    return is_ipv6(socket) ? socket->__sk_common.skc_v6_rcv_saddr.in6_u.u6_addr32[3]
                           : socket->__sk_common.skc_rcv_saddr;
}

INLINE bool is_subflow(const struct tcp_sock *tcp)
{
    return bpf_core_field_exists(tcp->is_mptcp) && tcp->is_mptcp;
}

SEC("tp_btf/tcp_rcv_space_adjust")
int ww_tcp_read(const __u64 *arguments)
{
    struct sock *socket = (void *)arguments[0];
    struct task_struct *task = current_task();
    if (!is_member(OF_TASK(task, tgid)))
        return 0;
    const struct tcp_sock *tcp = bpf_skc_to_tcp_sock(socket);
    if (!tcp)
        return 0;
    const __u64 id = id_of(socket);
    if (needs_introduction(id))
        introduce_tcp(socket, id);
    const struct claim claim = claim_socket_record(RECORD_TCP_READ, id, task, true);
    if (!claim.record)
        return 0;
    note_ports(claim.record, socket, tcp, true);
    note_progress(claim.record, tcp, true);
    publish(claim);
    return 0;
}

INLINE void note_segment(struct record *record, struct sock *socket, const struct tcp_sock *tcp,
                         __u32 length)
{
    const __u32 remote = is_ipv6(socket) ? socket->__sk_common.skc_v6_daddr.in6_u.u6_addr32[3]
                                         : socket->__sk_common.skc_daddr;
    const __u32 host = last_word_of_host(socket);
    const __u32 congestion_window = tcp->snd_cwnd;
    record->socket.segment.host = host;
    record->socket.segment.length = length < __UINT16_MAX__ ? length : __UINT16_MAX__;
    record->socket.segment.congestion_window =
        congestion_window < __INT16_MAX__ ? congestion_window : __INT16_MAX__;
    record->socket.segment.is_loopback = host == remote;
    record->socket.segment.sent = tcp->snd_nxt;
    record->socket.segment.acknowledged = tcp->snd_una;
    record->socket.segment.window = tcp->snd_wnd;
    record->socket.segment.round_trip_us = tcp->srtt_us / 8;
}

/* Data arrives in whatever task sent it or was interrupted, and before its socket has an owner. So
 * all of it is recorded. */
SEC("tp_btf/tcp_probe")
int ww_tcp_arrival(const __u64 *arguments)
{
    struct sock *socket = (void *)arguments[0];
    const struct sk_buff *segment = (void *)arguments[1];
    __u8 offset = 0;
    bpf_probe_read_kernel(&offset, sizeof offset, BPF_CORE_READ(segment, data) + TCP_OFFSET_BYTE);
    const __u32 length = segment->len - (offset >> 4) * 4;
    const __u64 id = id_of(socket);
    const struct tcp_sock *tcp = length || is_introduced(id) ? bpf_skc_to_tcp_sock(socket) : NULL;
    if (!tcp)
        return 0;
    struct task_struct *task = current_task();
    const struct claim claim = claim_socket_record(length ? RECORD_ARRIVAL : RECORD_ACK, id, task,
                                                   is_member(OF_TASK(task, tgid)));
    if (!claim.record)
        return 0;
    note_ports(claim.record, socket, tcp, true);
    note_segment(claim.record, socket, tcp, length);
    claim.record->socket.is_subflow = is_subflow(tcp);
    claim.record->socket.context = context_of(preempt_count(task));
    publish(claim);
    return 0;
}

INLINE enum record_kind kind_of_change(__u32 old_state, __u32 new_state)
{
    switch (new_state) {
    case BPF_TCP_ESTABLISHED:
        return old_state == BPF_TCP_SYN_RECV ? RECORD_ESTABLISHED : RECORD_CONNECTED;
    case BPF_TCP_SYN_SENT:
        return RECORD_CONNECTING;
    case BPF_TCP_LISTEN:
        return RECORD_LISTENING;
    case BPF_TCP_FIN_WAIT1:
    case BPF_TCP_LAST_ACK:
    case BPF_TCP_CLOSE:
        return RECORD_CLOSING;
    default:
        return old_state == BPF_TCP_FIN_WAIT1 ? RECORD_CLOSING : RECORD_NONE;
    }
}

INLINE enum record_closing closing_of(__u32 old_state, __u32 new_state)
{
    if (old_state == BPF_TCP_SYN_SENT)
        return RECORD_CONNECT_FAILED;
    if (new_state == BPF_TCP_FIN_WAIT1)
        return RECORD_FIN_QUEUED;
    return old_state == BPF_TCP_FIN_WAIT1 ? RECORD_FIN_ANSWERED : RECORD_CLOSED;
}

SEC("tp_btf/inet_sock_set_state")
int ww_tcp_state(const __u64 *arguments)
{
    struct sock *socket = (void *)arguments[0];
    const __u32 old_state = arguments[1];
    const __u32 new_state = arguments[2];
    const enum record_kind kind = kind_of_change(old_state, new_state);
    const struct tcp_sock *tcp = kind != RECORD_NONE ? bpf_skc_to_tcp_sock(socket) : NULL;
    if (!tcp)
        return 0;
    struct task_struct *task = current_task();
    const bool is_by_member = is_member(OF_TASK(task, tgid));
    const bool opens = kind == RECORD_CONNECTING || kind == RECORD_LISTENING;
    const __u64 id = id_of(socket);
    const bool is_known = is_introduced(id);
    if (!is_by_member && (opens || (!is_known && kind != RECORD_ESTABLISHED)))
        return 0;
    __u32 *introduced = introduction_of(id);
    if (introduced && (opens || (is_known && new_state == BPF_TCP_CLOSE)))
        *introduced = opens ? id : 0;
    if (opens)
        introduce_tcp(socket, id);
    const struct claim claim = claim_socket_record(kind, id, task, is_by_member);
    struct record *record = claim.record;
    if (!record)
        return 0;
    note_ports(record, socket, tcp, true);
    note_progress(record, tcp, true);
    record->socket.context = context_of(preempt_count(task));
    record->socket.closing = closing_of(old_state, new_state);
    record->socket.is_subflow = is_subflow(tcp);
    if (kind == RECORD_ESTABLISHED)
        record->socket.segment.host = last_word_of_host(socket);
    publish(claim);
    return 0;
}

INLINE bool is_unix_stream(const struct sock *socket)
{
    return socket->__sk_common.skc_family == AF_UNIX && socket->sk_type != SOCK_DGRAM;
}

INLINE bool is_udp(const struct sock *socket)
{
    return socket->sk_protocol == IPPROTO_UDP && socket->sk_type == SOCK_DGRAM;
}

INLINE void note_datagram(enum record_kind kind, struct sock *socket, struct task_struct *task,
                          __s32 length)
{
    if (length <= 0)
        return;
    const struct claim claim = claim_record(kind, OF_TASK(task, pid));
    struct record *record = claim.record;
    if (!record)
        return;
    record->datagram.address = address_of(socket);
    record->datagram.length = length;
    record->datagram.local_port = socket->__sk_common.skc_num;
    record->datagram.remote_port = bpf_ntohs(socket->__sk_common.skc_dport);
    if (is_ipv6(socket))
        BPF_CORE_READ_INTO(&record->datagram.remote, socket, __sk_common.skc_v6_daddr);
    else
        map_to_ipv6(record->datagram.remote, socket->__sk_common.skc_daddr);
    publish(claim);
}

/* What a program does with an MPTCP socket is told of its first subflow, where the data arrives.
 * That has a cookie once its handshake or an arrival has been seen. */
INLINE void note_mptcp(enum record_kind kind, struct sock *socket, struct task_struct *task,
                       __s32 length)
{
    const struct mptcp_sock *own = (void *)address_of(socket);
    if (!bpf_core_field_exists(own->first) || (kind == RECORD_TCP_READ && length <= 0))
        return;
    const struct sock *subflow = BPF_CORE_READ(own, first);
    const struct tcp_sock *tcp = (const void *)subflow;
    const __u64 id = BPF_CORE_READ(subflow, __sk_common.skc_cookie.counter);
    if (!id)
        return;
    if (needs_introduction(id))
        introduce_stream(socket, (__u64)subflow, id, BPF_CORE_READ(subflow, sk_max_ack_backlog));
    const struct claim claim = claim_socket_record(kind, id, task, true);
    if (!claim.record)
        return;
    note_ports(claim.record, subflow, tcp, false);
    note_progress(claim.record, tcp, false);
    claim.record->socket.is_subflow = true;
    if (kind == RECORD_SENT)
        claim.record->socket.length = length;
    publish(claim);
}

/* Linux 6.3 has this hook and the next two. */
SEC("tp_btf/sock_send_length")
int ww_sent(const __u64 *arguments)
{
    struct sock *socket = (void *)arguments[0];
    struct task_struct *task = current_task();
    if (!is_member(OF_TASK(task, tgid)))
        return 0;
    if (is_udp(socket))
        note_datagram(RECORD_DATAGRAM_SENT, socket, task, (__s32)arguments[1]);
    else if (socket->sk_protocol == IPPROTO_MPTCP)
        note_mptcp(RECORD_SENT, socket, task, (__s32)arguments[1]);
    const bool is_tcp = socket->sk_protocol == IPPROTO_TCP && socket->sk_type == SOCK_STREAM;
    if (!is_tcp && !is_unix_stream(socket))
        return 0;
    const __u64 id = id_of(socket);
    if (needs_introduction(id)) {
        if (is_tcp)
            introduce_tcp(socket, id);
        else
            introduce_unix(socket, id);
    }
    const struct claim claim = claim_socket_record(RECORD_SENT, id, task, true);
    if (!claim.record)
        return 0;
    const struct tcp_sock *tcp = is_tcp ? bpf_skc_to_tcp_sock(socket) : NULL;
    if (tcp) {
        note_ports(claim.record, socket, tcp, true);
        claim.record->socket.written = tcp->write_seq;
        claim.record->socket.sent = departure_of(tcp, true);
    }
    claim.record->socket.length = (__s32)arguments[1];
    publish(claim);
    return 0;
}

SEC("tp_btf/sock_recv_length")
int ww_other_read(const __u64 *arguments)
{
    struct sock *socket = (void *)arguments[0];
    if (socket->sk_protocol == IPPROTO_TCP)
        return 0;
    struct task_struct *task = current_task();
    if (!is_member(OF_TASK(task, tgid)))
        return 0;
    if (is_udp(socket))
        note_datagram(RECORD_DATAGRAM_READ, socket, task, (__s32)arguments[1]);
    else if (socket->sk_protocol == IPPROTO_MPTCP)
        note_mptcp(RECORD_TCP_READ, socket, task, (__s32)arguments[1]);
    if (!is_unix_stream(socket))
        return 0;
    const __u64 id = id_of(socket);
    if (needs_introduction(id))
        introduce_unix(socket, id);
    const struct claim claim = claim_socket_record(RECORD_RECEIVED, id, task, true);
    if (!claim.record)
        return 0;
    claim.record->socket.length = (__s32)arguments[1];
    publish(claim);
    return 0;
}

/* A socket with no address is a caller's. Had the caller been ours, it would have sent on it. */
INLINE bool can_spare_arrival(struct sock *socket)
{
    const struct tables *tables = shared_tables();
    if (!tables || !tables->is_saving || is_introduced(id_of(socket)))
        return false;
    const struct unix_sock *own = bpf_skc_to_unix_sock(socket);
    return own && !own->addr;
}

SEC("tp_btf/sk_data_ready")
int ww_unix_arrival(const __u64 *arguments)
{
    struct sock *socket = (void *)arguments[0];
    if (!is_unix_stream(socket) || can_spare_arrival(socket))
        return 0;
    struct task_struct *task = current_task();
    const struct claim claim =
        claim_socket_record(RECORD_ARRIVAL, id_of(socket), task, is_member(OF_TASK(task, tgid)));
    if (!claim.record)
        return 0;
    claim.record->socket.context = RECORD_IN_TASK;
    publish(claim);
    return 0;
}

/* The socket may have been freed. Reading it then does no harm, and its id is another. */
INLINE void look_at(__u64 id, __u64 address)
{
    const struct sock *socket = (void *)address;
    const struct tcp_sock *tcp = (void *)address;
    const __u64 found = has_cookies()
                            ? (__u64)BPF_CORE_READ(socket, __sk_common.skc_cookie.counter)
                            : id_by_address(address, BPF_CORE_READ(socket, __sk_common.skc_dport));
    /* Of a Unix socket we only ask whether it has lost its file, since its close fires no hook. */
    const bool is_unix = BPF_CORE_READ(socket, __sk_common.skc_family) == AF_UNIX;
    if (found == id && is_unix && BPF_CORE_READ(socket, sk_socket))
        return;
    const bool is_open = found == id && !is_unix;
    const struct claim claim = claim_record(is_open ? RECORD_LOOK : RECORD_CLOSING, 0);
    if (!claim.record)
        return;
    claim.record->socket = (struct record_socket){.id = id};
    if (is_open) {
        note_ports(claim.record, socket, tcp, false);
        note_progress(claim.record, tcp, false);
    }
    publish(claim);
}

/* It is on no hook. The recorder runs it, for sockets that have been silent. */
SEC("raw_tp")
int ww_look(const __u64 *arguments)
{
    (void)arguments;
    const struct tables *tables = shared_tables();
    for (int i = 0; tables && i < LOOKS_AT_ONCE && tables->looks[i].address; i++)
        look_at(tables->looks[i].id, tables->looks[i].address);
    return 0;
}

#endif
