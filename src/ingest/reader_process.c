/* The child fills the slots of a shared ring, and sends the names and frames that are new down a
 * socket with word of each. Their ids are its own, so every one is checked and translated. */
#include "ingest/reader_process.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/progress.h"
#include "track/order/blocked_reasons.h"
#include "track/order/missing_switches.h"
#include "track/order/sorter.h"

/* Each slot wakes the other process, so they are few and large. */
#define SLOT_EVENTS 16384
#define SLOTS 8
#define PREFETCH_EVENTS 16
/* A library may loop for ever on a damaged file. */
#define CPU_SECONDS_A_BATCH 20

struct message {
    uint32_t events, frames;
    uint64_t name_bytes;
    name_id format;
    bool last, failed;
    int64_t counters[COUNTER_COUNT];
};

/* What the child notes when it ends before its last message. */
enum early_end {
    END_UNEXPLAINED, /* it had no chance to say, as when it is killed */
    END_OUT_OF_MEMORY,
    END_CRASHED, /* or it ran for too long without an event */
};

struct ring {
    struct event slots[SLOTS][SLOT_EVENTS];
    struct error error;
    enum early_end early_end;
};

struct transfer {
    int socket;
    struct ring *ring;
    struct trace *trace;
    uint64_t batches;
    bool finished; /* the last message has come */
    struct buffer bytes;
    /* The child's: what it has yet to send. */
    uint32_t filled;
    size_t names_sent, frames_sent;
    /* Ours: by the child's ids. */
    struct id_map names, stacks;
};

/* In the child, for its handlers. */
static struct ring *own_ring;

/* Runs before the parent's exit handlers could, which would remove the parent's files. */
static void note_exit(void)
{
    own_ring->early_end = errno == ENOMEM ? END_OUT_OF_MEMORY : END_UNEXPLAINED;
    _exit(EXIT_FAILURE);
}

/* The handler is reset as it is called, so the signal that it raises ends the process. */
static void note_crash(int number, siginfo_t *info, void *context)
{
    (void)context;
    const bool sent_by_another = info->si_code <= 0 && info->si_pid != getpid();
    if (!sent_by_another)
        own_ring->early_end = errno == ENOMEM ? END_OUT_OF_MEMORY : END_CRASHED;
    raise(number);
}

static void watch_for_early_end(struct ring *ring, bool expects_crashes)
{
    static const int SIGNALS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT, SIGXCPU};
    const struct sigaction action = {.sa_sigaction = note_crash,
                                     .sa_flags = (int)(SA_SIGINFO | SA_RESETHAND)};
    own_ring = ring;
    atexit(note_exit);
    for (size_t i = 0; expects_crashes && i < COUNT_OF(SIGNALS); i++)
        sigaction(SIGNALS[i], &action, NULL);
}

/* A signal, even one that only stops the process for a while, may cut a transfer short. */
static bool send_all(int socket, const char *bytes, size_t size)
{
    while (size) {
        const ssize_t sent = TEMP_FAILURE_RETRY(send(socket, bytes, size, MSG_NOSIGNAL));
        if (sent < 0)
            return false;
        bytes += sent;
        size -= (size_t)sent;
    }
    return true;
}

static bool receive(const struct transfer *transfer, void *bytes, size_t size)
{
    while (size && !progress_signal()) {
        const ssize_t got = recv(transfer->socket, bytes, size, MSG_WAITALL);
        if (got == 0 || (got < 0 && errno != EINTR))
            return false;
        bytes = (char *)bytes + MAX(got, 0);
        size -= (size_t)MAX(got, 0);
    }
    return size == 0;
}

static void allow_cpu_time(void)
{
    struct rusage usage;
    struct rlimit limit;
    if (getrusage(RUSAGE_SELF, &usage) != 0 || getrlimit(RLIMIT_CPU, &limit) != 0)
        return;
    limit.rlim_cur = MIN(limit.rlim_max, (rlim_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
                                                  CPU_SECONDS_A_BATCH));
    setrlimit(RLIMIT_CPU, &limit);
}

