/* Some loops only queue what they read, and work through that queue after their next poll:
 *
 *     read A | poll | answer 1, answer 2 | poll | A's first call, act on 1, act on 2
 *
 * What such a loop does is then not for what it has last read. Its lags are steady, and they show
 * whenever it wakes for one thing alone. asyncio has them. */
#include "track/sockets/lags.h"

/* This many observations outweigh any that came before. */
#define LEAD_MAX 8

static struct round_count *count_of(struct socket_thread *thread, uint64_t round)
{
    struct round_count *count = &thread->lags.new_requests[round % LAG_ROUNDS];
    if (count->round != round)
        *count = (struct round_count){.round = round};
    return count;
}

/* Returns false if none of that round's requests is left. */
static bool take_request(struct socket_thread *thread, uint64_t round)
{
    if (thread->round - round >= LAG_ROUNDS || !count_of(thread, round)->count)
        return false;
    count_of(thread, round)->count--;
    return true;
}

void lags_on_request(struct socket_thread *thread)
{
    count_of(thread, thread->round)->count++;
    thread->lags.requests_since_sleep++;
}

void lags_on_sleep(struct socket_thread *thread)
{
    thread->lags.requests_since_sleep = 0;
    thread->lags.has_acted = false;
}

/* Only the first thing that it does after waking tells. */
static void learn_answer_lag(struct socket_thread *thread)
{
    struct lags *lags = &thread->lags;
    const bool woke_for_answer = thread->answers.count == 1 && !lags->requests_since_sleep;
    if (woke_for_answer && !lags->has_acted) {
        const bool was_put_off = thread->answers.items->round != thread->round;
        lags->put_off_lead += was_put_off ? 1 : -1;
        lags->put_off_lead = MAX(MIN(lags->put_off_lead, LEAD_MAX), -LEAD_MAX);
    }
    lags->has_acted = true;
}

void lags_on_call(struct socket_thread *thread)
{
    struct lags *lags = &thread->lags;
    const bool woke_for_request = !thread->answers.count && lags->requests_since_sleep == 1;
    if (woke_for_request && !lags->has_acted)
        lags->of_first_call = thread->round - thread->request_round;
    learn_answer_lag(thread);
}

void lags_on_answer(struct socket_thread *thread, uint64_t round)
{
    take_request(thread, round);
    learn_answer_lag(thread);
}

bool lags_puts_off_answers(const struct socket_thread *thread)
{
    return thread->lags.put_off_lead > 0;
}

bool lags_take_due_request(struct socket_thread *thread)
{
    return take_request(thread, thread->round - thread->lags.of_first_call);
}
