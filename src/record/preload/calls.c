/* The common calls that block. Nothing that they read or write is looked at. */
#include <errno.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "model/event.h"
#include "record/preload/objects.h"

#define DESCRIPTORS_KEPT 8

enum direction {
    INWARD,
    OUTWARD,
    NEITHER,
};

static THREAD_LOCAL struct descriptor {
    int number;
    uint32_t chunk;
    uint64_t inode;
    uint64_t waits[NEITHER + 1], wakes[NEITHER + 1]; /* channels, by direction */
} descriptors[DESCRIPTORS_KEPT];

/* The two ends of a connection within one machine know each other by their ports. */
static void find_socket_channels(struct descriptor *known)
{
    struct sockaddr_in6 own = {0};
    struct sockaddr_in6 peer = {0};
    if (getsockname(known->number, (struct sockaddr *)&own, &(socklen_t){sizeof own}) != 0 ||
        getpeername(known->number, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) != 0) {
        known->inode = errno == ENOTCONN ? 0 : known->inode; /* look again next time */
    } else if (own.sin6_family == AF_INET || own.sin6_family == AF_INET6) {
        const uint64_t sockets = CHANNEL_FIRST | UINT64_C(1) << 61;
        known->waits[INWARD] = sockets | (uint64_t)own.sin6_port << 16 | peer.sin6_port;
        known->wakes[OUTWARD] = sockets | (uint64_t)peer.sin6_port << 16 | own.sin6_port;
    }
}

static void describe(struct descriptor *known, const struct stat *status)
{
    char link[32];
    char target[256] = "";
    if (S_ISFIFO(status->st_mode)) {
        const uint64_t pipe = CHANNEL_FIRST | (uint64_t)(uint32_t)status->st_ino << 1;
        known->waits[INWARD] = known->wakes[OUTWARD] = pipe;
        known->waits[OUTWARD] = known->wakes[INWARD] = pipe | 1;
    } else if (S_ISSOCK(status->st_mode) && !log_shared->sees_wakers) {
        find_socket_channels(known);
    }
    snprintf(link, sizeof link, "/proc/self/fd/%d", known->number);
    if (readlink(link, target, sizeof target - 1) > 0)
        log_text((struct note){.type = NOTE_DESCRIPTOR, .value = known->number}, target);
    known->chunk = log_chunk_serial;
}

static const struct descriptor *look_at(int number)
{
    static const struct descriptor NONE;
    struct descriptor *known = &descriptors[(unsigned)number % DESCRIPTORS_KEPT];
    const int saved = errno;
    struct stat status;
    const bool open = fstat(number, &status) == 0;
    if (open && (known->number != number || known->inode != status.st_ino ||
                 known->chunk != log_chunk_serial)) {
        *known = (struct descriptor){.number = number, .inode = status.st_ino};
        describe(known, &status);
    }
    errno = saved;
    return open ? known : &NONE;
}

static bool begin_io(enum wrapped call, int number, enum direction direction, struct caller caller)
{
    if (!log_is_on())
        return false;
    const struct descriptor *known = look_at(number);
    if (known->wakes[direction] && !log_shared->sees_wakers)
        release((void *)(uintptr_t)known->wakes[direction], false, caller);
    return log_note(
        (struct note){
            .type = NOTE_CALL, .kind = call, .value = number, .address = known->waits[direction]},
        caller, NULL);
}

static bool begin_wait(enum wrapped call, int number, int limit_ms, struct caller caller)
{
    const bool for_child = call == WRAPPED_wait4 || call == WRAPPED_waitid;
    return log_note((struct note){.type = NOTE_CALL,
                                  .kind = call,
                                  .value = number,
                                  .other = limit_ms > 0 ? (uint64_t)limit_ms : 0,
                                  .address = for_child ? CHANNEL_CHILDREN(0) : 0},
                    caller, NULL);
}

