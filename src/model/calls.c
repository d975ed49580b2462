#include "model/calls.h"

#include <errno.h>
#include <string.h>

#include "base/mem.h"

/* Calls that can wait, or that change descriptors. Any other is still followed under its name. The
 * numbers are here because a trace may come from a newer kernel or another architecture than the
 * headers at hand. A test compares them with those headers. */
static const struct call CALLS[] = {
    {"futex", CALL_FUTEX, .numbers = {202, 98, 240, 221, 238}},
    {"futex_time64", CALL_FUTEX, .numbers = {-1, -1, 422, -1, -1}},
    {"nanosleep", CALL_SLEEP, .numbers = {35, 101, 162, 162, 162}},
    {"clock_nanosleep", CALL_SLEEP, .numbers = {230, 115, -1, 248, 262}},
    {"clock_nanosleep_time64", CALL_SLEEP, .numbers = {-1, -1, 407, -1, -1}},
    {"poll", CALL_POLL, .numbers = {7, -1, 168, 167, 168}},
    {"ppoll", CALL_POLL, .numbers = {271, 73, -1, 281, 302}},
    {"select", CALL_POLL, .numbers = {23, -1, 142, 142, 142}},
    {"pselect6", CALL_POLL, .numbers = {270, 72, -1, 280, 301}},
    {"epoll_wait", CALL_EPOLL, .numbers = {232, -1, -1, 238, 251}},
    {"epoll_pwait", CALL_EPOLL, .numbers = {281, 22, -1, 303, 312}},
    {"epoll_pwait2", CALL_EPOLL, .numbers = {441, 441, 441, 441, 441}},
    {"read", CALL_READ, .numbers = {0, 63, 3, 3, 3}, .action = ACTION_RECEIVE},
    {"readv", CALL_READ, .numbers = {19, 65, 145, 145, 145}, .action = ACTION_RECEIVE},
    {"splice", CALL_READ, .numbers = {275, 76, -1, 283, 306}, .action = ACTION_SPLICE},
    {"write", CALL_WRITE, .numbers = {1, 64, 4, 4, 4}, .action = ACTION_SEND},
    {"writev", CALL_WRITE, .numbers = {20, 66, 146, 146, 146}, .action = ACTION_SEND},
    {"sendfile", CALL_WRITE, .numbers = {40, 71, 187, 186, 187}, .action = ACTION_SEND,
     .traced_name = "sendfile64"},
    {"recvfrom", CALL_RECEIVE, .numbers = {45, 207, -1, 337, 371}, .action = ACTION_RECEIVE},
    {"recvmsg", CALL_RECEIVE, .numbers = {47, 212, -1, 342, 372}, .action = ACTION_RECEIVE},
    {"recvmmsg", CALL_RECEIVE, .numbers = {299, 243, -1, 343, 357}, .action = ACTION_RECEIVE},
    {"accept", CALL_RECEIVE, .numbers = {43, 202, -1, 330, -1}, .action = ACTION_ACCEPT},
    {"accept4", CALL_RECEIVE, .numbers = {288, 242, -1, 344, 364}, .action = ACTION_ACCEPT},
    {"sendto", CALL_SEND, .numbers = {44, 206, -1, 335, 369}, .action = ACTION_SEND},
    {"sendmsg", CALL_SEND, .numbers = {46, 211, -1, 341, 370}, .action = ACTION_SEND},
    {"sendmmsg", CALL_SEND, .numbers = {307, 269, -1, 349, 358}, .action = ACTION_SEND},
    {"connect", CALL_SEND, .numbers = {42, 203, -1, 328, 362}, .action = ACTION_CONNECT},
    {"shutdown", CALL_SEND, .numbers = {48, 210, -1, 338, 373}},
    {"pread64", CALL_FILE, .numbers = {17, 67, 180, 179, 180}},
    {"pwrite64", CALL_FILE, .numbers = {18, 68, 181, 180, 181}},
    {"preadv", CALL_FILE, .numbers = {295, 69, -1, 320, 328}},
    {"pwritev", CALL_FILE, .numbers = {296, 70, -1, 321, 329}},
    {"preadv2", CALL_FILE, .numbers = {327, 286, -1, 380, 376}},
    {"pwritev2", CALL_FILE, .numbers = {328, 287, -1, 381, 377}},
    {"fsync", CALL_FILE, .numbers = {74, 82, 118, 118, 118}},
    {"fdatasync", CALL_FILE, .numbers = {75, 83, 148, 148, 148}},
    {"sync_file_range", CALL_FILE, .numbers = {277, 84, -1, -1, 307}},
    {"syncfs", CALL_FILE, .numbers = {306, 267, -1, 348, 338}},
    {"fallocate", CALL_FILE, .numbers = {285, 47, -1, 309, 314}},
    {"ftruncate", CALL_FILE, .numbers = {77, 46, 93, 93, 93}},
    {"flock", CALL_FILE, .numbers = {73, 32, 143, 143, 143}},
    {"fcntl", CALL_FILE, .numbers = {72, 25, 55, 55, 55}, .action = ACTION_CONTROL},
    {"getdents64", CALL_FILE, .numbers = {217, 61, -1, 202, 220}},
    {"close", CALL_CLOSE, .numbers = {3, 57, 6, 6, 6}, .action = ACTION_CLOSE},
    {"dup2", CALL_CLOSE, .numbers = {33, -1, 63, 63, 63}, .action = ACTION_REPLACE},
    {"dup3", CALL_CLOSE, .numbers = {292, 24, -1, 316, 326}, .action = ACTION_REPLACE},
    {"dup", CALL_OTHER, .numbers = {32, 23, 41, 41, 41}, .action = ACTION_DUPLICATE},
    {"close_range", CALL_OTHER, .numbers = {436, 436, 436, 436, 436}, .action = ACTION_CLOSE_RANGE},
    {"listen", CALL_OTHER, .numbers = {50, 201, -1, 329, 363}, .action = ACTION_LISTEN},
    {"wait4", CALL_CHILD, .numbers = {61, 260, 114, 114, 114}},
    {"waitid", CALL_CHILD, .numbers = {247, 95, -1, 272, 281}},
    {"vfork", CALL_CHILD, .numbers = {58, -1, 190, 189, 190}},
    {"pause", CALL_SIGNAL, .numbers = {34, -1, 29, 29, 29}},
    {"rt_sigsuspend", CALL_SIGNAL, .numbers = {130, 133, 179, 178, 179}},
    {"rt_sigtimedwait", CALL_SIGNAL, .numbers = {128, 137, 177, 176, 177}},
    {"exit", CALL_EXIT, .numbers = {60, 93, 1, 1, 1}},
    {"exit_group", CALL_EXIT, .numbers = {231, 94, -1, 234, 248}},
    {"open", CALL_OTHER, .numbers = {2, -1, 5, 5, 5}},
    {"openat", CALL_OTHER, .numbers = {257, 56, -1, 286, 288}},
    {"stat", CALL_OTHER, .numbers = {4, -1, 106, 106, 106}, .traced_name = "newstat"},
    {"fstat", CALL_OTHER, .numbers = {5, 80, 108, 108, 108}, .traced_name = "newfstat"},
    {"lstat", CALL_OTHER, .numbers = {6, -1, 107, 107, 107}, .traced_name = "newlstat"},
    {"newfstatat", CALL_OTHER, .numbers = {262, 79, -1, 291, 293}},
    {"statx", CALL_OTHER, .numbers = {332, 291, -1, 383, 379}},
    {"access", CALL_OTHER, .numbers = {21, -1, 33, 33, 33}},
    {"readlink", CALL_OTHER, .numbers = {89, -1, 85, 85, 85}},
    {"lseek", CALL_OTHER, .numbers = {8, 62, 19, 19, 19}},
    {"mmap", CALL_OTHER, .numbers = {9, 222, 90, 90, 90}},
    {"munmap", CALL_OTHER, .numbers = {11, 215, 91, 91, 91}},
    {"mprotect", CALL_OTHER, .numbers = {10, 226, 125, 125, 125}},
    {"mremap", CALL_OTHER, .numbers = {25, 216, 163, 163, 163}},
    {"madvise", CALL_OTHER, .numbers = {28, 233, 219, 205, 219}},
    {"msync", CALL_OTHER, .numbers = {26, 227, 144, 144, 144}},
    {"mlock", CALL_OTHER, .numbers = {149, 228, 150, 150, 150}},
    {"brk", CALL_OTHER, .numbers = {12, 214, 45, 45, 45}},
    {"ioctl", CALL_OTHER, .numbers = {16, 29, 54, 54, 54}},

    {"clone", CALL_OTHER, .numbers = {56, 220, 120, 120, 120}},
    {"clone3", CALL_OTHER, .numbers = {435, 435, 435, 435, 435}},
    {"fork", CALL_OTHER, .numbers = {57, -1, 2, 2, 2}},
    {"execve", CALL_OTHER, .numbers = {59, 221, 11, 11, 11}},
    {"sched_yield", CALL_OTHER, .numbers = {24, 124, 158, 158, 158}},
    {"sched_setaffinity", CALL_OTHER, .numbers = {203, 122, 241, 222, 239}},
    {"rename", CALL_OTHER, .numbers = {82, -1, 38, 38, 38}},
    {"renameat", CALL_OTHER, .numbers = {264, 38, -1, 293, 295}},
    {"unlink", CALL_OTHER, .numbers = {87, -1, 10, 10, 10}},
    {"unlinkat", CALL_OTHER, .numbers = {263, 35, -1, 292, 294}},
    {"mkdir", CALL_OTHER, .numbers = {83, -1, 39, 39, 39}},
    {"mkdirat", CALL_OTHER, .numbers = {258, 34, -1, 287, 289}},
    {"sync", CALL_OTHER, .numbers = {162, 81, 36, 36, 36}},
    {"truncate", CALL_OTHER, .numbers = {76, 45, 92, 92, 92}},
    {"copy_file_range", CALL_OTHER, .numbers = {326, 285, -1, 379, 375}},
    {"semop", CALL_OTHER, .numbers = {65, 193, -1, -1, -1}},
    {"semtimedop", CALL_OTHER, .numbers = {220, 192, -1, 392, 392}},
    {"msgsnd", CALL_OTHER, .numbers = {69, 189, -1, 400, 400}},
    {"msgrcv", CALL_OTHER, .numbers = {70, 188, -1, 401, 401}},
    {"mq_timedsend", CALL_OTHER, .numbers = {242, 182, -1, 264, 273}},
    {"mq_timedreceive", CALL_OTHER, .numbers = {243, 183, -1, 265, 274}},
    {"io_submit", CALL_OTHER, .numbers = {209, 2, -1, 230, 246}},
    {"io_getevents", CALL_OTHER, .numbers = {208, 4, -1, 229, 245}},
    {"io_uring_enter", CALL_OTHER, .numbers = {426, 426, 426, 426, 426}},
    {"futex_waitv", CALL_OTHER, .numbers = {449, 449, 449, 449, 449}},
    {"membarrier", CALL_OTHER, .numbers = {324, 283, -1, 365, 356}},
    {"getrandom", CALL_OTHER, .numbers = {318, 278, -1, 359, 349}},
    {"restart_syscall", CALL_RESTART, .numbers = {219, 128, 0, 0, 7}},
};

