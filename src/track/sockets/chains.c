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
#include "track/sockets/lags.h"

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

/* The answer that a call which the thread makes now is made on; or NULL. */
static struct read_answer *answer_acted_on(struct socket_thread *thread)
{
    struct read_answer *first = NULL;
    struct read_answer *last = NULL;
    VEC_EACH (answer, &thread->answers) {
        if (answer->is_continued)
            continue;
        first = first ? first : answer;
        last = answer;
    }
    if (!lags_puts_off_answers(thread))
        return thread->last_input == INPUT_ANSWER ? last : NULL;
    if (lags_take_due_request(thread))
        return NULL;
    return first && first->round != thread->round ? first : NULL;
}

struct call_chain *chains_for_next_call(struct socket_thread *thread)
{
    drop_old_answers(thread);
    lags_on_call(thread);
    struct read_answer *answer = answer_acted_on(thread);
    if (answer) {
        answer->is_continued = true;
        answer->chain->holders++;
        return answer->chain;
    }
    struct call_chain *chain = mem_alloc(1, sizeof *chain);
    chain->holders = 1;
    if (thread->request_read > thread->slept) {
        chain->origin = thread->request_source;
        chain->asked = thread->request_read;
    }
    return chain;
}

void chains_withdraw_call(struct socket_thread *thread, const struct call_chain *chain)
{
    VEC_EACH (answer, &thread->answers)
        answer->is_continued &= answer->chain != chain;
}

struct call_chain *chains_for_call_after_connect(struct socket_thread *thread)
{
    return take_answer(thread, VEC_LAST(&thread->answers));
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

void chains_note_answer(struct socket_thread *thread, struct call_chain *chain, nanos last_send,
                        nanos now)
{
    const struct read_answer answer = {
        .chain = chain, .last_send = last_send, .round = thread->round, .read = now};
    drop_old_answers(thread);
    struct read_answer *last = thread->answers.count ? VEC_LAST(&thread->answers) : NULL;
    if (last && last->chain == chain) {
        *last = answer;
        return;
    }
    chain->holders++;
    VEC_PUSH(&thread->answers, answer);
}

void chains_forget_answers(struct socket_thread *thread)
{
    VEC_EACH (answer, &thread->answers)
        chains_release(answer->chain);
    thread->answers.count = 0;
}

static bool has_call(const struct request *request)
{
    VEC_EACH (segment, &request->segments)
        if (segment->kind == SEGMENT_CALL)
            return true;
    return false;
}

void chains_give(struct call_chain *chain, nanos last_send, struct request *request)
{
    const nanos taken = request->job.taken;
    VEC_EACH (segment, &chain->segments) {
        /* Several requests may share a connection, and then the last send was this one's. */
        if (segment->kind == SEGMENT_CALL && segment->start < taken && segment->end >= last_send)
            segment->start = last_send;
        const bool answers_question = segment->kind == SEGMENT_CALL && request->asked.time &&
                                      segment->peer == request->asked.peer &&
                                      segment->end >= request->asked.time;
        if (answers_question && !has_call(request))
            segment->start = request->asked.time;
        const bool is_since_read =
            (segment->kind == SEGMENT_CALL ? segment->start : segment->end) >= taken;
        if (is_since_read)
            segments_add(&request->segments, segment);
    }
    chain->segments.count = 0;
    chain->origin = 0;
}

/* When the answer's chain first called for a request that was read at `taken`; or NANOS_MAX. */
static nanos first_call_since(const struct read_answer *answer, nanos taken)
{
    VEC_EACH (segment, &answer->chain->segments)
        if (segment->kind == SEGMENT_CALL && segment->start >= taken)
            return segment->start;
    return answer->last_send >= taken ? answer->last_send : NANOS_MAX;
}

/* A loop that puts off its answers takes them in order. Any other that reads several before it acts
 * on one took the requests in the same order as it made their calls, so each request has the first
 * chain that began after it was read. */
static struct read_answer *first_answer_for(struct socket_thread *thread,
                                            const struct request *request, bool is_continued)
{
    struct read_answer *best = NULL;
    nanos best_start = NANOS_MAX;
    VEC_EACH (answer, &thread->answers) {
        const nanos start = first_call_since(answer, request->job.taken);
        /* What was there at the request's last send, and was not its own then, is another's. */
        const bool is_new = answer->read >= request->answer.last_send;
        if (answer->is_continued != is_continued || start == NANOS_MAX || !is_new)
            continue;
        if (lags_puts_off_answers(thread) && answer->round != thread->round)
            return answer;
        if (!lags_puts_off_answers(thread) && start < best_start) {
            best = answer;
            best_start = start;
        }
    }
    return best;
}

void chains_claim(struct sockets *sockets, struct socket_thread *thread, struct request *request)
{
    drop_old_answers(thread);
    struct read_answer *answer = first_answer_for(thread, request, false);
    struct service_use *use = &sockets->use.items[request->job.service];
    if (!request->answered && thread->slept > request->job.taken) {
        /* A pool may hand a connection on before the request that had it is answered. The call that
         * seemed to continue the chain was then another request's. But where requests often wait
         * for something else, this one has more likely just fallen due. */
        const bool mostly_calls = use->put_off_for_calls >= use->put_off - use->put_off / 8;
        struct read_answer *handed_on = answer ? NULL : first_answer_for(thread, request, true);
        use->put_off++;
        use->put_off_for_calls += answer || handed_on || has_call(request);
        if (handed_on && mostly_calls)
            answer = handed_on;
    }
    if (!answer)
        return;
    chains_give(answer->chain, answer->last_send, request);
    chains_release(take_answer(thread, answer));
}

nanos chains_claim_overtaken(struct socket_thread *thread, const struct job *latest,
                             struct segments *segments)
{
    drop_old_answers(thread);
    VEC_EACH (answer, &thread->answers) {
        struct call_chain *chain = answer->chain;
        if (answer->is_continued || chain->origin != latest->number ||
            chain->asked >= latest->taken)
            continue;
        const nanos asked = chain->asked;
        *segments = chain->segments;
        *chain = (struct call_chain){.holders = chain->holders};
        chains_release(take_answer(thread, answer));
        return asked;
    }
    return 0;
}
