/* A server in each of the usual designs, and its clients.
 *
 *     server DESIGN ADDRESS [UPSTREAM]       prints the address that it listens on
 *     server ask ADDRESS keep|reconnect WORD...
 *
 * An address is 127.0.0.1:PORT, [::1]:PORT or a path, and port 0 takes any. `ask` runs one client
 * for each word, whose letters are its requests. When they have connected it waits for the end of
 * its input, and finally it prints how many were answered and the longest time in nanoseconds.
 *
 * The letter says how to answer: by write (w), writev (v), sendmsg (m), sendfile (f) or splice (p),
 * through a duplicate of the descriptor (d), or slowly (s); or to close with no answer (q). With an
 * upstream, the server passes the letter on, and answers when the upstream has. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "example.h"

#define SLOW_MICROS 150000
#define DESCRIPTORS_MAX 1024

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
};

static union address upstream;
static int poller;

static void check(bool done, const char *what)
{
    if (!done) {
        perror(what);
        exit(EXIT_FAILURE);
    }
}

static union address address_of(const char *text)
{
    const char *colon = strrchr(text, ':');
    const uint16_t port = colon ? htons((uint16_t)atoi(colon + 1)) : 0;
    union address address = {.local = {.sun_family = AF_UNIX}};
    if (!colon)
        snprintf(address.local.sun_path, sizeof address.local.sun_path, "%s", text);
    else if (*text == '[')
        address.v6 = (struct sockaddr_in6){AF_INET6, port, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    else
        address.v4 = (struct sockaddr_in){AF_INET, port, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    return address;
}

static int listen_on(const char *text)
{
    union address address = address_of(text);
    socklen_t size = sizeof address.local;
    const int listener = socket(address.any.sa_family, SOCK_STREAM, 0);
    check(bind(listener, &address.any, size) == 0 && listen(listener, SOMAXCONN) == 0 &&
              getsockname(listener, &address.any, &size) == 0,
          "listen");
    if (address.any.sa_family == AF_UNIX)
        puts(text);
    else
        printf("%.*s:%d\n", (int)(strrchr(text, ':') - text), text, ntohs(address.v4.sin_port));
    fflush(stdout);
    return listener;
}

static int connect_to(const union address *address)
{
    const int peer = socket(address->any.sa_family, SOCK_STREAM, 0);
    check(connect(peer, &address->any, sizeof address->local) == 0, "connect");
    return peer;
}

static bool answer_through_descriptor(int client, char how)
{
    int ends[2] = {-1, -1};
    bool sent = false;
    if (how == 'd') {
        ends[0] = dup(client);
        sent = write(ends[0], &how, 1) == 1;
    } else if (how == 'f') {
        ends[0] = memfd_create("answer", 0);
        sent = pwrite(ends[0], &how, 1, 0) == 1 && sendfile(client, ends[0], NULL, 1) == 1;
    } else {
        sent = pipe(ends) == 0 && write(ends[1], &how, 1) == 1 &&
               splice(ends[0], NULL, client, NULL, 1, 0) == 1;
        close(ends[1]);
    }
    close(ends[0]);
    return sent;
}

APART static bool answer(int client, char how)
{
    struct iovec part = {&how, 1};
    if (how == 's')
        usleep(SLOW_MICROS);
    if (how == 'v')
        return writev(client, &part, 1) == 1;
    if (how == 'm')
        return sendmsg(client, &(struct msghdr){.msg_iov = &part, .msg_iovlen = 1}, 0) == 1;
    return strchr("dfp", how) ? answer_through_descriptor(client, how)
                              : write(client, &how, 1) == 1;
}

APART static bool ask_upstream(char how)
{
    const int peer = connect_to(&upstream);
    const bool answered = write(peer, &how, 1) == 1 && read(peer, &how, 1) == 1;
    close(peer);
    return answered;
}

/* False once the client has gone, and then its descriptor is closed. */
static bool serve_one(int client)
{
    char how = 0;
    const bool served =
        read(client, &how, 1) == 1 && how != 'q' &&
        (upstream.any.sa_family ? ask_upstream(how) && answer(client, 'w') : answer(client, how));
    if (!served)
        close(client);
    return served;
}

static void *serve_all(void *client)
{
    while (serve_one((int)(intptr_t)client))
        continue;
    return NULL;
}

static void give_each_its_own(int listener, bool process)
{
    for (int client; (client = accept(listener, NULL, NULL)) >= 0;) {
        if (!process) {
            pthread_detach(start("client", client, serve_all));
        } else if (fork() == 0) {
            serve_all((void *)(intptr_t)client);
            _exit(0);
        } else {
            close(client);
        }
    }
}

