/* The common calls that block. They are noted only where no kernel events tell of them. A note has
 * the descriptor's number and the call's result; nothing that is read or written is looked at. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

#include "record/preload/library/log.h"

static inline bool wraps_calls(void)
{
    return log_is_on() && log_state.control->wraps_calls;
}

static bool begin_call(enum wrapped name, int descriptor, int other, int limit_ms,
                       const struct caller *caller)
{
    return log_note(&(struct note){.type = NOTE_CALL,
                                   .call = {.name = name,
                                            .descriptor = descriptor,
                                            .other = other,
                                            .limit_ms = limit_ms > 0 ? (uint32_t)limit_ms : 0}},
                    caller, NULL);
}

/* What fortified programs call instead. */
ssize_t __read_chk(int fd, void *bytes, size_t size, size_t room);
ssize_t __pread_chk(int fd, void *bytes, size_t size, off_t at, size_t room);
ssize_t __pread64_chk(int fd, void *bytes, size_t size, off64_t at, size_t room);
ssize_t __recv_chk(int fd, void *bytes, size_t size, size_t room, int flags);
ssize_t __recvfrom_chk(int fd, void *bytes, size_t size, size_t room, int flags,
                       __SOCKADDR_ARG from, socklen_t *length);
int __poll_chk(struct pollfd *fds, nfds_t count, int limit, size_t room);
int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *limit,
                const sigset_t *mask, size_t room);
