/* Usage: load ADDRESS --request FILE --until TEXT [OPTION...]
 *
 * Sends a fixed number of requests, and prints how long each took in nanoseconds, one a line. That
 * is from its first byte until the last byte of its answer. It knows no protocol: a request is the
 * bytes of a file, and an answer is complete once it contains TEXT.
 *
 * ADDRESS is 127.0.0.1:PORT, [::1]:PORT or the path of a Unix socket. In a network namespace that
 * wire.c has joined to another, it may also be 192.0.2.1:PORT, the near end of that wire.
 *
 *   --clients N     connections at once, each with one request at a time (1)
 *   --each N        requests from each client (1)
 *   --pause MS      before each request (0)
 *   --reconnect     a connection for each request, which the server closes
 *   --greeting      the server speaks first
 *   --setup FILE    a request that begins each connection, such as a login; may be repeated
 *   --rare FILE     what the first client sends instead, once in every N requests
 *   --every N
 *   --slow-send MS  stop for that long before the last byte of each request
 *   --window BYTES  a receive buffer of that size
 *   --slow-read MS  stop for that long after each read of an answer */
#include <arpa/inet.h>
#include <err.h>
#include <getopt.h>
#include <net/if.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define CLIENTS_MAX 64
#define REQUESTS_MAX 10000
#define SETUPS_MAX 4
#define MILLISECONDS_MAX 5000
#define MESSAGE_MAX 4096
#define ANSWER_MAX 65536
#define TIMEOUT_SECONDS 10

struct message {
    char bytes[MESSAGE_MAX];
    size_t size;
};

static struct {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
    } address;
    socklen_t address_size;
    struct message request, rare, setups[SETUPS_MAX];
    const char *until;
    int clients, each, every, pause_ms, send_pause_ms, read_pause_ms, setup_count, window;
    bool reconnect, greeting;
} plan = {.clients = 1, .each = 1, .every = 1};

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static void send_all(int peer, const char *bytes, size_t size)
{
    if (send(peer, bytes, size, MSG_NOSIGNAL) != (ssize_t)size)
        err(1, "cannot send");
}

/* Returns when the answer's last byte came. Any bytes at all contain an empty `until`. */
static int64_t receive(int peer, const char *until, bool to_the_close)
{
    char answer[ANSWER_MAX];
    size_t size = 0;
    int64_t last_byte = 0;
    bool complete = false;
    while (!complete || to_the_close) {
        const ssize_t got = recv(peer, answer + size, sizeof answer - size, 0);
        if (got == 0 && complete)
            break;
        if (got <= 0)
            errx(1, "no '%s' in the answer: %.*s", until, (int)size, answer);
        last_byte = now();
        complete = complete || memmem(answer, size + got, until, strlen(until));
        size = complete ? 0 : size + got;
        if (size > ANSWER_MAX / 2) {
            memmove(answer, answer + size - MESSAGE_MAX, MESSAGE_MAX);
            size = MESSAGE_MAX;
        }
        if (plan.read_pause_ms)
            usleep(plan.read_pause_ms * 1000);
    }
    return last_byte;
}

static void exchange(int peer, const struct message *message, bool is_setup)
{
    const size_t held_back = plan.send_pause_ms && !is_setup ? 1 : 0;
    const int64_t began = now();
    send_all(peer, message->bytes, message->size - held_back);
    if (held_back) {
        usleep(plan.send_pause_ms * 1000);
        send_all(peer, message->bytes + message->size - held_back, held_back);
    }
    const int64_t ended =
        is_setup ? receive(peer, "", false) : receive(peer, plan.until, plan.reconnect);
    printf("%lld\n", (long long)(ended - began));
}

static int open_connection(void)
{
    const struct timeval timeout = {.tv_sec = TIMEOUT_SECONDS};
    const int peer = socket(plan.address.any.sa_family, SOCK_STREAM, 0);
    if (peer < 0 || setsockopt(peer, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) ||
        setsockopt(peer, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) ||
        (plan.window &&
         setsockopt(peer, SOL_SOCKET, SO_RCVBUF, &plan.window, sizeof plan.window)) ||
        connect(peer, &plan.address.any, plan.address_size))
        err(1, "cannot connect");
    if (plan.greeting)
        receive(peer, "", false);
    for (int i = 0; i < plan.setup_count; i++)
        exchange(peer, &plan.setups[i], true);
    return peer;
}

static void *run_client(void *argument)
{
    const bool sends_rare = (intptr_t)argument == 0 && plan.rare.size;
    int peer = plan.reconnect ? -1 : open_connection();
    for (int i = 0; i < plan.each; i++) {
        usleep(plan.pause_ms * 1000);
        if (plan.reconnect)
            peer = open_connection();
        const bool rare = sends_rare && i % plan.every == plan.every / 2;
        exchange(peer, rare ? &plan.rare : &plan.request, false);
        if (plan.reconnect)
            close(peer);
    }
    if (!plan.reconnect)
        close(peer);
    return NULL;
}

