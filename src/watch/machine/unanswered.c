/* TCP keeps the times of a connection's last data in each direction, in ticks of a few ms. A
 * request waits if data came in last. A busy connection often has both in one tick, and only its
 * client's end then tells: it got a bare acknowledgement, which a server sends when it has no
 * answer yet. */
#include "watch/machine/unanswered.h"

#include "record/diag/inet_diag.h"
#include "watch/machine/ends.h"

/* Linux delays an acknowledgement for between these. A later one answers a keep-alive. */
#define ACK_DELAY_MIN_MS 20
#define ACK_DELAY_MAX_MS 250
/* Two readings of one wait's start differ by no more than this. */
#define SAME_START (30 * MILLISECOND)
/* A queue's worker takes a few quick requests for each task. */
#define SEGMENTS_BETWEEN_POLLS_MAX 8

struct end {
    uint32_t network;
    struct diag_activity activity;
};

struct ends {
    struct end *items;
    size_t count, capacity;
};

static void list_ends(const struct machine_services *services, struct ends *ends)
{
    struct map asked = {0};
    VEC_EACH (service, &services->all) {
        struct inet_diag diag;
        if (!service->ports.count || map_get(&asked, 0, service->network) ||
            !inet_diag_open(&diag, *service->roots.items))
            continue;
        map_put(&asked, 0, service->network, 1);
        struct diag_activities activities = {0};
        inet_diag_list_activities(&diag, &activities);
        inet_diag_close(&diag);
        VEC_EACH (activity, &activities)
            VEC_PUSH(ends, (struct end){service->network, *activity});
        VEC_FREE(&activities);
    }
    map_free(&asked);
}

static bool got_only_acknowledgement(const struct diag_activity *client)
{
    const int64_t delay = (int64_t)client->sent_ms_ago - client->acknowledged_ms_ago;
    return client->received_ms_ago >= client->sent_ms_ago && delay >= ACK_DELAY_MIN_MS &&
           delay <= ACK_DELAY_MAX_MS;
}

static uint32_t waits_in_a_row(const struct unanswered *last, const struct unanswered_request *now)
{
    const uint32_t number = map_get(&last->by_client, 0, now->client);
    if (!number)
        return 1;
    const struct unanswered_request *before = &last->all.items[number - 1];
    if (now->since - before->since < SAME_START)
        return before->in_a_row;
    return now->segments - before->segments <= SEGMENTS_BETWEEN_POLLS_MAX ? before->in_a_row + 1
                                                                          : 1;
}

void unanswered_find(struct unanswered *unanswered, const struct machine_services *services,
                     nanos least)
{
    struct ends ends = {0};
    struct map waiting_clients = {0};
    struct unanswered found = {0};
    const nanos now = nanos_now();
    list_ends(services, &ends);
    VEC_EACH (end, &ends) {
        const struct diag_connection *own = &end->activity.connection;
        if (got_only_acknowledgement(&end->activity))
            map_put(&waiting_clients, 0, end_key(end->network, &own->local, own->local_port), 1);
    }
    VEC_EACH (end, &ends) {
        const struct diag_activity *activity = &end->activity;
        const struct diag_connection *own = &activity->connection;
        struct unanswered_request request = {address_of_port(end->network, own->local_port),
                                             end_key(end->network, &own->remote, own->remote_port),
                                             now - activity->received_ms_ago * MILLISECOND,
                                             .segments = activity->segments_in};
        const bool is_tie = activity->received_ms_ago == activity->sent_ms_ago;
        const bool waits = activity->received_ms_ago < activity->sent_ms_ago ||
                           (request.segments && !activity->segments_out) ||
                           (is_tie && map_get(&waiting_clients, 0, request.client));
        if (!waits || now - request.since < least ||
            !machine_services_at(services, request.address))
            continue;
        request.in_a_row = waits_in_a_row(unanswered, &request);
        VEC_PUSH(&found.all, request);
        map_put(&found.by_client, 0, request.client, (uint32_t)found.all.count);
    }
    unanswered_free(unanswered);
    *unanswered = found;
    map_free(&waiting_clients);
    VEC_FREE(&ends);
}

void unanswered_free(struct unanswered *unanswered)
{
    VEC_FREE(&unanswered->all);
    map_free(&unanswered->by_client);
}