/* glibc declares it only from 2.35. */
int epoll_pwait2(int fd, struct epoll_event *events, int count, // NOLINT(readability-redundant-*)
                 const struct timespec *limit, const sigset_t *mask);

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists
// clang-format off
#define WRAP(type, name, call, descriptor, other, limit_ms, parameters, arguments)                 \
    EXPORT type name parameters                                                                    \
    {                                                                                              \
        if (!wraps_calls())                                                                        \
            return REAL(name) arguments;                                                           \
        const bool noted = begin_call(WRAPPED_##call, descriptor, other, limit_ms, CALLER);        \
        const type result = REAL(name) arguments;                                                  \
        if (noted)                                                                                 \
            log_done(WRAPPED_##call, result == (type)-1 ? -errno : (int64_t)result);               \
        return result;                                                                             \
    }
#define WAIT(type, name, call, descriptor, limit_ms, parameters, arguments)                        \
    WRAP(type, name, call, descriptor, 0, limit_ms, parameters, arguments)
#define IO(type, name, call, parameters, arguments)                                                \
    WAIT(type, name, call, fd, 0, parameters, arguments)
#define PLAIN(type, name, call, parameters, arguments)                                             \
    WAIT(type, name, call, 0, 0, parameters, arguments)
/* The forms with a 64-bit offset are the same functions under a second name. */
#define IO_AND_64(name, name64, call, parameters, arguments)                                       \
    IO(ssize_t, name, call, parameters, arguments) IO(ssize_t, name64, call, parameters, arguments)

IO(ssize_t, read, read, (int fd, void *bytes, size_t size), (fd, bytes, size))
IO(ssize_t, __read_chk, read, (int fd, void *bytes, size_t size, size_t room),
   (fd, bytes, size, room))
IO(ssize_t, readv, readv, (int fd, const struct iovec *parts, int n), (fd, parts, n))
IO(ssize_t, write, write, (int fd, const void *bytes, size_t size), (fd, bytes, size))
IO(ssize_t, writev, writev, (int fd, const struct iovec *parts, int n), (fd, parts, n))
IO_AND_64(pread, pread64, pread64, (int fd, void *bytes, size_t size, off_t at),
          (fd, bytes, size, at))
IO_AND_64(__pread_chk, __pread64_chk, pread64,
          (int fd, void *bytes, size_t size, off_t at, size_t room), (fd, bytes, size, at, room))
IO_AND_64(pwrite, pwrite64, pwrite64, (int fd, const void *bytes, size_t size, off_t at),
          (fd, bytes, size, at))
IO_AND_64(preadv, preadv64, preadv, (int fd, const struct iovec *parts, int n, off_t at),
          (fd, parts, n, at))
IO_AND_64(pwritev, pwritev64, pwritev, (int fd, const struct iovec *parts, int n, off_t at),
          (fd, parts, n, at))
IO_AND_64(preadv2, preadv64v2, preadv2,
          (int fd, const struct iovec *parts, int n, off_t at, int flags), (fd, parts, n, at, flags))
IO_AND_64(pwritev2, pwritev64v2, pwritev2,
          (int fd, const struct iovec *parts, int n, off_t at, int flags), (fd, parts, n, at, flags))
IO_AND_64(sendfile, sendfile64, sendfile, (int fd, int from, off_t *at, size_t size),
          (fd, from, at, size))
WRAP(ssize_t, splice, splice, fd, to, 0,
     (int fd, off64_t *at, int to, off64_t *to_at, size_t size, unsigned flags),
     (fd, at, to, to_at, size, flags))
IO(int, fsync, fsync, (int fd), (fd))
IO(int, fdatasync, fdatasync, (int fd), (fd))
IO(int, dup, dup, (int fd), (fd))
IO(int, flock, flock, (int fd, int how), (fd, how))

IO(ssize_t, recv, recvfrom, (int fd, void *bytes, size_t size, int flags), (fd, bytes, size, flags))
IO(ssize_t, __recv_chk, recvfrom, (int fd, void *bytes, size_t size, size_t room, int flags),
   (fd, bytes, size, room, flags))
IO(ssize_t, recvfrom, recvfrom,
   (int fd, void *bytes, size_t size, int flags, __SOCKADDR_ARG from, socklen_t *length),
   (fd, bytes, size, flags, from, length))
IO(ssize_t, __recvfrom_chk, recvfrom,
   (int fd, void *bytes, size_t size, size_t room, int flags, __SOCKADDR_ARG from,
    socklen_t *length), (fd, bytes, size, room, flags, from, length))
IO(ssize_t, recvmsg, recvmsg, (int fd, struct msghdr *message, int flags), (fd, message, flags))
IO(int, recvmmsg, recvmmsg,
   (int fd, struct mmsghdr *messages, unsigned n, int flags, struct timespec *limit),
   (fd, messages, n, flags, limit))
IO(ssize_t, send, sendto, (int fd, const void *bytes, size_t size, int flags),
   (fd, bytes, size, flags))
IO(ssize_t, sendto, sendto,
   (int fd, const void *bytes, size_t size, int flags, __CONST_SOCKADDR_ARG to, socklen_t length),
   (fd, bytes, size, flags, to, length))
IO(ssize_t, sendmsg, sendmsg, (int fd, const struct msghdr *message, int flags),
   (fd, message, flags))
IO(int, sendmmsg, sendmmsg, (int fd, struct mmsghdr *messages, unsigned n, int flags),
   (fd, messages, n, flags))
IO(int, accept, accept, (int fd, __SOCKADDR_ARG from, socklen_t *length), (fd, from, length))
IO(int, accept4, accept, (int fd, __SOCKADDR_ARG from, socklen_t *length, int flags),
   (fd, from, length, flags))
IO(int, connect, connect, (int fd, __CONST_SOCKADDR_ARG to, socklen_t length), (fd, to, length))
IO(int, listen, listen, (int fd, int backlog), (fd, backlog))
IO(int, shutdown, shutdown, (int fd, int how), (fd, how))

WAIT(int, poll, poll, 0, limit, (struct pollfd *fds, nfds_t n, int limit), (fds, n, limit))
WAIT(int, __poll_chk, poll, 0, limit, (struct pollfd *fds, nfds_t n, int limit, size_t room),
     (fds, n, limit, room))
PLAIN(int, ppoll, ppoll,
      (struct pollfd *fds, nfds_t n, const struct timespec *limit, const sigset_t *mask),
      (fds, n, limit, mask))
PLAIN(int, __ppoll_chk, ppoll,
      (struct pollfd *fds, nfds_t n, const struct timespec *limit, const sigset_t *mask,
       size_t room), (fds, n, limit, mask, room))
PLAIN(int, select, select, (int n, fd_set *in, fd_set *out, fd_set *odd, struct timeval *limit),
      (n, in, out, odd, limit))
PLAIN(int, pselect, pselect6,
      (int n, fd_set *in, fd_set *out, fd_set *odd, const struct timespec *limit,
       const sigset_t *mask), (n, in, out, odd, limit, mask))
WAIT(int, epoll_wait, epoll_wait, fd, limit, (int fd, struct epoll_event *events, int n, int limit),
     (fd, events, n, limit))
WAIT(int, epoll_pwait, epoll_pwait, fd, limit,
     (int fd, struct epoll_event *events, int n, int limit, const sigset_t *mask),
     (fd, events, n, limit, mask))
IO(int, epoll_pwait2, epoll_pwait2,
   (int fd, struct epoll_event *events, int n, const struct timespec *limit, const sigset_t *mask),
   (fd, events, n, limit, mask))

PLAIN(int, nanosleep, clock_nanosleep, (const struct timespec *time, struct timespec *left),
      (time, left))
PLAIN(int, clock_nanosleep, clock_nanosleep,
      (clockid_t clock, int flags, const struct timespec *time, struct timespec *left),
      (clock, flags, time, left))
PLAIN(int, thrd_sleep, clock_nanosleep, (const struct timespec *time, struct timespec *left),
      (time, left))
PLAIN(int, usleep, clock_nanosleep, (useconds_t time), (time))
PLAIN(unsigned, sleep, clock_nanosleep, (unsigned time), (time))

/* Only a parent learns how its child ended, so that is noted whatever else is. */
#define REAP(name, parameters, arguments)                                                          \
    EXPORT pid_t name parameters                                                                   \
    {                                                                                              \
        const bool noted = wraps_calls() && begin_call(WRAPPED_wait4, 0, 0, 0, CALLER);            \
        const pid_t result = REAL(name) arguments;                                                 \
        if (noted)                                                                                 \
            log_done(WRAPPED_wait4, result == -1 ? -errno : result);                               \
        if (result > 0 && status && (*status || noted) && log_is_on())                             \
            log_note(&(struct note){.type = NOTE_REAPED, .reaped = {result, *status}}, NULL, NULL);\
        return result;                                                                             \
    }
REAP(wait, (int *status), (status))
REAP(waitpid, (pid_t pid, int *status, int how), (pid, status, how))
REAP(wait3, (int *status, int how, struct rusage *usage), (status, how, usage))
REAP(wait4, (pid_t pid, int *status, int how, struct rusage *usage), (pid, status, how, usage))
PLAIN(int, waitid, waitid, (idtype_t type, id_t id, siginfo_t *info, int how),
      (type, id, info, how))

PLAIN(int, pause, pause, (void), ())
PLAIN(int, sigsuspend, rt_sigsuspend, (const sigset_t *mask), (mask))
PLAIN(int, sigwait, rt_sigtimedwait, (const sigset_t *set, int *number), (set, number))
PLAIN(int, sigwaitinfo, rt_sigtimedwait, (const sigset_t *set, siginfo_t *info), (set, info))
PLAIN(int, sigtimedwait, rt_sigtimedwait,
      (const sigset_t *set, siginfo_t *info, const struct timespec *limit), (set, info, limit))
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

/* Call it before the descriptor is closed, and so before its number can be used again. */
static struct note begin_close(enum wrapped name, int descriptor, int other)
{
    const int64_t now = log_now();
    atomic_store(
        &log_state.control->close_times[close_time_index(log_state.process->pid, descriptor)], now);
    return (struct note){.time = now,
                         .type = NOTE_CLOSE,
                         .call = {.name = name, .descriptor = descriptor, .other = other}};
}

static void note_close(int descriptor)
{
    struct note note = begin_close(WRAPPED_close, descriptor, 0);
    log_note(&note, NULL, NULL);
}

EXPORT int close(int fd)
{
    if (wraps_calls())
        note_close(fd);
    return REAL(close)(fd);
}

EXPORT int fclose(FILE *stream)
{
    if (wraps_calls()) {
        const int saved = errno;
        note_close(LIBC(fileno_unlocked)(stream));
        errno = saved;
    }
    return REAL(fclose)(stream);
}

static int end_replace(struct note *note, int result)
{
    note->call.result = result;
    if (result >= 0)
        log_note(note, NULL, NULL);
    return result;
}

EXPORT int dup2(int original, int fd)
{
    if (!wraps_calls() || original == fd)
        return REAL(dup2)(original, fd);
    struct note note = begin_close(WRAPPED_dup2, fd, original);
    return end_replace(&note, REAL(dup2)(original, fd));
}

EXPORT int dup3(int original, int fd, int flags)
{
    if (!wraps_calls())
        return REAL(dup3)(original, fd, flags);
    struct note note = begin_close(WRAPPED_dup2, fd, original);
    return end_replace(&note, REAL(dup3)(original, fd, flags));
}
