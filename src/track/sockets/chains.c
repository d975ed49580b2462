/* An event loop has many requests open, and what it does directly after reading an answer, it does
 * because of that answer:
 *
 *     read A | send 1 | read B | send 2 | poll | answer 1 | send 3 | poll | answer 3 | send A
 *
 * Call 3 was made on the answer to call 1, so the two form a chain, with the work between them. A
 * is answered directly after the chain's last answer, and the chain began after A was read, so all
 * of it was A's. */
#include "track/sockets/chains.h"

#include <string.h>

#include "base/invariant.h"

/* More answers than a loop reads before it acts on the first. */
#define ANSWERS_KEPT 64
/* A chain that no request claims, such as a heartbeat's, is trimmed at each multiple of this. */
#define TRIM_EVERY 1024

void chains_release(struct call_chain *chain)
{
    if (!chain)
        return;
    INVARIANT(chain->holders > 0);
    if (--chain->holders)
        return;
    VEC_FREE(&chain->segments);
    free(chain);
}

/* The caller holds its chain. */
static struct call_chain *take_answer(struct socket_thread *thread, struct read_answer *answer)
{
    struct call_chain *chain = answer->chain;
    const size_t after = (size_t)(thread->answers.items + --thread->answers.count - answer);
    memmove(answer, answer + 1, after * sizeof *answer);
    return chain;
}

static void drop_old_answers(struct socket_thread *thread)
{
    while (thread->answers.count &&
           (thread->answers.count >= ANSWERS_KEPT ||
            !sockets_round_is_recent(thread, thread->answers.items->round)))
        chains_release(take_answer(thread, thread->answers.items));
}

struct call_chain *chains_for_next_call(struct socket_thread *thread)
{
    drop_old_answers(thread);
    if (thread->answers.count && thread->last_input == INPUT_ANSWER)
        return take_answer(thread, VEC_LAST(&thread->answers));
    /* A loop that puts off its answers takes them in order, but a new request may be first. */
    if (thread->answers.count && !sockets_round_is_recent(thread, thread->request_round))
        return take_answer(thread, thread->answers.items);
    struct call_chain *chain = mem_alloc(1, sizeof *chain);
    chain->holders = 1;
    return chain;
}

static void drop_what_no_request_can_claim(const struct sockets *sockets, struct segments *segments)
{
    nanos oldest = sockets->now;
    VEC_EACH (each, &sockets->connections) {
        const struct request *request =
            *each && (*each)->role == SOCKET_SERVED ? &(*each)->request : NULL;
        if (request && request->serial && !request->answered)
            oldest = MIN(oldest, request->job.taken);
    }
    size_t kept = 0;
    VEC_EACH (segment, segments)
        if (segment->end >= oldest)
            segments->items[kept++] = *segment;
    segments->count = kept;
}

void chains_add(struct sockets *sockets, struct call_chain *chain, const struct segment *segment)
{
    if (!sockets->requests_begun)
        return;
    const size_t before = chain->segments.count;
    segments_add(&chain->segments, segment);
    if (chain->segments.count > before && chain->segments.count % TRIM_EVERY == 0)
        drop_what_no_request_can_claim(sockets, &chain->segments);
}

void chains_note_answer(struct socket_thread *thread, struct call_chain *chain, nanos last_send)
{
    drop_old_answers(thread);
    struct read_answer *last = thread->answers.count ? VEC_LAST(&thread->answers) : NULL;
    const bool is_read_in_parts = last && last->chain == chain && last->last_send == last_send;
    if (is_read_in_parts) {
        last->round = thread->round;
        return;
    }
    chain->holders++;
    VEC_PUSH(&thread->answers, (struct read_answer){chain, last_send, thread->round});
}

void chains_forget_answers(struct socket_thread *thread)
{
    VEC_EACH (answer, &thread->answers)
        chains_release(answer->chain);
    thread->answers.count = 0;
}

void chains_give(struct call_chain *chain, nanos last_send, struct request *request)
{
    const nanos taken = request->job.taken;
    VEC_EACH (segment, &chain->segments) {
        /* Several requests may share a connection, and then the last send was this one's. */
        if (segment->kind == SEGMENT_CALL && segment->start < taken && segment->end >= last_send)
            segment->start = last_send;
        const bool is_since_read =
            (segment->kind == SEGMENT_CALL ? segment->start : segment->end) >= taken;
        if (is_since_read)
            segments_add(&request->segments, segment);
    }
    chain->segments.count = 0;
}

/* When the answer's chain first called for a request that was read at `taken`; or NANOS_MAX. */
static nanos first_call_since(const struct read_answer *answer, nanos taken)
{
    VEC_EACH (segment, &answer->chain->segments)
        if (segment->kind == SEGMENT_CALL && segment->start >= taken)
            return segment->start;
    return answer->last_send >= taken ? answer->last_send : NANOS_MAX;
}

/* A loop that reads several answers before it acts on any took the requests in the same order as
 * it made their calls, so each request has the first chain that began after it was read. */
void chains_claim(struct socket_thread *thread, struct request *request)
{
    struct read_answer *best = NULL;
    nanos best_start = NANOS_MAX;
    drop_old_answers(thread);
    VEC_EACH (answer, &thread->answers) {
        const nanos start = first_call_since(answer, request->job.taken);
        best = start < best_start ? answer : best;
        best_start = MIN(start, best_start);
    }
    if (!best)
        return;
    chains_give(best->chain, best->last_send, request);
    chains_release(take_answer(thread, best));
}
