/* Usage: uring_server PORT [multishot] [direct] [sqpoll] [deferred]
 *
 * A server on loopback that accepts, reads, sends and closes through one io_uring. A request that
 * begins with "slow" keeps its loop busy, and one that begins with "last" closes its connection.
 *
 *   multishot   one accept for all connections, and one receive for all of a connection's requests
 *   direct      the ring's own descriptors, which the process does not have
 *   sqpoll      a thread of the kernel submits
 *   deferred    the ring's work is done only when the loop asks for completions */
#include <arpa/inet.h>
#include <err.h>
#include <liburing.h>

#include "../examples/example.h"

#define CONNECTIONS_MAX 256
#define BUFFERS 64
#define BUFFER_BYTES 256
#define STEP_BITS 8

enum step {
    STEP_OTHER,
    STEP_ACCEPT,
    STEP_RECEIVE,
    STEP_LAST_SEND,
};

static struct io_uring ring;
static char buffers[BUFFERS][BUFFER_BYTES];
static bool is_multishot, is_direct;
static int listener;

static struct io_uring_sqe *next_entry(void)
{
    struct io_uring_sqe *entry = io_uring_get_sqe(&ring);
    if (!entry)
        errx(1, "the ring is full");
    return entry;
}

static void mark(struct io_uring_sqe *entry, enum step step, int peer)
{
    io_uring_sqe_set_data64(entry, (uint64_t)peer << STEP_BITS | step);
    entry->flags |= is_direct && step != STEP_ACCEPT ? IOSQE_FIXED_FILE : 0;
}

static void provide(int buffer)
{
    struct io_uring_sqe *entry = next_entry();
    io_uring_prep_provide_buffers(entry, buffers[buffer], BUFFER_BYTES, 1, 0, buffer);
    io_uring_sqe_set_data64(entry, STEP_OTHER);
}

static void accept_next(void)
{
    struct io_uring_sqe *entry = next_entry();
    if (is_direct)
        io_uring_prep_accept_direct(entry, listener, NULL, NULL, 0, IORING_FILE_INDEX_ALLOC - 1);
    else
        io_uring_prep_accept(entry, listener, NULL, NULL, 0);
    entry->file_index = is_direct ? IORING_FILE_INDEX_ALLOC : 0;
    entry->ioprio |= is_multishot ? IORING_ACCEPT_MULTISHOT : 0;
    mark(entry, STEP_ACCEPT, 0);
}

static void receive_next(int peer)
{
    struct io_uring_sqe *entry = next_entry();
    io_uring_prep_recv(entry, peer, NULL, 0, 0);
    entry->ioprio |= is_multishot ? IORING_RECV_MULTISHOT : 0;
    entry->flags |= IOSQE_BUFFER_SELECT;
    entry->buf_group = 0;
    mark(entry, STEP_RECEIVE, peer);
}

static void close_peer(int peer)
{
    struct io_uring_sqe *entry = next_entry();
    if (is_direct)
        io_uring_prep_close_direct(entry, (unsigned)peer);
    else
        io_uring_prep_close(entry, peer);
    io_uring_sqe_set_data64(entry, STEP_OTHER);
}

APART static void check_stock(void)
{
    work(80000);
    __asm__ volatile("");
}

static void on_request(const struct io_uring_cqe *done, int peer)
{
    const int buffer = (int)(done->flags >> IORING_CQE_BUFFER_SHIFT);
    const bool is_last = strncmp(buffers[buffer], "last", strlen("last")) == 0;
    if (strncmp(buffers[buffer], "slow", strlen("slow")) == 0)
        check_stock();
    provide(buffer);
    struct io_uring_sqe *entry = next_entry();
    io_uring_prep_send(entry, peer, "served", strlen("served"), MSG_NOSIGNAL);
    mark(entry, is_last ? STEP_LAST_SEND : STEP_OTHER, peer);
    if (!(done->flags & IORING_CQE_F_MORE) && !is_last)
        receive_next(peer);
}

static void take(const struct io_uring_cqe *done)
{
    const enum step step = done->user_data & ((1 << STEP_BITS) - 1);
    const int peer = (int)(done->user_data >> STEP_BITS);
    if (step == STEP_ACCEPT && done->res < 0)
        errx(1, "cannot accept: %s", strerror(-done->res));
    if (step == STEP_ACCEPT)
        receive_next(done->res);
    if (step == STEP_ACCEPT && !(done->flags & IORING_CQE_F_MORE))
        accept_next();
    if (step == STEP_RECEIVE && done->res > 0)
        on_request(done, peer);
    else if (step == STEP_RECEIVE || step == STEP_LAST_SEND)
        close_peer(peer);
}

static bool has_word(char **words, const char *word)
{
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words;
}

int main(int argc, char **argv)
{
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons(argc > 1 ? (uint16_t)atoi(argv[1]) : 0),
                                        .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct io_uring_params setup = {.sq_thread_idle = 1};
    is_multishot = has_word(argv, "multishot");
    is_direct = has_word(argv, "direct");
    setup.flags |= has_word(argv, "sqpoll") ? IORING_SETUP_SQPOLL : 0;
    if (has_word(argv, "deferred"))
        setup.flags |= IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN;
    listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (const struct sockaddr *)&address, sizeof address) || listen(listener, 64))
        err(1, "cannot listen");
    if (io_uring_queue_init_params(CONNECTIONS_MAX, &ring, &setup) ||
        io_uring_register_files_sparse(&ring, CONNECTIONS_MAX))
        errx(1, "no io_uring");
    for (int buffer = 0; buffer < BUFFERS; buffer++)
        provide(buffer);
    accept_next();
    for (;;) {
        io_uring_submit_and_wait(&ring, 1);
        for (struct io_uring_cqe *done; io_uring_peek_cqe(&ring, &done) == 0;) {
            take(done);
            io_uring_cqe_seen(&ring, done);
        }
    }
}
