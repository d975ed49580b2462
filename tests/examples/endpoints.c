/* Usage: endpoints tcp|PATH read|readv|recvmsg|peek ROUNDS FILE...
 *
 * A server that knows no protocol, and a client in a child process. Once they are connected it
 * prints a line, and the client waits for the end of its input. It then sends each file as a
 * request, so many times over. A request with "slow" in it takes 150 ms. Every answer is the one
 * with which MySQL gives a statement the number 7. */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "example.h"

#define SLOW_MICROS 150000
#define REQUEST_BYTES_MAX 8192
#define FILES_MAX 16

static const char ANSWER[16] = {12, 0, 0, 1, 0, 7};

static ssize_t take(int socket, const char *how, struct iovec buffer)
{
    if (strcmp(how, "readv") == 0)
        return readv(socket, &buffer, 1);
    if (strcmp(how, "recvmsg") == 0)
        return recvmsg(socket, &(struct msghdr){.msg_iov = &buffer, .msg_iovlen = 1}, 0);
    if (strcmp(how, "peek") == 0 && recv(socket, buffer.iov_base, 1, MSG_PEEK) < 0)
        return -1;
    return read(socket, buffer.iov_base, buffer.iov_len);
}

APART static void serve(int socket, const char *how)
{
    static char request[REQUEST_BYTES_MAX];
    for (ssize_t length;
         (length = take(socket, how, (struct iovec){request, sizeof request})) > 0;) {
        if (memmem(request, (size_t)length, "slow", 4))
            usleep(SLOW_MICROS);
        if (write(socket, ANSWER, sizeof ANSWER) < 0)
            err(EXIT_FAILURE, "answering");
    }
}

static void ask(int socket, long rounds, char **files, int count)
{
    static char requests[FILES_MAX][REQUEST_BYTES_MAX];
    ssize_t lengths[FILES_MAX];
    char answer[sizeof ANSWER];
    for (int i = 0; i < count; i++)
        if ((lengths[i] = read(open(files[i], O_RDONLY), requests[i], REQUEST_BYTES_MAX)) <= 0)
            err(EXIT_FAILURE, "%s", files[i]);
    while (getchar() != EOF)
        continue;
    for (long i = 0; i < rounds * count; i++)
        if (write(socket, requests[i % count], (size_t)lengths[i % count]) < 0 ||
            read(socket, answer, sizeof answer) <= 0)
            err(EXIT_FAILURE, "asking");
}

int main(int argc, char **argv)
{
    if (argc < 5 || argc - 4 > FILES_MAX)
        errx(EXIT_FAILURE, "the usage is at the top of endpoints.c");
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_un local;
    } address = {.v4 = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}}};
    socklen_t size = sizeof address.local;
    if (strcmp(argv[1], "tcp") != 0) {
        address.local = (struct sockaddr_un){.sun_family = AF_UNIX};
        snprintf(address.local.sun_path, sizeof address.local.sun_path, "%s", argv[1]);
        unlink(argv[1]);
    }
    const int listener = socket(address.any.sa_family, SOCK_STREAM, 0);
    if (bind(listener, &address.any, size) != 0 || listen(listener, 1) != 0 ||
        getsockname(listener, &address.any, &size) != 0)
        err(EXIT_FAILURE, "listening");
    if (fork() == 0) {
        const int client = socket(address.any.sa_family, SOCK_STREAM, 0);
        if (connect(client, &address.any, size) != 0)
            err(EXIT_FAILURE, "connecting");
        ask(client, strtol(argv[3], NULL, 10), argv + 4, argc - 4);
        return 0;
    }
    const int served = accept(listener, NULL, NULL);
    puts("connected");
    fflush(stdout);
    serve(served, argv[2]);
    close(served);
    return wait(NULL) < 0;
}
