#include "model/calls.h"

#include <string.h>

#include "base/mem.h"

/* Calls that can wait. Any other is still followed, under its traced name or its number. */
static const struct call CALLS[] = {
    {"futex", CALL_FUTEX, {202, 98, 240}},
    {"futex_time64", CALL_FUTEX, {-1, -1, 422}},
    {"nanosleep", CALL_SLEEP, {35, 101, 162}},
    {"clock_nanosleep", CALL_SLEEP, {230, 115, -1}},
    {"clock_nanosleep_time64", CALL_SLEEP, {-1, -1, 407}},
    {"poll", CALL_POLL, {7, -1, 168}},
    {"ppoll", CALL_POLL, {271, 73, -1}},
    {"select", CALL_POLL, {23, -1, 142}},
    {"pselect6", CALL_POLL, {270, 72, -1}},
    {"epoll_wait", CALL_EPOLL, {232, -1, -1}},
    {"epoll_pwait", CALL_EPOLL, {281, 22, -1}},
    {"epoll_pwait2", CALL_EPOLL, {441, 441, 441}},
    {"read", CALL_READ, {0, 63, 3}},
    {"readv", CALL_READ, {19, 65, 145}},
    {"splice", CALL_READ, {275, 76, -1}},
    {"write", CALL_WRITE, {1, 64, 4}},
    {"writev", CALL_WRITE, {20, 66, 146}},
    {"sendfile", CALL_WRITE, {40, 71, 187}},
    {"recvfrom", CALL_RECEIVE, {45, 207, -1}},
    {"recvmsg", CALL_RECEIVE, {47, 212, -1}},
    {"recvmmsg", CALL_RECEIVE, {299, 243, -1}},
    {"accept", CALL_RECEIVE, {43, 202, -1}},
    {"accept4", CALL_RECEIVE, {288, 242, -1}},
    {"sendto", CALL_SEND, {44, 206, -1}},
    {"sendmsg", CALL_SEND, {46, 211, -1}},
    {"sendmmsg", CALL_SEND, {307, 269, -1}},
    {"connect", CALL_SEND, {42, 203, -1}},
    {"shutdown", CALL_SEND, {48, 210, -1}},
    {"pread64", CALL_FILE, {17, 67, 180}},
    {"pwrite64", CALL_FILE, {18, 68, 181}},
    {"preadv", CALL_FILE, {295, 69, -1}},
    {"pwritev", CALL_FILE, {296, 70, -1}},
    {"preadv2", CALL_FILE, {327, 286, -1}},
    {"pwritev2", CALL_FILE, {328, 287, -1}},
    {"fsync", CALL_FILE, {74, 82, 118}},
    {"fdatasync", CALL_FILE, {75, 83, 148}},
    {"sync_file_range", CALL_FILE, {277, 84, -1}},
    {"syncfs", CALL_FILE, {306, 267, -1}},
    {"fallocate", CALL_FILE, {285, 47, -1}},
    {"ftruncate", CALL_FILE, {77, 46, 93}},
    {"flock", CALL_FILE, {73, 32, 143}},
    {"fcntl", CALL_FILE, {72, 25, 55}},
    {"getdents64", CALL_FILE, {217, 61, -1}},
    {"close", CALL_CLOSE, {3, 57, 6}},
    {"dup2", CALL_CLOSE, {33, -1, 63}},
    {"dup3", CALL_CLOSE, {292, 24, -1}},
    {"wait4", CALL_CHILD, {61, 260, 114}},
    {"waitid", CALL_CHILD, {247, 95, -1}},
    {"vfork", CALL_CHILD, {58, -1, 190}},
    {"pause", CALL_SIGNAL, {34, -1, 29}},
    {"rt_sigsuspend", CALL_SIGNAL, {130, 133, 179}},
    {"rt_sigtimedwait", CALL_SIGNAL, {128, 137, 177}},
    {"exit", CALL_EXIT, {60, 93, 1}},
    {"exit_group", CALL_EXIT, {231, 94, -1}},
    {"open", CALL_OTHER, {2, -1, 5}},
    {"openat", CALL_OTHER, {257, 56, -1}},
    {"stat", CALL_OTHER, {4, -1, 106}},
    {"fstat", CALL_OTHER, {5, 80, 108}},
    {"lstat", CALL_OTHER, {6, -1, 107}},
    {"newfstatat", CALL_OTHER, {262, 79, -1}},
    {"statx", CALL_OTHER, {332, 291, -1}},
    {"access", CALL_OTHER, {21, -1, 33}},
    {"readlink", CALL_OTHER, {89, -1, 85}},
    {"lseek", CALL_OTHER, {8, 62, 19}},
    {"mmap", CALL_OTHER, {9, 222, 90}},
    {"munmap", CALL_OTHER, {11, 215, 91}},
    {"mprotect", CALL_OTHER, {10, 226, 125}},
    {"mremap", CALL_OTHER, {25, 216, 163}},
    {"madvise", CALL_OTHER, {28, 233, 219}},
    {"msync", CALL_OTHER, {26, 227, 144}},
    {"mlock", CALL_OTHER, {149, 228, 150}},
    {"brk", CALL_OTHER, {12, 214, 45}},
    {"ioctl", CALL_OTHER, {16, 29, 54}},

    {"clone", CALL_OTHER, {56, 220, 120}},
    {"clone3", CALL_OTHER, {435, 435, 435}},
    {"fork", CALL_OTHER, {57, -1, 2}},
    {"execve", CALL_OTHER, {59, 221, 11}},
    {"sched_yield", CALL_OTHER, {24, 124, 158}},
    {"sched_setaffinity", CALL_OTHER, {203, 122, 241}},
    {"rename", CALL_OTHER, {82, -1, 38}},
    {"renameat", CALL_OTHER, {264, 38, -1}},
    {"unlink", CALL_OTHER, {87, -1, 10}},
    {"unlinkat", CALL_OTHER, {263, 35, -1}},
    {"mkdir", CALL_OTHER, {83, -1, 39}},
    {"mkdirat", CALL_OTHER, {258, 34, -1}},
    {"sync", CALL_OTHER, {162, 81, 36}},
    {"truncate", CALL_OTHER, {76, 45, 92}},
    {"copy_file_range", CALL_OTHER, {326, 285, -1}},
    {"semop", CALL_OTHER, {65, 193, -1}},
    {"semtimedop", CALL_OTHER, {220, 192, -1}},
    {"msgsnd", CALL_OTHER, {69, 189, -1}},
    {"msgrcv", CALL_OTHER, {70, 188, -1}},
    {"mq_timedsend", CALL_OTHER, {242, 182, -1}},
    {"mq_timedreceive", CALL_OTHER, {243, 183, -1}},
    {"io_submit", CALL_OTHER, {209, 2, -1}},
    {"io_getevents", CALL_OTHER, {208, 4, -1}},
    {"io_uring_enter", CALL_OTHER, {426, 426, 426}},
    {"futex_waitv", CALL_OTHER, {449, 449, 449}},
    {"membarrier", CALL_OTHER, {324, 283, -1}},
    {"getrandom", CALL_OTHER, {318, 278, -1}},
    {"restart_syscall", CALL_OTHER, {219, 128, 0}},
};

const struct call *call_by_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(CALLS); i++)
        if (strcmp(CALLS[i].name, name) == 0)
            return &CALLS[i];
    return NULL;
}

const struct call *call_by_number(enum call_abi abi, int64_t number)
{
    for (size_t i = 0; number >= 0 && i < COUNT_OF(CALLS); i++)
        if (CALLS[i].numbers[abi] == number)
            return &CALLS[i];
    return NULL;
}

const struct call *call_at(size_t index)
{
    return index < COUNT_OF(CALLS) ? &CALLS[index] : NULL;
}