static void watch(int operation, int descriptor, uint32_t how)
{
    epoll_ctl(poller, operation, descriptor,
              &(struct epoll_event){EPOLLIN | how, {.fd = descriptor}});
}

/* Accepts new clients, until a descriptor of another kind is ready. */
static int next_ready(int listener, uint32_t how)
{
    for (struct epoll_event event;;) {
        if (epoll_wait(poller, &event, 1, -1) != 1)
            continue;
        if (event.data.fd != listener)
            return event.data.fd;
        watch(EPOLL_CTL_ADD, accept(listener, NULL, NULL), how);
    }
}

static int queue[2];

static void *serve_from_queue(void *unused)
{
    for (int client; read(queue[0], &client, sizeof client) == sizeof client;)
        if (serve_one(client))
            watch(EPOLL_CTL_MOD, client, EPOLLONESHOT);
    return unused;
}

/* The queue is a pair of sockets, which must not be taken for a service. */
static void run_pool(int listener)
{
    check(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, queue) == 0, "socketpair");
    for (int i = 0; i < 2; i++)
        start("worker", i, serve_from_queue);
    for (;;) {
        const int client = next_ready(listener, EPOLLONESHOT);
        check(write(queue[1], &client, sizeof client) == sizeof client, "queue");
    }
}

/* With an upstream it never blocks on that, and has many requests open at once. */
static void run_loop(int listener)
{
    static int client_of[DESCRIPTORS_MAX];
    for (char how = 0;;) {
        const int ready = next_ready(listener, 0);
        if (!upstream.any.sa_family) {
            serve_one(ready);
        } else if (read(ready, &how, 1) != 1) {
            close(ready);
        } else if (client_of[ready]) {
            close(ready);
            answer(client_of[ready], 'w');
            client_of[ready] = 0;
        } else {
            const int peer = connect_to(&upstream);
            check(peer < DESCRIPTORS_MAX && write(peer, &how, 1) == 1, "upstream");
            client_of[peer] = ready;
            watch(EPOLL_CTL_ADD, peer, 0);
        }
    }
}

static struct {
    union address service;
    bool reconnect;
    char **words;
    pthread_barrier_t released;
    atomic_int answered;
    int64_t longest[256];
} clients;

static void *run_client(void *argument)
{
    const intptr_t number = (intptr_t)argument;
    int peer = clients.reconnect ? -1 : connect_to(&clients.service);
    pthread_barrier_wait(&clients.released);
    if (number == 0) {
        fputs("connected\n", stderr);
        while (getchar() != EOF)
            continue;
    }
    pthread_barrier_wait(&clients.released);
    for (const char *how = clients.words[number]; *how; how++) {
        char reply = 0;
        peer = clients.reconnect ? connect_to(&clients.service) : peer;
        const int64_t began = micros_on(CLOCK_MONOTONIC);
        check(write(peer, how, 1) == 1 && read(peer, &reply, 1) == (*how != 'q'), "ask");
        const int64_t took = micros_on(CLOCK_MONOTONIC) - began;
        clients.longest[number] = took > clients.longest[number] ? took : clients.longest[number];
        clients.answered++;
        if (clients.reconnect)
            close(peer);
        usleep(1000);
    }
    return NULL;
}

static int ask(int count, char **arguments)
{
    int64_t longest = 0;
    clients.service = address_of(arguments[0]);
    clients.reconnect = strcmp(arguments[1], "reconnect") == 0;
    clients.words = arguments + 2;
    pthread_barrier_init(&clients.released, NULL, (unsigned)count - 2);
    run_team("client", count - 2, run_client);
    for (int i = 0; i < count - 2; i++)
        longest = clients.longest[i] > longest ? clients.longest[i] : longest;
    printf("%d %lld\n", clients.answered, (long long)longest * 1000);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return EXIT_FAILURE;
    if (strcmp(argv[1], "ask") == 0)
        return argc < 5 ? EXIT_FAILURE : ask(argc - 2, argv + 2);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_IGN);
    if (argc > 3)
        upstream = address_of(argv[3]);
    const int listener = listen_on(argv[2]);
    poller = epoll_create1(0);
    watch(EPOLL_CTL_ADD, listener, 0);
    if (strcmp(argv[1], "pool") == 0)
        run_pool(listener);
    else if (strcmp(argv[1], "loop") == 0)
        run_loop(listener);
    else
        give_each_its_own(listener, strcmp(argv[1], "process") == 0);
    return EXIT_FAILURE;
}
