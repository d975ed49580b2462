/* Usage: transports serve TRANSPORT PORT
 *        transports ask TRANSPORT PORT [fixed]
 *
 * A server on loopback with a thread for each connection, and a client that prints the nanoseconds
 * of its requests. TRANSPORT is tcp, mptcp or tls, which is the kernel's, with a key of zeros. One
 * request in ten is slow, unless the client is "fixed". */
#include <arpa/inet.h>
#include <err.h>
#include <linux/tls.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "example.h"

#ifndef IPPROTO_MPTCP
#define IPPROTO_MPTCP 262
#endif
#ifndef SOL_TLS
#define SOL_TLS 282
#endif

#define CONNECTIONS 2
#define REQUESTS_EACH 25
#define HEAD_BYTES 4
#define REQUEST_BYTES 12

static const char *transport;
static struct sockaddr_in address = {.sin_family = AF_INET};

static int open_socket(void)
{
    const int made = socket(AF_INET, SOCK_STREAM, strcmp(transport, "mptcp") ? 0 : IPPROTO_MPTCP);
    if (made < 0)
        err(1, "no socket for %s", transport);
    return made;
}

static void encrypt_if_asked(int peer)
{
    const struct tls12_crypto_info_aes_gcm_128 keys = {
        .info = {TLS_1_2_VERSION, TLS_CIPHER_AES_GCM_128}};
    if (strcmp(transport, "tls") == 0 && (setsockopt(peer, SOL_TCP, TCP_ULP, "tls", sizeof "tls") ||
                                          setsockopt(peer, SOL_TLS, TLS_TX, &keys, sizeof keys) ||
                                          setsockopt(peer, SOL_TLS, TLS_RX, &keys, sizeof keys)))
        err(1, "no kernel TLS");
}

APART static void check_stock(void)
{
    usleep(80000);
    work(10);
}

/* It reads the head and the rest apart, so that one record of TLS takes two reads. */
static void *answer(void *descriptor)
{
    const int peer = (int)(intptr_t)descriptor;
    char request[REQUEST_BYTES];
    encrypt_if_asked(peer);
    while (read(peer, request, HEAD_BYTES) == HEAD_BYTES &&
           read(peer, request + HEAD_BYTES, REQUEST_BYTES - HEAD_BYTES) > 0) {
        if (memcmp(request, "slow", HEAD_BYTES) == 0)
            check_stock();
        if (write(peer, "served", strlen("served")) < 0)
            break;
    }
    close(peer);
    return NULL;
}

static void serve(void)
{
    const int listener = open_socket();
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 16))
        err(1, "cannot listen");
    for (int peer; (peer = accept(listener, NULL, NULL)) >= 0;)
        pthread_detach(start("answerer", peer, answer));
}

static void ask(bool fixed)
{
    const int peer = open_socket();
    char served[16];
    if (connect(peer, (struct sockaddr *)&address, sizeof address))
        err(1, "cannot connect");
    encrypt_if_asked(peer);
    for (int i = 0; i < REQUESTS_EACH; i++) {
        usleep(5000);
        const int64_t began = micros_on(CLOCK_MONOTONIC);
        const char *request = !fixed && i % 10 == 5 ? "slow request" : "fast request";
        if (write(peer, request, REQUEST_BYTES) < 0 || read(peer, served, sizeof served) <= 0)
            err(1, "no answer");
        printf("%lld000\n", (long long)(micros_on(CLOCK_MONOTONIC) - began));
    }
    close(peer);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        errx(2, "usage: transports serve|ask TRANSPORT PORT [fixed]");
    transport = argv[2];
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address.sin_port = htons((uint16_t)atoi(argv[3]));
    if (strcmp(argv[1], "serve") == 0)
        serve();
    for (int i = 0; i < CONNECTIONS; i++)
        ask(is_fixed(argc - 3, argv + 3));
}
