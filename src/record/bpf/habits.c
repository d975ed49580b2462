#include "record/bpf/habits.h"

#include "base/mem.h"

/* A server answers directly if fewer than one in this many of its answers are handed over. */
#define DIRECT_ANSWERS 200
/* A hook stays for this long after it was last needed. */
#define MEMORY (10 * SECOND)
/* What a hook would see is known only while it is on, so the hooks are tried now and then. */
#define TRIAL_EVERY (5 * SECOND)
#define TRIAL_LENGTH (60 * MILLISECOND)
/* A route shows that datagrams are sent, but not whether any are answered. */
#define DATAGRAM_TRIAL_EVERY (20 * SECOND)
#define DATAGRAM_TRIAL_LENGTH SECOND

void habits_review(struct habits *habits, struct socket_uses *uses, nanos length)
{
    habits->age += length;
    if (uses->calls_peers)
        habits->called_until = habits->age + MEMORY;
    if (uses->uses_unix)
        habits->unix_until = habits->age + MEMORY;
    if (uses->reads_others)
        habits->others_until = habits->age + MEMORY;
    if (uses->routes_datagrams && habits->age >= habits->next_datagram_trial) {
        habits->others_until = MAX(habits->others_until, habits->age + DATAGRAM_TRIAL_LENGTH);
        habits->next_datagram_trial = habits->age + DATAGRAM_TRIAL_EVERY;
    }
    habits->answers += uses->answers;
    habits->handed_over += uses->handed_over;
    if (habits->answers >= DIRECT_ANSWERS) {
        habits->answers_directly = habits->handed_over * DIRECT_ANSWERS < habits->answers;
        habits->answers = habits->handed_over = 0;
    }
    *uses = (struct socket_uses){0};
}

bool habits_need_sends(const struct habits *habits)
{
    return !habits->answers_directly || habits->age < habits->called_until;
}

bool habits_need_unix(const struct habits *habits)
{
    return habits->age < habits->unix_until || habits->age % TRIAL_EVERY < TRIAL_LENGTH;
}

bool habits_need_other_reads(const struct habits *habits)
{
    return habits->age < habits->others_until;
}
