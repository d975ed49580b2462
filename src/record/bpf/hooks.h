/* The groups of BPF programs that go on and off their hooks together. */
#ifndef WW_RECORD_BPF_HOOKS_H
#define WW_RECORD_BPF_HOOKS_H

enum hook {
    HOOK_TCP = 1 << 0, /* reads, and the beginnings and ends of connections */
    HOOK_SCHEDULER = 1 << 1,
    HOOK_STACKS = 1 << 2,
    HOOK_SENDS = 1 << 3,
    HOOK_UNIX = 1 << 4, /* arrivals */
    HOOK_TCP_ARRIVALS = 1 << 5,
    HOOK_CALLS = 1 << 6,
    HOOK_FORKS = 1 << 7,
    HOOK_OTHER_READS = 1 << 8, /* of Unix sockets, UDP and MPTCP */
};

#endif
