#include "present/wording/network.h"

#include "explain/thresholds.h"
#include "present/wording/words.h"

#define KIB 1024

void network_add_headline(struct buffer *out, const struct cause *cause)
{
    static const struct {
        const char *of_answer, *before_peer;
    } HEADLINES[REASON_KIND_COUNT] = {
        [REASON_NAGLE] = {"for a delayed ACK, with their answers held back by Nagle's algorithm",
                          "for a delayed ACK, with Nagle's algorithm holding back calls to"},
        [REASON_RECEIVE_WINDOW] = {"for a slow client to read its answer",
                                   "for room in the receive window of"},
        [REASON_SEND_BUFFER] = {"for room in a full send buffer",
                                "for room in a full send buffer, to send to"},
        [REASON_CONGESTION] = {"for the network to carry their answers",
                               "for the network to carry what is sent to"},
        [REASON_UNSENT] = {"for their answers to leave the send buffer, to a slow client or over a "
                           "slow path",
                           "for the send buffer to drain to"},
        [REASON_RETRANSMISSION] = {"for the retransmission of packets lost on the way to clients",
                                   "for the retransmission of packets lost in the network between "
                                   "here and"},
        [REASON_ROUND_TRIP] = {"for the network's round trip", "for the network's round trip to"},
        [REASON_LISTEN_QUEUE] = {"in the listen queue, to be accepted", "in the listen queue of"},
        [REASON_CONNECT] = {"for new connections", "for new connections to be opened to"},
        [REASON_CONNECT_UNANSWERED] = {"for connects that get no answer",
                                       "for connects that get no answer from"},
        [REASON_CONNECT_REFUSED] = {"to retry after a refused connect",
                                    "to retry after a connect is refused by"},
    };
    if (cause->subject)
        buffer_printf(out, "%s %s", HEADLINES[cause->reason].before_peer, cause->subject);
    else
        buffer_printf(out, "%s", HEADLINES[cause->reason].of_answer);
}

static struct label bytes_label(int64_t bytes)
{
    return bytes < 10 * KIB ? label_count((uint64_t)bytes, "byte")
                            : label("%lld KiB", (long long)(bytes / KIB));
}

static struct label how_long(const struct fact *fact)
{
    if (fact->count == 1)
        return nanos_span(fact->time);
    if (fact->other_time / 2 > fact->time)
        return label("%s on average and up to %s", nanos_span(fact->time).text,
                     nanos_span(fact->other_time).text);
    return label("%s each", nanos_span(fact->time).text);
}

static const char *were(int64_t count)
{
    return count == 1 ? "was" : "were";
}

static void add_connects(struct buffer *out, const struct fact *fact, const char *peer)
{
    buffer_printf(out, "%s to %s ", label_count((uint64_t)fact->count, "connect").text, peer);
    if (fact->wait == NETWORK_SYN_RESENT)
        buffer_printf(out, "succeeded only when the SYN was sent again, and took %s",
                      how_long(fact).text);
    else
        buffer_printf(out, "%s%s, which cost %s with the pause before any retry",
                      fact->wait == NETWORK_REFUSED ? were(fact->count) : "",
                      fact->wait == NETWORK_REFUSED ? " refused" : "timed out",
                      how_long(fact).text);
    if (fact->amount)
        buffer_printf(out, " (%s)", label_count((uint64_t)fact->amount, "retransmission").text);
}

/* `count` of the `among` calls to `peer`, or of its answers, met `wait` for `time` on average and
 * for `other_time` at most. `amount` is the sum of their retransmissions, or the most of their
 * bytes. */