static int number_up_to(const char *text, int most)
{
    char *end;
    const long number = strtol(text, &end, 10);
    if (*end || number < 1 || number > most)
        errx(2, "%s is not a number from 1 to %d", text, most);
    return (int)number;
}

static void read_message(struct message *message, const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        err(2, "%s", path);
    message->size = fread(message->bytes, 1, MESSAGE_MAX, file);
    if (!message->size || !feof(file))
        errx(2, "%s is empty, or not shorter than %d bytes", path, MESSAGE_MAX);
    fclose(file);
}

/* Only loopback and the wire can be spelled, so that no mistake sends load to another machine. */
static void read_address(const char *text)
{
    static const char V4[] = "127.0.0.1:", V6[] = "[::1]:", WIRE[] = "192.0.2.1:";
    const bool is_on_wire = !strncmp(text, WIRE, strlen(WIRE)) && if_nametoindex("wire");
    if (is_on_wire || !strncmp(text, V4, strlen(V4))) {
        plan.address.v4.sin_family = AF_INET;
        plan.address.v4.sin_addr.s_addr = inet_addr(is_on_wire ? "192.0.2.1" : "127.0.0.1");
        plan.address.v4.sin_port = htons(number_up_to(strchr(text, ':') + 1, UINT16_MAX));
        plan.address_size = sizeof plan.address.v4;
    } else if (!strncmp(text, V6, strlen(V6))) {
        plan.address.v6.sin6_family = AF_INET6;
        plan.address.v6.sin6_addr = in6addr_loopback;
        plan.address.v6.sin6_port = htons(number_up_to(text + strlen(V6), UINT16_MAX));
        plan.address_size = sizeof plan.address.v6;
    } else if (*text == '/' && strlen(text) < sizeof plan.address.local.sun_path) {
        plan.address.local.sun_family = AF_UNIX;
        memcpy(plan.address.local.sun_path, text, strlen(text));
        plan.address_size = sizeof plan.address.local;
    } else {
        errx(2, "%s is neither a port on loopback nor the path of a socket", text);
    }
}

static void read_option(int letter)
{
    switch (letter) {
    case 'r':
        read_message(&plan.request, optarg);
        break;
    case 'R':
        read_message(&plan.rare, optarg);
        break;
    case 's':
        if (plan.setup_count == SETUPS_MAX)
            errx(2, "more than %d of --setup", SETUPS_MAX);
        read_message(&plan.setups[plan.setup_count++], optarg);
        break;
    case 'u':
        plan.until = optarg;
        break;
    case 'c':
        plan.clients = number_up_to(optarg, CLIENTS_MAX);
        break;
    case 'n':
        plan.each = number_up_to(optarg, REQUESTS_MAX);
        break;
    case 'e':
        plan.every = number_up_to(optarg, REQUESTS_MAX);
        break;
    case 'p':
        plan.pause_ms = number_up_to(optarg, MILLISECONDS_MAX);
        break;
    case 'd':
        plan.send_pause_ms = number_up_to(optarg, MILLISECONDS_MAX);
        break;
    case 'S':
        plan.read_pause_ms = number_up_to(optarg, MILLISECONDS_MAX);
        break;
    case 'w':
        plan.window = number_up_to(optarg, ANSWER_MAX);
        break;
    case 'C':
        plan.reconnect = true;
        break;
    case 'g':
        plan.greeting = true;
        break;
    default:
        exit(2);
    }
}

int main(int argc, char **argv)
{
    static const struct option OPTIONS[] = {
        {"request", required_argument, NULL, 'r'},   {"rare", required_argument, NULL, 'R'},
        {"setup", required_argument, NULL, 's'},     {"until", required_argument, NULL, 'u'},
        {"clients", required_argument, NULL, 'c'},   {"each", required_argument, NULL, 'n'},
        {"every", required_argument, NULL, 'e'},     {"pause", required_argument, NULL, 'p'},
        {"slow-send", required_argument, NULL, 'd'}, {"reconnect", no_argument, NULL, 'C'},
        {"greeting", no_argument, NULL, 'g'},        {"slow-read", required_argument, NULL, 'S'},
        {"window", required_argument, NULL, 'w'},    {0},
    };
    for (int letter; (letter = getopt_long(argc, argv, "", OPTIONS, NULL)) != -1;)
        read_option(letter);
    if (optind != argc - 1 || !plan.request.size || !plan.until)
        errx(2, "usage: load ADDRESS --request FILE --until TEXT [OPTION...]");
    read_address(argv[optind]);

    pthread_t clients[CLIENTS_MAX];
    const int count = plan.clients;
    for (intptr_t i = 0; i < count; i++)
        if (pthread_create(&clients[i], NULL, run_client, (void *)i))
            errx(1, "cannot start a client");
    for (int i = 0; i < count; i++)
        pthread_join(clients[i], NULL);
    return 0;
}