#define WRAP(type, name, parameters, arguments, call, begin)                                       \
    EXPORT type name parameters                                                                    \
    {                                                                                              \
        const bool noted = (begin);                                                                \
        const type result = REAL(name) arguments; /* NOLINT(bugprone-macro-parentheses) */         \
        if (noted)                                                                                 \
            log_done(WRAPPED_##call, result == (type)-1 ? -errno : (int64_t)result);               \
        return result;                                                                             \
    }
#define IO(type, name, call, direction, parameters, arguments)                                     \
    WRAP(type, name, parameters, arguments, call, begin_io(WRAPPED_##call, fd, direction, CALLER))
#define WAIT(type, name, call, fd, limit, parameters, arguments)                                   \
    WRAP(type, name, parameters, arguments, call, begin_wait(WRAPPED_##call, fd, limit, CALLER))

/* What fortified programs call instead. */
ssize_t __read_chk(int fd, void *bytes, size_t size, size_t room);
int __poll_chk(struct pollfd *fds, nfds_t count, int limit, size_t room);

// clang-format off
IO(ssize_t, read, read, INWARD, (int fd, void *bytes, size_t size), (fd, bytes, size))
IO(ssize_t, __read_chk, read, INWARD, (int fd, void *bytes, size_t size, size_t room),
   (fd, bytes, size, room))
IO(ssize_t, readv, readv, INWARD, (int fd, const struct iovec *parts, int n), (fd, parts, n))
IO(ssize_t, write, write, OUTWARD, (int fd, const void *bytes, size_t size), (fd, bytes, size))
IO(ssize_t, writev, writev, OUTWARD, (int fd, const struct iovec *parts, int n), (fd, parts, n))
IO(ssize_t, pread, pread64, NEITHER, (int fd, void *bytes, size_t size, off_t at),
   (fd, bytes, size, at))
IO(ssize_t, pread64, pread64, NEITHER, (int fd, void *bytes, size_t size, off64_t at),
   (fd, bytes, size, at))
IO(ssize_t, pwrite, pwrite64, NEITHER, (int fd, const void *bytes, size_t size, off_t at),
   (fd, bytes, size, at))
IO(ssize_t, pwrite64, pwrite64, NEITHER, (int fd, const void *bytes, size_t size, off64_t at),
   (fd, bytes, size, at))
IO(ssize_t, recv, recvfrom, INWARD, (int fd, void *bytes, size_t size, int flags),
   (fd, bytes, size, flags))
IO(ssize_t, recvfrom, recvfrom, INWARD,
   (int fd, void *bytes, size_t size, int flags, __SOCKADDR_ARG from, socklen_t *length),
   (fd, bytes, size, flags, from, length))
IO(ssize_t, recvmsg, recvmsg, INWARD, (int fd, struct msghdr *message, int flags),
   (fd, message, flags))
IO(ssize_t, send, sendto, OUTWARD, (int fd, const void *bytes, size_t size, int flags),
   (fd, bytes, size, flags))
IO(ssize_t, sendto, sendto, OUTWARD,
   (int fd, const void *bytes, size_t size, int flags, __CONST_SOCKADDR_ARG to, socklen_t length),
   (fd, bytes, size, flags, to, length))
IO(ssize_t, sendmsg, sendmsg, OUTWARD, (int fd, const struct msghdr *message, int flags),
   (fd, message, flags))
IO(int, accept, accept, NEITHER, (int fd, __SOCKADDR_ARG from, socklen_t *length),
   (fd, from, length))
IO(int, accept4, accept, NEITHER, (int fd, __SOCKADDR_ARG from, socklen_t *length, int flags),
   (fd, from, length, flags))
IO(int, connect, connect, NEITHER, (int fd, __CONST_SOCKADDR_ARG to, socklen_t length),
   (fd, to, length))
IO(int, fsync, fsync, NEITHER, (int fd), (fd))
IO(int, fdatasync, fdatasync, NEITHER, (int fd), (fd))
IO(int, flock, flock, NEITHER, (int fd, int how), (fd, how))

WAIT(int, poll, poll, 0, limit, (struct pollfd *fds, nfds_t n, int limit), (fds, n, limit))
WAIT(int, __poll_chk, poll, 0, limit, (struct pollfd *fds, nfds_t n, int limit, size_t room),
     (fds, n, limit, room))
WAIT(int, ppoll, ppoll, 0, 0,
     (struct pollfd *fds, nfds_t n, const struct timespec *limit, const sigset_t *mask),
     (fds, n, limit, mask))
WAIT(int, select, select, 0, 0,
     (int n, fd_set *in, fd_set *out, fd_set *odd, struct timeval *limit), (n, in, out, odd, limit))
WAIT(int, pselect, pselect6, 0, 0,
     (int n, fd_set *in, fd_set *out, fd_set *odd, const struct timespec *limit,
      const sigset_t *mask), (n, in, out, odd, limit, mask))
WAIT(int, epoll_wait, epoll_wait, fd, limit, (int fd, struct epoll_event *events, int n, int limit),
     (fd, events, n, limit))
WAIT(int, epoll_pwait, epoll_pwait, fd, limit,
     (int fd, struct epoll_event *events, int n, int limit, const sigset_t *mask),
     (fd, events, n, limit, mask))
WAIT(int, nanosleep, clock_nanosleep, 0, 0, (const struct timespec *time, struct timespec *left),
     (time, left))
WAIT(int, clock_nanosleep, clock_nanosleep, 0, 0,
     (clockid_t clock, int flags, const struct timespec *time, struct timespec *left),
     (clock, flags, time, left))
WAIT(int, usleep, clock_nanosleep, 0, 0, (useconds_t time), (time))
WAIT(unsigned, sleep, clock_nanosleep, 0, 0, (unsigned time), (time))
WAIT(pid_t, wait, wait4, 0, 0, (int *status), (status))
WAIT(pid_t, waitpid, wait4, 0, 0, (pid_t pid, int *status, int how), (pid, status, how))
WAIT(pid_t, wait3, wait4, 0, 0, (int *status, int how, struct rusage *usage), (status, how, usage))
WAIT(pid_t, wait4, wait4, 0, 0, (pid_t pid, int *status, int how, struct rusage *usage),
     (pid, status, how, usage))
WAIT(int, waitid, waitid, 0, 0, (idtype_t type, id_t id, siginfo_t *info, int how),
     (type, id, info, how))
// clang-format on

/* Rust's locks, and C++'s atomic waits, make their futex calls through this. */
EXPORT long syscall(long number, ...)
{
    long values[6];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = va_arg(list, long);
    va_end(list);
    const long command = number == SYS_futex ? values[1] & FUTEX_CMD_MASK : -1;
    const uint32_t *word = (void *)values[0];
    if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET)
        release(word, (int)values[2] > 1, CALLER);
    const bool noted = (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
                       wait_begin(WAIT_ON(word, OBJECT_FUTEX, .other = (uint32_t)values[2],
                                          .flag = values[3] != 0),
                                  CALLER);
    const long result =
        REAL(syscall)(number, values[0], values[1], values[2], values[3], values[4], values[5]);
    if (noted)
        wait_end(result < 0 ? errno : 0);
    return result;
}