static void add_waits(struct buffer *out, const struct analysis *analysis, const struct fact *fact)
{
    const char *endpoint = words_endpoint(analysis, fact->peer);
    if (network_wait_is_connect(fact->wait)) {
        add_connects(out, fact, endpoint);
        return;
    }
    const bool is_of_calls = analysis->diagnosis.findings.items[fact->finding - 1].causes->subject;
    buffer_printf(
        out, "%lld of %s %s %s %s held for %s", (long long)fact->count,
        label_count((uint64_t)MAX(fact->among, fact->count), is_of_calls ? "call" : "answer").text,
        is_of_calls ? "to" : "of", endpoint, were(fact->count), how_long(fact).text);
    const struct label bytes = bytes_label(fact->amount);
    if (fact->wait == NETWORK_NAGLE)
        buffer_printf(out, ", with up to %s unsent", bytes.text);
    else if (fact->wait == NETWORK_RESENT)
        buffer_printf(out, ", by %s", label_count((uint64_t)fact->amount, "retransmission").text);
    else if (fact->wait == NETWORK_WINDOW)
        buffer_printf(out, ", in the send buffer, while the receiver's window was full");
    else if (fact->wait == NETWORK_UNSENT)
        buffer_printf(out, ", with up to %s still to send", bytes.text);
    else
        buffer_printf(out, ", with at most %s under way", bytes.text);
}

/* The round trip is `time`, and the median call takes `other_time`. `among` requests made `count`.
 */
static void add_round_trip(struct buffer *out, const struct analysis *analysis,
                           const struct fact *fact)
{
    buffer_printf(out, "the round trip to %s is %s", words_endpoint(analysis, fact->peer),
                  nanos_span(fact->time).text);
    if (fact->other_time)
        buffer_printf(out, ", of the %s that a call typically takes",
                      nanos_span(MAX(fact->other_time, fact->time)).text);
    if (fact->among && fact->count >= 2 * fact->among)
        buffer_printf(out, "; a request makes about %lld calls",
                      (long long)((fact->count + fact->among / 2) / fact->among));
}

/* `count` of `among` requests connected. Opening took `time`, of `other_time` with that peer. */
static void add_new_connections(struct buffer *out, const struct analysis *analysis,
                                const struct fact *fact)
{
    buffer_printf(out,
                  "%lld of the %lld requests that call %s open a new connection to it; the connect "
                  "and the exchanges before its last, such as TLS or a login, take %s of their "
                  "time with it",
                  (long long)fact->count, (long long)fact->among,
                  words_endpoint(analysis, fact->peer),
                  label_percent(fact->time, fact->other_time).text);
}

static void add_backlog(struct buffer *out, const struct endpoint *service)
{
    if (!service->backlog && !service->backlog_limit)
        return;
    buffer_printf(out, "; its backlog is %u", service->backlog);
    if (service->backlog == service->backlog_limit)
        buffer_printf(out, ", capped by net.core.somaxconn");
    else if (service->backlog_limit)
        buffer_printf(out, ", as the program asked (net.core.somaxconn allows %u)",
                      service->backlog_limit);
}

void network_add_fact(struct buffer *out, const struct analysis *analysis, const struct fact *fact)
{
    const struct endpoint *endpoint = trace_endpoint(analysis->trace, fact->peer);
    if (fact->kind == FACT_NETWORK_WAITS) {
        add_waits(out, analysis, fact);
        if (analysis->trace->detail.count)
            buffer_printf(out, " (of those seen in detail)");
    } else if (fact->kind == FACT_ROUND_TRIP) {
        add_round_trip(out, analysis, fact);
    } else if (fact->kind == FACT_NEW_CONNECTIONS) {
        add_new_connections(out, analysis, fact);
    } else if (fact->kind == FACT_LISTEN_QUEUE) {
        buffer_printf(out, "%s waited %s in the listen queue of %s, to be accepted",
                      label_count((uint64_t)fact->count, "connection").text, how_long(fact).text,
                      words_endpoint(analysis, fact->peer));
        add_backlog(out, endpoint);
    } else {
        buffer_printf(out, "it was full and dropped %s",
                      label_count((uint64_t)fact->count, "attempt").text);
        buffer_printf(out, " to connect, in %s", label_count((uint64_t)fact->among, "burst").text);
        add_backlog(out, endpoint);
    }
}

struct label network_clients_note(const struct analysis *analysis,
                                  const struct service_total *total)
{
    const nanos round_trip = trace_endpoint(analysis->trace, total->service)->client_round_trip;
    if (round_trip < MAX(DELAY_MIN, total->p50) || !total->requests)
        return (struct label){0};
    return label("The clients of %s are a round trip of %s away, which they see on top of its "
                 "figures.",
                 words_endpoint(analysis, total->service), nanos_span(round_trip).text);
}