static const struct header_call {
    enum call_abi abi;
    int32_t number;
    const char *name;
} HEADER_CALLS[] = {
#include "call_names.h"
    {0},
};

const char *call_name_in_headers(enum call_abi abi, int64_t number)
{
    const struct header_call *call = HEADER_CALLS;
    while (call->name && (call->abi != abi || call->number != number))
        call++;
    return call->name;
}

const struct call *call_by_name(const char *name)
{
    /* A 32-bit kernel has a twin of each call that takes a time, such as futex_time32. */
    const char *twin = strstr(name, "_time32");
    twin = twin ? twin : strstr(name, "_time64");
    const size_t length = twin ? (size_t)(twin - name) : strlen(name);
    for (size_t i = 0; i < COUNT_OF(CALLS); i++)
        if ((strncmp(CALLS[i].name, name, length) == 0 && !CALLS[i].name[length]) ||
            (CALLS[i].traced_name && strcmp(CALLS[i].traced_name, name) == 0))
            return &CALLS[i];
    return NULL;
}

const struct call *call_by_number(enum call_abi abi, int64_t number)
{
    for (size_t i = 0; abi != ABI_UNKNOWN && number >= 0 && i < COUNT_OF(CALLS); i++)
        if (CALLS[i].numbers[abi] == number)
            return &CALLS[i];
    return NULL;
}

const struct call *call_at(size_t index)
{
    return index < COUNT_OF(CALLS) ? &CALLS[index] : NULL;
}

bool call_was_interrupted(int64_t result)
{
    /* ERESTARTSYS and its kin: tracepoints see them, and programs never do. */
    return result == -EINTR || (result <= -512 && result >= -516 && result != -515);
}
