/* A client that keeps a server saturated: each connection asks again as soon as it has its answer.
 * It speaks just enough of Redis, HTTP and PostgreSQL, where it asks what pgbench -S does. */
#ifndef WW_BENCH_SATURATE_H
#define WW_BENCH_SATURATE_H

#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define CONNECTIONS_MAX 1024
#define ACCOUNTS 100000

struct load {
    const char *protocol; /* redis, http or postgres */
    const char *address;  /* a port on loopback, or a path */
    int connections;
    int64_t pause_ns; /* between any two requests; 0 to saturate */
    _Atomic int64_t answers;
    _Atomic bool should_stop;
    int64_t *lengths; /* of the first `lengths_max` requests */
    int64_t lengths_max;
};

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static int connect_to(const char *address)
{
    struct sockaddr_in port = {AF_INET, htons((uint16_t)atoi(address)),
                               .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_un path = {.sun_family = AF_UNIX};
    const bool is_path = *address == '/';
    const int fd = socket(is_path ? AF_UNIX : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    snprintf(path.sun_path, sizeof path.sun_path, "%s", address);
    if (connect(fd, is_path ? (void *)&path : (void *)&port, is_path ? sizeof path : sizeof port))
        err(1, "cannot connect to %s", address);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

static void put(int fd, const void *bytes, size_t size)
{
    if (send(fd, bytes, size, MSG_NOSIGNAL) != (ssize_t)size)
        err(1, "cannot ask");
}

static void ask(const struct load *load, int fd)
{
    static const char REDIS[] = "*2\r\n$3\r\nGET\r\n$3\r\nkey\r\n";
    static const char HTTP[] = "GET / HTTP/1.1\r\nHost: bench\r\n\r\n";
    if (*load->protocol == 'r') {
        put(fd, REDIS, strlen(REDIS));
    } else if (*load->protocol == 'h') {
        put(fd, HTTP, strlen(HTTP));
    } else {
        char query[128] = "Q";
        const int length =
            sprintf(query + 5, "SELECT abalance FROM pgbench_accounts WHERE aid = %ld;",
                    1 + random() % ACCOUNTS);
        query[4] = (char)(length + 5);
        put(fd, query, (size_t)length + 6);
    }
}

/* Reads some of an answer, and says whether that was its end. A page ends in "ok\n". Where the
 * kernel says when it arrived, that leaves out how long this client took to get to it. */
static bool read_to_end(const struct load *load, int fd, int64_t *arrived)
{
    static const char READY[] = "Z\0\0\0\5I";
    char bytes[16384];
    _Alignas(struct cmsghdr) char notes[CMSG_SPACE(sizeof(struct timespec))];
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, sizeof bytes},
                             .msg_iovlen = 1,
                             .msg_control = notes,
                             .msg_controllen = sizeof notes};
    const ssize_t size = recvmsg(fd, &message, 0);
    const struct cmsghdr *note = size > 0 ? CMSG_FIRSTHDR(&message) : NULL;
    *arrived = now_ns();
    if (note) {
        struct timespec stamp;
        struct timespec wall;
        memcpy(&stamp, CMSG_DATA(note), sizeof stamp);
        clock_gettime(CLOCK_REALTIME, &wall);
        *arrived -= (wall.tv_sec - stamp.tv_sec) * 1000000000 + wall.tv_nsec - stamp.tv_nsec;
    }
    if (size <= 0)
        errx(1, "the server has gone");
    const char *end = *load->protocol == 'p' ? READY : *load->protocol == 'h' ? "ok\n" : "\r\n";
    const ssize_t length =
        *load->protocol == 'p' ? (ssize_t)sizeof READY - 1 : (ssize_t)strlen(end);
    return size >= length && memcmp(bytes + size - length, end, (size_t)length) == 0;
}

static void log_in(const struct load *load, int fd)
{
    static const char START[] = "\0\0\0\x17\0\3\0\0user\0postgres\0";
    if (*load->protocol != 'p')
        return;
    put(fd, START, sizeof START);
    for (int64_t arrived = 0; !read_to_end(load, fd, &arrived);)
        continue;
}

/* For pthread_create. It returns once it should stop and has all its answers. */
static void *run_load(void *state)
{
    struct load *load = state;
    int fds[CONNECTIONS_MAX];
    int64_t asked[CONNECTIONS_MAX];
    const int poller = epoll_create1(EPOLL_CLOEXEC);
    for (int i = 0; i < load->connections; i++) {
        fds[i] = connect_to(load->address);
        if (load->lengths_max)
            setsockopt(fds[i], SOL_SOCKET, SO_TIMESTAMPNS, &(int){1}, sizeof(int));
        log_in(load, fds[i]);
        epoll_ctl(poller, EPOLL_CTL_ADD, fds[i],
                  &(struct epoll_event){EPOLLIN, {.u32 = (uint32_t)i}});
    }
    int64_t due = now_ns();
    for (int i = 0; i < load->connections; i++) {
        asked[i] = now_ns();
        ask(load, fds[i]);
    }
    for (int open = load->connections; open;) {
        struct epoll_event ready[CONNECTIONS_MAX];
        const int count = epoll_wait(poller, ready, CONNECTIONS_MAX, -1);
        for (int event = 0; event < count; event++) {
            const uint32_t i = ready[event].data.u32;
            int64_t arrived = 0;
            if (!read_to_end(load, fds[i], &arrived))
                continue;
            if (load->answers < load->lengths_max)
                load->lengths[load->answers] = arrived - asked[i];
            load->answers++;
            if (load->should_stop) {
                close(fds[i]);
                open--;
                continue;
            }
            for (due += load->pause_ns; load->pause_ns && now_ns() < due;)
                usleep(200);
            asked[i] = now_ns();
            ask(load, fds[i]);
        }
    }
    return NULL;
}

#endif
