#include "present/wording/frames.h"

#include "present/wording/words.h"

static struct label wait_ends(const struct analysis *analysis, const char *who,
                              const struct slice *wait)
{
    const struct label length = nanos_span(wait->end - wait->start);
    const char *call = trace_call_name(analysis->trace, wait->call);
    if (wait->flags & SLICE_TIMED_OUT && wait->limit_ms)
        return label("%s's %u ms %s timed out after %s", who, (uint32_t)wait->limit_ms, call,
                     length.text);
    if (wait->flags & SLICE_TIMED_OUT)
        return label("%s's wait %s timed out after %s", who,
                     words_wait(analysis, wait->thread, wait).text, length.text);
    return label("%s's %s wait %s ends: %s", who, nanos_span(wait->end - wait->since).text,
                 words_wait(analysis, wait->thread, wait).text, words_ending(analysis, wait).text);
}

static struct label slice_begins(const struct analysis *analysis, const char *who,
                                 const struct slice *slice)
{
    if (slice->state == STATE_WAITING) {
        /* Only its ending shows whether a wait was for a lock. */
        struct slice whole = playback_last_part(analysis, slice->thread, slice);
        whole.stack = whole.stack ? whole.stack : slice->stack;
        return label("%s %s waiting %s", who,
                     slice->flags & SLICE_RETRY ? "goes back to" : "starts",
                     words_wait(analysis, slice->thread, &whole).text);
    }
    switch (slice->state) {
    case STATE_RUNNING:
        return slice->cpu == UINT16_MAX ? label("%s starts running", who)
                                        : label("%s starts running on CPU %u", who, slice->cpu);
    case STATE_WOKEN:
        return label("%s is %s", who,
                     slice->ended_by == WAKE_CREATED ? words_ending(analysis, slice).text
                                                     : "woken");
    default:
        return label("%s %s", who, words_state(analysis, slice).text);
    }
}

static bool change_of(const struct analysis *analysis, thread_id thread, nanos time,
                      struct label *change)
{
    const struct label who = words_thread(analysis, thread);
    struct slice before = {0};
    struct slice after = {0};
    const bool ended =
        store_slice_at(analysis->store, track_of_thread(thread), time - 1, &before) &&
        before.end == time;
    const bool begins = store_slice_at(analysis->store, track_of_thread(thread), time, &after) &&
                        after.start == time;
    before.thread = after.thread = thread;
    if (ended && before.state == STATE_WAITING && before.ended_by != WAKE_UNFINISHED)
        *change = wait_ends(analysis, who.text, &before);
    else if (begins)
        *change = slice_begins(analysis, who.text, &after);
    else if (ended && trace_thread(analysis->trace, thread)->exited)
        *change = label("%s exits", who.text);
    else if (ended)
        *change = label("the trace ends for %s", who.text);
    return ended || begins;
}

/* A switch on the CPU that the thread goes on waiting for. */
static bool switch_ahead_of(const struct analysis *analysis, thread_id thread, nanos time,
                            struct label *change)
{
    struct slice before;
    struct slice after;
    if (!playback_turn_ahead(analysis, thread, time, &after) || after.start != time ||
        !playback_turn_ahead(analysis, thread, time - 1, &before))
        return false;
    *change = label("CPU %u goes from %s to %s, and %s still waits for it", after.cpu,
                    before.thread ? words_thread(analysis, before.thread).text : "idle",
                    after.thread ? words_thread(analysis, after.thread).text : "idle",
                    words_thread(analysis, thread).text);
    return true;
}

thread_id frames_sentence(const struct analysis *analysis, const struct thread_set *involved,
                          nanos time, struct label *sentence)
{
    thread_id first = 0;
    VEC_EACH (thread, &involved->threads) {
        struct label change;
        /* That says what the two threads of the switch would say too. */
        if (!first && switch_ahead_of(analysis, *thread, time, sentence))
            return *thread;
        if (!change_of(analysis, *thread, time, &change))
            continue;
        *sentence = first ? label("%s; %s", sentence->text, change.text) : change;
        first = first ? first : *thread;
    }
    return first;
}

struct label frames_job_event(const struct analysis *analysis, const struct why *why, nanos time)
{
    const struct job *job = &why->job;
    const bool is_request = why->stall.kind == STALL_REQUEST;
    if (!stall_is_request_or_span(why->stall.kind))
        return (struct label){0};
    if (time == job->start)
        return label(is_request ? "the request arrives" : "the span begins");
    if (time == job->end && job->flags & JOB_UNFINISHED)
        return label("the trace ends");
    if (time == job->end)
        return label(is_request ? "%s has answered" : "%s ends the span",
                     words_thread(analysis, job_timeline(job)).text);
    if (time == job->taken)
        return label("%s reads the request", words_thread(analysis, job->first_thread).text);
    VEC_EACH (call, &job->calls) {
        const char *peer = words_endpoint(analysis, call->peer);
        if (time == call->start)
            return label("%s %s %s", words_thread(analysis, call->thread).text,
                         call->is_handshake ? "connects to" : "calls", peer);
        if (time == call->end)
            return label("%s answers%s", peer, call->inferred ? " (inferred)" : "");
    }
    return (struct label){0};
}

struct label frames_link(const struct analysis *analysis, const struct wait_chain *chain,
                         size_t link)
{
    if (link == 0)
        return label("%s %s", words_thread(analysis, chain->links[0].thread).text,
                     words_state(analysis, &chain->links[0]).text);
    const struct slice *wait = &chain->links[link - 1];
    if (link < chain->count)
        return label("%s, which %s", words_ending(analysis, wait).text,
                     words_state(analysis, &chain->links[link]).text);
    const bool has_ending = wait->state == STATE_WAITING ||
                            (wait->state == STATE_WOKEN && wait->ended_by != WAKE_UNKNOWN);
    if (has_ending && wait->state == STATE_WOKEN && wait->object)
        return label("from %s, %s", words_object_name(analysis, wait->object),
                     words_ending(analysis, wait).text);
    return has_ending ? words_ending(analysis, wait) : (struct label){0};
}