static bool send_batch(struct transfer *transfer, bool last, bool failed)
{
    const struct trace *trace = transfer->trace;
    struct message message = {transfer->filled,
                              (uint32_t)(trace->stacks.frames.count - transfer->frames_sent),
                              0,
                              trace->format,
                              last,
                              failed,
                              {0}};
    memcpy(message.counters, trace->counters, sizeof message.counters);
    transfer->bytes.count = 0;
    buffer_add(&transfer->bytes, &message, sizeof message);
    for (; transfer->names_sent < trace->names.texts.count; transfer->names_sent++)
        buffer_add(&transfer->bytes, trace->names.texts.items[transfer->names_sent],
                   strlen(trace->names.texts.items[transfer->names_sent]) + 1);
    ((struct message *)transfer->bytes.items)->name_bytes = transfer->bytes.count - sizeof message;
    for (; transfer->frames_sent < trace->stacks.frames.count; transfer->frames_sent++)
        buffer_add(&transfer->bytes, &trace->stacks.frames.items[transfer->frames_sent],
                   sizeof(struct frame));
    transfer->filled = 0;
    char freed = 0;
    return send_all(transfer->socket, transfer->bytes.items, transfer->bytes.count) &&
           (++transfer->batches < SLOTS || last || receive(transfer, &freed, 1));
}

static bool fill_slots(void *receiver, const struct event *events, size_t count)
{
    struct transfer *transfer = receiver;
    for (size_t taken = 0; count; events += taken, count -= taken) {
        taken = MIN(count, SLOT_EVENTS - transfer->filled);
        memcpy(transfer->ring->slots[transfer->batches % SLOTS] + transfer->filled, events,
               taken * sizeof *events);
        transfer->filled += (uint32_t)taken;
        if (transfer->filled == SLOT_EVENTS && !send_batch(transfer, false, false))
            return false;
    }
    return true;
}

/* The stages that put events in order. Either process may run them. */
struct ordering {
    struct sorter *sorter;
    struct missing_switches *arrivals;
    struct blocked_reasons reasons;
};

/* Returns the sink that leads through them to `next`. */
static struct event_sink begin_ordering(struct ordering *ordering, struct trace *trace,
                                        struct event_sink next)
{
    ordering->sorter = sorter_new(trace, next);
    ordering->arrivals = mem_alloc(1, sizeof *ordering->arrivals);
    ordering->arrivals->trace = trace;
    ordering->arrivals->next = sorter_sink(ordering->sorter);
    ordering->reasons.next = missing_switches_sink(ordering->arrivals);
    return blocked_reasons_sink(&ordering->reasons);
}

/* Sends the events that are still held, if all has been `done` so far. */
static bool end_ordering(struct ordering *ordering, bool done)
{
    if (!ordering->sorter)
        return done;
    done = done && sorter_finish(ordering->sorter);
    sorter_free(ordering->sorter);
    free(ordering->arrivals);
    return done;
}

static bool keep_allowance(void *receiver, const struct event *events, size_t count)
{
    const struct event_sink *next = receiver;
    static unsigned calls;
    if (calls++ % 64 == 0)
        allow_cpu_time();
    return next->take(next->receiver, events, count);
}

_Noreturn static void run_child(const struct importer *importer, struct input *input,
                                struct transfer *transfer)
{
    struct trace trace;
    trace_init(&trace);
    transfer->trace = &trace;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    watch_for_early_end(transfer->ring, importer->crashes_on_damage);
    allow_cpu_time();
    struct ordering ordering = {0};
    struct event_sink sink = {fill_slots, transfer};
    if (!importer->is_slow)
        sink = begin_ordering(&ordering, &trace, sink);
    const bool done = end_ordering(
        &ordering, importer->read(input, &trace, (struct event_sink){keep_allowance, &sink},
                                  &transfer->ring->error));
    trace.counters[COUNTER_CUT_SHORT] |= input->cut;
    const bool cancelled = !progress_check(&transfer->ring->error);
    _exit(!send_batch(transfer, true, !done || cancelled));
}

