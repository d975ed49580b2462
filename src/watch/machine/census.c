/* The counter sends a report twice a second: some messages of tallies, and then one that ends the
 * period. A view that is stopped misses reports, and holds nobody up. */
#include "watch/machine/census.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/recorder.h"
#include "watch/machine/services.h"

#define REPORT_EVERY (SECOND / 2)
#define TALLIES_A_MESSAGE 512
/* Room for the reports of a few seconds, in which the view may be busy. */
#define CHANNEL_BYTES (4 << 20)
/* A length keeps this many of its leading bits, so it is within 2% of the truth. */
#define LENGTH_BITS 6

struct message {
    enum {
        MESSAGE_BEGAN,
        MESSAGE_TALLIES,
        MESSAGE_PERIOD,
        MESSAGE_FAILED,
    } kind;
    bool is_sampled;
    uint32_t count;
    union {
        struct error text;
        struct census_period period;
        struct request_tally tallies[TALLIES_A_MESSAGE];
    };
};

struct counting_process {
    int channel;
    struct recorder *recorder;
    struct tallies tallies;
    struct map by_length;
    nanos since;
    nanos left_out;       /* how much of the time since then a source that samples has not seen */
    nanos left_out_since; /* the part that has not been added to that; 0 while it sees */
    nanos open_at;        /* when the source last told of open requests */
};

