/* Waits through the less usual forms of calls, each on a thread that is named for it. The first
 * thread releases them all after 100 ms. */
#undef _FORTIFY_SOURCE
#define _FORTIFY_SOURCE 2
#define _FILE_OFFSET_BITS 64
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <threads.h>

#include "example.h"

#define FILE_BYTES (1 << 20)

static int quiet_pair[2], full_pair[2], queue[2];
static volatile size_t wanted = 1;
static mtx_t c11_lock;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ready = PTHREAD_COND_INITIALIZER;
static int rounds;

static void *receive(void *unused)
{
    char bytes[8];
    recv(quiet_pair[0], bytes, wanted, 0); /* fortified */
    return unused;
}

static void *send_file(void *unused)
{
    const int file = memfd_create("sent", 0);
    off_t at = ftruncate(file, FILE_BYTES);
    while (at < FILE_BYTES && sendfile(full_pair[0], file, &at, FILE_BYTES) > 0)
        continue;
    close(full_pair[0]);
    return unused;
}

/* Its frames together are larger than what a profiler copies of a stack. */
APART static int descend(int depth) // NOLINT(misc-no-recursion)
{
    char bytes[1000] = "";
    return depth ? descend(depth - 1) * 2 + (int)strnlen(bytes, wanted)
                 : pthread_mutex_lock(&lock) + pthread_mutex_unlock(&lock) + bytes[wanted];
}

static void *go_deep(void *unused)
{
    return descend(60) ? NULL : unused;
}

static void *read_pipe(void *unused)
{
    char bytes[8];
    return read(queue[0], bytes, wanted) > 0 ? NULL : unused;
}

static int lock_c11(void *unused)
{
    pthread_setname_np(pthread_self(), "c11");
    mtx_lock(&c11_lock); /* c11 */
    mtx_unlock(&c11_lock);
    return unused != NULL;
}

APART static void await_round(int round)
{
    pthread_mutex_lock(&lock);
    while (rounds <= round)
        pthread_cond_wait(&ready, &lock);
    pthread_mutex_unlock(&lock);
}

/* Its two calls have the same depth, so only the return address tells their stacks apart. */
static void *consume(void *unused)
{
    for (int round = 0; round < 10; round += 2) {
        await_round(round);     /* even */
        await_round(round + 1); /* odd */
    }
    return unused;
}

static void produce(void)
{
    const pthread_t consumer = start("consumer", -1, consume);
    for (int i = 0; i < 10; i++) {
        usleep(10000);
        pthread_mutex_lock(&lock);
        rounds++;
        pthread_mutex_unlock(&lock);
        pthread_cond_signal(&ready); /* signalled */
    }
    pthread_join(consumer, NULL);
}

int main(void)
{
    static char bytes[FILE_BYTES];
    thrd_t c11;
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, quiet_pair) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM, 0, full_pair) != 0 || pipe(queue) != 0)
        return EXIT_FAILURE;
    mtx_init(&c11_lock, mtx_plain);
    mtx_lock(&c11_lock);
    pthread_mutex_lock(&lock);
    thrd_create(&c11, lock_c11, NULL);
    const pthread_t threads[] = {start("fortified", -1, receive), start("sender", -1, send_file),
                                 start("deep", -1, go_deep), start("piped", -1, read_pipe)};
    thrd_sleep(&(struct timespec){0, 100000000}, NULL);
    mtx_unlock(&c11_lock);
    pthread_mutex_unlock(&lock);
    if (send(quiet_pair[1], "x", 1, 0) != 1 || write(queue[1], "x", 1) != 1)
        return EXIT_FAILURE;
    while (read(full_pair[1], bytes, sizeof bytes) > 0)
        continue;
    thrd_join(c11, NULL);
    for (size_t i = 0; i < sizeof threads / sizeof *threads; i++)
        pthread_join(threads[i], NULL);
    produce();
}