static bool receive_batch(struct transfer *transfer, struct message *message)
{
    struct trace *trace = transfer->trace;
    if (!receive(transfer, message, sizeof *message) || message->events > SLOT_EVENTS ||
        message->name_bytes > INT32_MAX)
        return false;
    VEC_RESERVE(&transfer->bytes, message->name_bytes + 1);
    transfer->bytes.items[message->name_bytes] = '\0';
    if (!receive(transfer, transfer->bytes.items, message->name_bytes))
        return false;
    for (size_t at = 0; at < message->name_bytes; at += strlen(transfer->bytes.items + at) + 1)
        VEC_PUSH(&transfer->names, names_intern(&trace->names, transfer->bytes.items + at));
    VEC_RESERVE(&transfer->bytes, message->frames * sizeof(struct frame) + 1);
    struct frame *frames = (struct frame *)transfer->bytes.items;
    if (!receive(transfer, frames, message->frames * sizeof *frames))
        return false;
    for (struct frame *frame = frames; frame < frames + message->frames; frame++) {
        id_translate(&transfer->stacks, &frame->caller);
        id_translate(&transfer->names, &frame->function);
        id_translate(&transfer->names, &frame->module);
        id_translate(&transfer->names, &frame->file);
        id_translate(&transfer->names, &frame->build_id);
        VEC_PUSH(&transfer->stacks, stacks_add(&trace->stacks, frame));
    }
    for (enum counter i = 0; i < COUNTER_COUNT; i++)
        trace->counters[i] = message->counters[i] ? message->counters[i] : trace->counters[i];
    trace->format = message->format;
    id_translate(&transfer->names, &trace->format);
    return true;
}

static bool take_batches(struct transfer *transfer, struct event_sink sink, struct error *error)
{
    struct message message = {0};
    VEC_PUSH(&transfer->names, 0);
    VEC_PUSH(&transfer->stacks, 0);
    while (!message.last && receive_batch(transfer, &message)) {
        struct event *events = transfer->ring->slots[transfer->batches++ % SLOTS];
        for (uint32_t i = 0; i < message.events; i++) {
            __builtin_prefetch(&events[(i + PREFETCH_EVENTS) % SLOT_EVENTS],
                               1); /* they come from another CPU's cache */
            event_translate_names(&events[i], &transfer->names);
            id_translate(&transfer->stacks, &events[i].stack);
        }
        if (!sink.take(sink.receiver, events, message.events))
            return false;
        send_all(transfer->socket, "", 1);
    }
    transfer->finished = message.last;
    return progress_check(error) &&
           (!message.failed || FAIL(error, "%.1000s", transfer->ring->error.text));
}

/* The child ended with `status` before its last message. What it had sent is kept only if damage
 * in the file ended it, since any other part of a trace would pass for the whole. */
static bool judge_early_end(const struct transfer *transfer, const struct input *input, int status,
                            struct error *error)
{
    if (transfer->ring->early_end == END_OUT_OF_MEMORY)
        return FAIL(error, "reading it ran out of memory; free some, or raise the limit");
    if (transfer->ring->early_end == END_CRASHED) {
        transfer->trace->counters[COUNTER_CUT_SHORT] = 1;
        return input_check_readable(input, error) &&
               (transfer->batches ||
                FAIL(error,
                     "it is cut short or damaged, so much that reading it failed; copy it again"));
    }
    if (!WIFSIGNALED(status))
        return FAIL(error, "the process that was reading it failed; try again");
    return FAIL(error, "the process that was reading it was ended by signal %d (%s)%s; try again",
                WTERMSIG(status), strsignal(WTERMSIG(status)),
                WTERMSIG(status) == SIGKILL ? ", perhaps for lack of memory" : "");
}

bool reader_process_read(const struct importer *importer, struct input *input, struct trace *trace,
                         struct event_sink sink, struct error *error)
{
    int sockets[2];
    struct transfer transfer = {.trace = trace,
                                .ring = mmap(NULL, sizeof *transfer.ring, PROT_READ | PROT_WRITE,
                                             MAP_SHARED | MAP_ANONYMOUS, -1, 0)};
    if (transfer.ring == MAP_FAILED ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return FAIL(error, "cannot start reading: %s", strerror(errno));
    const pid_t child = fork();
    const int error_number = errno;
    close(sockets[child != 0]);
    transfer.socket = sockets[child == 0];
    if (child == 0)
        run_child(importer, input, &transfer);
    struct ordering ordering = {0};
    if (importer->is_slow)
        sink = begin_ordering(&ordering, trace, sink);
    bool done = child > 0 ? take_batches(&transfer, sink, error)
                          : FAIL(error, "cannot start reading: %s", strerror(error_number));
    /* A child that closed its socket is already exiting, and keeps its status. */
    int status = 0;
    if (child > 0 && kill(child, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    done = done && (transfer.finished || judge_early_end(&transfer, input, status, error));
    done = end_ordering(&ordering, done);
    close(transfer.socket);
    munmap(transfer.ring, sizeof *transfer.ring);
    VEC_FREE(&transfer.bytes);
    VEC_FREE(&transfer.names);
    VEC_FREE(&transfer.stacks);
    return done;
}