static void send_message(int channel, const struct message *message)
{
    const size_t bytes = message->kind == MESSAGE_TALLIES
                             ? message->count * sizeof *message->tallies
                             : sizeof message->text;
    send(channel, message, offsetof(struct message, tallies) + bytes, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void add_tally(struct counting_process *counter, struct request_tally tally)
{
    const int shift = MAX(64 - __builtin_clzll((uint64_t)tally.length | 1) - LENGTH_BITS, 0);
    const uint64_t leading = (uint64_t)tally.length >> shift;
    const uint32_t count = tally.count;
    VEC_RESERVE(&counter->tallies, counter->tallies.count + 1);
    tally.count = 0;
    MAP_ITEM(&counter->by_length, (uint32_t)(leading << 8) | (uint32_t)shift << 1 | tally.is_open,
             tally.address, &counter->tallies, tally)
        ->count += count;
}

static void take_count(struct counting_process *counter, const struct event *event)
{
    const struct counted_requests *counted = &event->counted;
    const char *host = names_text(&recorder_facts(counter->recorder)->names, counted->host);
    const uint64_t address =
        counted->port ? address_of_port(counted->network, counted->port) : address_of_path(host);
    if (event->time != counter->open_at)
        VEC_EACH (tally, &counter->tallies)
            tally->count = tally->is_open ? 0 : tally->count;
    counter->open_at = event->time;
    add_tally(counter, (struct request_tally){0, address, counted->least + counted->width_ns / 2,
                                              counted->count, counted->is_open});
}

static void report(struct counting_process *counter, struct census_period period)
{
    struct message message = {.kind = MESSAGE_TALLIES};
    VEC_EACH (tally, &counter->tallies) {
        tally->reported = period.end;
        message.tallies[message.count++] = *tally;
        if (message.count < TALLIES_A_MESSAGE && tally < VEC_LAST(&counter->tallies))
            continue;
        send_message(counter->channel, &message);
        message.count = 0;
    }
    message = (struct message){MESSAGE_PERIOD, .period = period};
    send_message(counter->channel, &message);
    counter->tallies.count = 0;
    map_free(&counter->by_length);
    counter->since = period.end;
}

static bool is_view_gone(int channel)
{
    char byte = 0;
    return recv(channel, &byte, 1, MSG_DONTWAIT) == 0;
}

static void note_detail(struct counting_process *counter, nanos time, bool is_left_out)
{
    const nanos from = counter->left_out_since;
    counter->left_out += from ? MAX(time - from, 0) : 0;
    counter->left_out_since = is_left_out ? MAX(time, from) : 0;
}

/* A source counts for periods of its own, so reports end where one of those does. */
static void count_until_closed(struct counting_process *counter, struct events *events,
                               bool is_sampled)
{
    counter->since = recorder_began(counter->recorder);
    do {
        const nanos now = nanos_now();
        nanos counted_until = now - counter->since > 2 * REPORT_EVERY ? now : 0;
        VEC_EACH (event, events) {
            if (event->kind == EVENT_COUNTED) {
                take_count(counter, event);
                counted_until = event->time;
            } else if (event->kind == EVENT_DETAIL && is_sampled) {
                note_detail(counter, event->time, event->detail == DETAIL_NONE);
            }
        }
        events->count = 0;
        if (counted_until - counter->since < REPORT_EVERY)
            continue;
        note_detail(counter, counted_until, counter->left_out_since != 0);
        const nanos seen = MAX(counted_until - counter->since - counter->left_out, 0);
        counter->left_out = 0;
        report(counter, (struct census_period){counter->since, counted_until, seen});
    } while (!is_view_gone(counter->channel) && recorder_poll(counter->recorder, events));
}

static _Noreturn void run_counter(int channel, struct record_request request)
{
    /* Keys that signal are for the screen, and a hang-up reaches us as the channel's end. */
    setsid();
    request.whole_machine = request.counts_only = true;
    request.full = false;
    struct counting_process counter = {.channel = channel};
    struct events events = {0};
    struct message message = {.kind = MESSAGE_FAILED};
    if (recorder_start(&counter.recorder, &request, &events, &message.text)) {
        message.kind = MESSAGE_BEGAN;
        message.is_sampled = !trace_saw(recorder_facts(counter.recorder), CAPABILITY_COUNTS);
        error_format(&message.text, "%s", recorder_source(counter.recorder).text);
    }
    send_message(channel, &message);
    if (message.kind == MESSAGE_BEGAN)
        count_until_closed(&counter, &events, message.is_sampled);
    recorder_close(counter.recorder);
    _exit(0);
}

void census_start(struct census *census, const struct record_request *request)
{
    int ends[2];
    *census = (struct census){0};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        error_format(&census->failure, "%s", strerror(errno));
        return;
    }
    setsockopt(ends[1], SOL_SOCKET, SO_SNDBUFFORCE, &(int){CHANNEL_BYTES}, sizeof(int));
    census->counter = fork();
    census->channel = ends[census->counter == 0];
    close(ends[census->counter != 0]);
    if (census->counter == 0)
        run_counter(census->channel, *request);
}

static void take_message(struct census *census, const struct message *message)
{
    if (message->kind == MESSAGE_BEGAN) {
        census->source = label("%.300s", message->text.text);
        census->is_sampled = message->is_sampled;
    } else if (message->kind == MESSAGE_FAILED) {
        census->failure = message->text;
    } else if (message->kind == MESSAGE_PERIOD) {
        VEC_PUSH(&census->periods, message->period);
    }
    for (size_t i = 0; message->kind == MESSAGE_TALLIES && i < message->count; i++)
        VEC_PUSH(&census->tallies, message->tallies[i]);
}

void census_update(struct census *census, nanos since)
{
    struct message message;
    ssize_t bytes = -1;
    while (census->counter &&
           (bytes = recv(census->channel, &message, sizeof message, MSG_DONTWAIT)) > 0)
        take_message(census, &message);
    if (bytes == 0 && !*census->failure.text)
        error_format(&census->failure, "the process that counts them has stopped");
    size_t kept = 0;
    VEC_EACH (tally, &census->tallies)
        if (tally->reported > since)
            census->tallies.items[kept++] = *tally;
    census->tallies.count = kept;
    kept = 0;
    VEC_EACH (period, &census->periods)
        if (period->end > since)
            census->periods.items[kept++] = *period;
    census->periods.count = kept;
}

void census_stop(struct census *census)
{
    if (census->counter)
        close(census->channel);
    while (census->counter > 0 && waitpid(census->counter, NULL, 0) < 0 && errno == EINTR)
        continue;
    VEC_FREE(&census->tallies);
    VEC_FREE(&census->periods);
    *census = (struct census){0};
}
