/* Answers a request to attach as JDK 8 does, but stops itself when the signal comes. It prints
 * "thread dump" if the request is then missing or another user's, and "stranger" if another user
 * connects. Name it libjvm.so, so that it is taken for a JVM. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "example.h"

static void take_signal(int number)
{
    (void)number;
}

static void await_request(void)
{
    sigset_t quit;
    sigset_t before;
    sigemptyset(&quit);
    sigaddset(&quit, SIGQUIT);
    sigprocmask(SIG_BLOCK, &quit, &before);
    signal(SIGQUIT, take_signal);
    prctl(PR_SET_NAME, "Signal Dispatch");
    puts("ready");
    sigsuspend(&before);
    raise(SIGSTOP);
    char path[64];
    struct stat request;
    snprintf(path, sizeof path, "/tmp/.attach_pid%d", getpid());
    if (stat(path, &request) != 0 || request.st_uid != geteuid())
        puts("thread dump");
}

static void answer(int client)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    if (peer.uid != geteuid() || peer.gid != getegid())
        puts("stranger");
    /* A command has five words, each ended by a NUL. */
    char letter = 0;
    for (int words = 0; words < 5 && read(client, &letter, 1) == 1;)
        words += !letter;
    send(client, "0\n0\n", 4, MSG_NOSIGNAL);
    close(client);
}

int main(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    setvbuf(stdout, NULL, _IOLBF, 0);
    await_request();
    snprintf(address.sun_path, sizeof address.sun_path, "/tmp/.java_pid%d", getpid());
    const int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, 4) != 0)
        return EXIT_FAILURE;
    for (int client; (client = accept(listener, NULL, NULL)) >= 0;)
        answer(client);
    return EXIT_FAILURE;
}
