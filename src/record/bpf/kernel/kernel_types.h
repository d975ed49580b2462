/* The members of the kernel's structures that the programs read. libbpf finds each one's place by
 * its name, in the running kernel's own description of itself, so order and gaps do not matter. A
 * name that ends in ___something is another form of the same structure. */
#ifndef WW_RECORD_BPF_KERNEL_TYPES_H
#define WW_RECORD_BPF_KERNEL_TYPES_H

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

#ifdef __TARGET_ARCH_aarch64
struct pt_regs {
    __u64 regs[31];
    __u64 sp, pc, pstate, orig_x0;
    __s32 syscallno;
};

struct thread_info {
    unsigned long flags;
    __u64 preempt_count;
};
#else
struct pt_regs {
    unsigned long bp, r10, dx, si, di, orig_ax, ip, sp;
    __u16 cs;
};

struct thread_info {
    unsigned long flags;
};
#endif

struct rq;

struct cfs_rq {
    struct rq *rq;
};

struct sched_entity {
    struct cfs_rq *cfs_rq;
};

struct super_block {
    __u32 s_dev;
};

struct inode {
    unsigned long i_ino;
    __u32 i_generation;
    struct super_block *i_sb;
};

struct file {
    struct inode *f_inode;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct task_struct {
    struct thread_info thread_info;
    unsigned int __state; /* NOLINT(bugprone-reserved-identifier): the kernel's name */
    void *stack;
    unsigned int flags;
    int prio, exit_state, exit_code, pid, tgid;
    struct sched_entity se;
    struct files_struct *files;
    char comm[16];
};

/* Before Linux 5.14 */
struct task_struct___old {
    long state;
};

typedef struct {
    __s64 counter;
} atomic64_t;

struct in6_addr {
    union {
        __u32 u6_addr32[4];
    } in6_u;
};

struct ns_common {
    unsigned int inum;
};

struct net {
    struct ns_common ns;
};

typedef struct {
    struct net *net;
} possible_net_t;

struct sock_common {
    possible_net_t skc_net;
    __u32 skc_daddr, skc_rcv_saddr;
    __u16 skc_dport, skc_num, skc_family;
    struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
    atomic64_t skc_cookie;
};

struct socket {
    struct file *file;
};

struct sock {
    struct sock_common __sk_common; /* NOLINT(bugprone-reserved-identifier): likewise */
    __u16 sk_type, sk_protocol;
    __u32 sk_max_ack_backlog;
    struct socket *sk_socket;
};

struct inet_sock {
    __u16 inet_sport;
};

struct inet_connection_sock {
    struct inet_sock icsk_inet;
    struct {
        __u32 lrcvtime;
    } icsk_ack;
};

struct tcp_sock {
    struct inet_connection_sock inet_conn;
    __u32 rcv_nxt, copied_seq, write_seq, packets_out;
    __u32 snd_nxt, snd_una, snd_wnd, snd_cwnd, srtt_us;
    __u64 tcp_wstamp_ns, tcp_clock_cache, first_tx_mstamp, delivered_mstamp;
    _Bool is_mptcp;
};

struct mptcp_sock {
    struct sock *first;
};

struct sockaddr_un {
    char sun_path[108];
};

struct unix_address {
    int len;
    struct sockaddr_un name[0];
};

struct unix_sock {
    struct unix_address *addr;
    struct sock *peer;
};

struct sk_buff {
    unsigned int len;
    unsigned char *data;
};

#pragma clang attribute pop

#endif
