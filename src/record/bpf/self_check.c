#include "record/bpf/self_check.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/bpf/rings.h"

/* Between the steps, so that one's time cannot pass for another's. */
#define PAUSE_US 300
/* Some of the kernel's times are in microseconds. */
#define ROUNDING (2 * MICROSECOND)
/* Where a count of nested interrupts lies in preempt_count: it has moved up in recent kernels. */
#define HARDIRQ_MASK 0x000f0000U
#define HIGH_HARDIRQ_MASK 0x0f000000U
/* The check may be disturbed, as when a pause ends before its thread has gone to sleep. */
#define TRIES 3

struct interval {
    nanos from, to;
};

/* What we did. */
struct exchange {
    int listener, client, served;
    struct interval asked, answered;
};

static bool connect_to_self(struct exchange *exchange)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const struct timeval limit = {.tv_sec = 1}; /* a firewall may drop what goes over loopback */
    exchange->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    exchange->client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(exchange->listener, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(exchange->client, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    if (bind(exchange->listener, (void *)&address, size) != 0 ||
        listen(exchange->listener, 1) != 0 ||
        getsockname(exchange->listener, (void *)&address, &size) != 0 ||
        connect(exchange->client, (void *)&address, size) != 0)
        return false;
    exchange->served = accept4(exchange->listener, NULL, NULL, SOCK_CLOEXEC);
    return exchange->served >= 0;
}

static bool send_byte(int socket, struct interval *interval)
{
    usleep(PAUSE_US);
    interval->from = nanos_now();
    const bool is_sent = send(socket, "?", 1, MSG_NOSIGNAL) == 1;
    interval->to = nanos_now();
    usleep(PAUSE_US);
    return is_sent;
}

/* The second read is what shows the answer to the first. */
static bool ask_twice(struct exchange *exchange)
{
    struct interval again;
    char byte = 0;
    return send_byte(exchange->client, &exchange->asked) && read(exchange->served, &byte, 1) == 1 &&
           send_byte(exchange->served, &exchange->answered) &&
           send_byte(exchange->client, &again) && read(exchange->served, &byte, 1) == 1;
}

static bool is_within(uint64_t time, struct interval interval)
{
    return (nanos)time >= interval.from - ROUNDING && (nanos)time <= interval.to + ROUNDING;
}

/* Returns what is wrong; or NULL. */
static const char *judge_reads(const struct entries *entries, const struct exchange *exchange)
{
    const struct record *reads[2] = {0};
    size_t count = 0;
    bool is_served = false;
    VEC_EACH (entry, entries) {
        const struct record *record = &entry->record;
        if (record->kind == RECORD_INTRODUCTION && record->introduction.pid == getpid())
            is_served = record->introduction.role == RECORD_SERVED;
        if (record->kind == RECORD_TCP_READ && record->tid == gettid() && count < COUNT_OF(reads))
            reads[count++] = record;
    }
    if (count < COUNT_OF(reads) || !is_served)
        return "a read from a served socket";
    if (reads[0]->call != SYS_read || reads[0]->socket.descriptor != exchange->served)
        return "a thread's system call";
    if (!is_within(reads[0]->socket.arrived, exchange->asked))
        return "when a request arrived";
    const bool has_sent_one = reads[1]->socket.written - reads[0]->socket.written == 1;
    if (!has_sent_one || !is_within(reads[1]->socket.sent, exchange->answered))
        return "when an answer left";
    return NULL;
}

/* Our pauses are ended by a timer's interrupt. 0 if none seems to have been. */
static uint32_t learn_hardirq_mask(const struct entries *entries)
{
    uint32_t bits = 0;
    VEC_EACH (entry, entries)
        if (entry->record.kind == RECORD_WAKING && entry->record.waking.tid == gettid())
            bits |= entry->record.waking.preempt_count;
    const uint32_t mask = bits & HIGH_HARDIRQ_MASK ? HIGH_HARDIRQ_MASK : HARDIRQ_MASK;
    const uint32_t one_interrupt = mask & -mask;
    return (bits & mask) == one_interrupt ? mask : 0;
}

static bool try_once(struct programs *programs, struct error *error)
{
    struct exchange exchange = {.served = -1};
    struct rings rings;
    struct entries entries = {0};
    struct events losses = {0};
    rings_open(&rings, programs_maps(programs));
    const bool has_asked = connect_to_self(&exchange) && ask_twice(&exchange);
    const int cause = errno;
    close(exchange.served);
    close(exchange.client);
    close(exchange.listener);
    rings_read(&rings, &entries, &losses);
    const char *unseen = judge_reads(&entries, &exchange);
    const uint32_t mask = learn_hardirq_mask(&entries);
    programs_maps(programs)->tables->hardirq_mask = mask;
    rings_close(&rings);
    VEC_FREE(&entries);
    VEC_FREE(&losses);
    if (!has_asked)
        return FAIL(error, "BPF cannot be checked on the loopback device: %s", strerror(cause));
    if (unseen || !mask)
        return FAIL(error, "on this kernel BPF cannot tell %s", unseen ? unseen : "an interrupt");
    return true;
}

bool self_check(struct programs *programs, bool is_whole_machine, struct error *error)
{
    const uint32_t hooks = HOOK_TCP | HOOK_SCHEDULER;
    bool has_passed = false;
    programs_list(programs, getpid(), !is_whole_machine);
    if (programs_attach(programs, hooks) != hooks)
        error_format(error, "the kernel refuses to attach BPF: %s", strerror(errno));
    else
        for (int attempt = 0; attempt < TRIES && !has_passed; attempt++)
            has_passed = try_once(programs, error);
    programs_attach(programs, 0);
    programs_list(programs, getpid(), is_whole_machine);
    struct tables *tables = programs_maps(programs)->tables;
    memset(tables->introduced, 0, sizeof tables->introduced);
    return has_passed;
}
