/* A request waits by design if nothing works for it meanwhile, and a timer or another client ends
 * the wait. One such wait may as well be for a row that an idle client has locked, so it takes a
 * connection that does little else:
 *
 *     a queue's worker   |--- BRPOP ---|--- BRPOP ---|- BRPOP -|        standing
 *     a database's user  |-|-|-|-|------- UPDATE -------|-|-|-|-|       timed
 *
 * redis's BRPOP and aiohttp's long polls both need this. */
#include "explain/jobs/set_aside.h"

#include "db/jobs.h"
#include "explain/jobs/handovers.h"
#include "explain/jobs/tiers.h"
#include "explain/sites/sites.h"
#include "explain/thresholds.h"

/* A shorter timer is a delay or a retry. Twice this is a long poll even if it is seen only once. */
#define LONG_POLL_MIN (450 * MILLISECOND)
/* A connection may begin with this many requests that only set it up. */
#define SETUP_REQUESTS 4
/* So many moments of a request tell whether anything worked for it. */
#define LOOKS 8
/* The wait that a request was answered after is no further back than this. */
#define SLICES_BACK_MAX 32
/* A message passes through no more threads on its way from one client to another. Gearman and
 * waitress both hand it on from the thread that reads it. */
#define WAKERS_BACK_MAX 4
/* A worker of Gearman or of a queue in redis takes a few quick requests for each task. */
#define REQUESTS_EACH_TASK_MAX 8

struct connection_use {
    struct set_aside_connection connection;
    int64_t requests, blurred;
    int64_t idle_waits, long_polls;
    nanos longest_poll;
    nanos parked;                /* in those idle waits that held no thread */
    nanos first_start, last_end; /* of all its requests */
    bool has_open_watch;
};

struct survey {
    const struct analysis *analysis;
    VEC(struct connection_use) uses; /* only of those with an idle wait, or a blurred request */
    struct map by_connection;
    nanos *last_answers; /* by thread id */
};

static bool last_wait_before(const struct analysis *analysis, thread_id thread, nanos time,
                             struct slice *wait)
{
    for (int back = 0; back < SLICES_BACK_MAX; back++, time = wait->start) {
        if (!store_slice_at(analysis->store, track_of_thread(thread), time - 1, wait))
            return false;
        const bool is_for_lock = object_is_lock(trace_object(analysis->trace, wait->object));
        if (wait->state == STATE_WAITING && !is_for_lock)
            return true;
    }
    return false;
}

/* A sleep, a lock, a call and the disk are all waits for something in particular. */
static bool may_be_for_anything(const struct analysis *analysis, thread_id thread,
                                const struct slice *wait)
{
    const struct object *object = trace_object(analysis->trace, wait->object);
    const enum reason_kind reason = sites_reason(analysis, wait).kind;
    if (object_is_lock(object) || sites_is_ruled_busy(analysis, thread, wait))
        return false;
    if (reason)
        return REASON_KINDS[reason].for_work && !sites_is_sending(analysis, wait);
    return object->kind == OBJECT_POLL || (object_is_futex(object) && object->kind != OBJECT_SLEEP);
}

/* A long poll may wait for a timer, a channel or a future. Whoever ends that wait was about its own
 * business, and began nothing for the request. */
static bool is_task_busy(const struct analysis *analysis, const struct job *request, nanos time)
{
    thread_id task = job_work_at(request, job_task(request), time) ? job_task(request) : 0;
    bool is_its_own = true;
    struct slice slice;
    for (int link = 0; task && link < WAKERS_BACK_MAX; link++, task = slice.waker) {
        if (!store_slice_at(analysis->store, track_of_thread(task), time, &slice) ||
            (!is_its_own && slice.since < request->start))
            return false;
        const struct object *object = trace_object(analysis->trace, slice.object);
        if (state_is_active(slice.state) || object_is_lock(object) ||
            reason_is_answer(sites_reason(analysis, &slice).kind))
            return true;
        is_its_own = object_is_join(object) || object->kind == OBJECT_FUTURE;
    }
    return false;
}

static bool had_no_work(const struct analysis *analysis, const struct job *request)
{
    const nanos step = (request->end - request->start) / LOOKS;
    for (nanos time = request->start + step / 2; time < request->end; time += step) {
        struct slice slice;
        if (is_task_busy(analysis, request, time))
            return false;
        if (!job_work_at(request, request->thread, time) && time >= request->taken)
            continue;
        const bool waits =
            time >= request->taken &&
            store_slice_at(analysis->store, track_of_thread(request->thread), time, &slice) &&
            slice.state == STATE_WAITING;
        if (!waits || !may_be_for_anything(analysis, request->thread, &slice))
            return false;
    }
    return true;
}

/* Whether the wake-up goes back to a thread that had been idle until a client of its own came, no
 * earlier than `since`. */
static bool was_prompted_by_client(const struct analysis *analysis, struct slice wait, nanos since)
{
    for (int link = 0; link < WAKERS_BACK_MAX; link++) {
        const thread_id waker = wait.waker;
        if (!waker || !last_wait_before(analysis, waker, wait.end, &wait) || wait.end < since)
            return false;
        if (sites_reason(analysis, &wait).kind == REASON_CLIENT)
            return true;
    }
    return false;
}

enum ending {
    ENDING_NOT_IDLE,
    ENDING_BY_CLIENT,
    ENDING_BY_TIMER, /* or by whichever client woke an event loop, which then looked at its timers
                      */
};

static bool was_mostly_in_network(const struct job *request)
{
    nanos time = 0;
    VEC_EACH (wait, &request->network)
        time = MIN(time + wait->end - wait->start, NANOS_MAX);
    return time > (request->end - request->start) / 2;
}

static enum ending ending_of(const struct analysis *analysis, const struct job *request)
{
    const nanos sent = job_last_sent(request);
    const nanos length = sent - request->start;
    const nanos late = sent - length / LOOKS;
    struct slice wait;
    if (length < DELAY_MIN || request->calls.count || was_mostly_in_network(request))
        return ENDING_NOT_IDLE;
    const bool has_last_wait = last_wait_before(analysis, request->thread, sent, &wait) &&
                               wait.end >= late &&
                               may_be_for_anything(analysis, request->thread, &wait);
    if (!has_last_wait || !had_no_work(analysis, request))
        return ENDING_NOT_IDLE;
    const enum reason_kind reason = sites_reason(analysis, &wait).kind;
    const bool has_timed_out = wait.ended_by == WAKE_TIMER || wait.flags & SLICE_TIMED_OUT;
    /* A thread that has no other request is reading the rest of this one. */
    const bool is_woken_loop =
        (reason == REASON_CLIENT && !job_has_thread_to_itself(request)) || reason == REASON_UNSEEN;
    if ((has_timed_out || is_woken_loop) && length >= LONG_POLL_MIN)
        return ENDING_BY_TIMER;
    const bool is_by_client =
        reason == REASON_CLIENT ? is_woken_loop : was_prompted_by_client(analysis, wait, late);
    return is_by_client ? ENDING_BY_CLIENT : ENDING_NOT_IDLE;
}

/* A watch may outlast the trace. It is told from a hang by its thread, which goes on answering
 * others and has handed it to nobody. Unanswered requests are the last in the store. */
static bool is_open_watch(const struct survey *survey, const struct job *request)
{
    const struct analysis *analysis = survey->analysis;
    const bool is_long =
        request->end - request->start >= DELAY_MIN && !was_mostly_in_network(request);
    const bool answers_others = survey->last_answers[request->thread] > request->taken;
    return is_long && answers_others && !request->calls.count && had_no_work(analysis, request) &&
           !handovers_find(analysis, request).thread;
}

/* Its thread had turned to others, or was back where it waits for clients. */
static bool was_parked(const struct analysis *analysis, const struct job *request)
{
    const nanos middle = request->start + (request->end - request->start) / 2;
    struct slice wait;
    if (!job_work_at(request, request->thread, middle))
        return true;
    return store_slice_at(analysis->store, track_of_thread(request->thread), middle, &wait) &&
           wait.stack && sites_is_surely_for_work(analysis, request->thread, &wait);
}

static struct connection_use *use_of(const struct survey *survey, const struct job *request)
{
    const uint32_t number =
        map_get(&survey->by_connection, request->service, (uint64_t)request->number);
    return number ? &survey->uses.items[number - 1] : NULL;
}

static bool is_taken_back(const struct analysis *analysis, endpoint_id service)
{
    const struct text_list *patterns = &analysis->program.not_idle;
    for (size_t i = 0; i < patterns->count; i++)
        if (service_matches(analysis->trace, service, patterns->items[i]))
            return true;
    return false;
}

static void note_request(void *receiver, const struct job *request)
{
    struct survey *survey = receiver;
    if (trace_is_task(survey->analysis->trace, request->thread))
        return;
    const bool is_unanswered = request->flags & JOB_UNFINISHED;
    const bool is_watch = is_unanswered && is_open_watch(survey, request);
    const enum ending ending =
        is_unanswered ? ENDING_NOT_IDLE : ending_of(survey->analysis, request);
    if (!is_unanswered)
        survey->last_answers[request->thread] =
            MAX(survey->last_answers[request->thread], request->end);
    const bool is_blurred = request->flags & JOB_BLURRED;
    if (ending == ENDING_NOT_IDLE && !is_blurred && !is_watch)
        return;
    if (!use_of(survey, request)) {
        VEC_PUSH(&survey->uses,
                 (struct connection_use){
                     .connection = {request->number, request->service, FRAMING_TIMED},
                     .first_start = NANOS_MAX});
        map_put(&survey->by_connection, request->service, (uint64_t)request->number,
                (uint32_t)survey->uses.count);
    }
    struct connection_use *use = use_of(survey, request);
    use->blurred += is_blurred;
    use->idle_waits += ending != ENDING_NOT_IDLE || is_watch;
    use->has_open_watch |= is_watch;
    if (ending != ENDING_NOT_IDLE && was_parked(survey->analysis, request))
        use->parked += request->end - request->start;
    use->long_polls += ending == ENDING_BY_TIMER;
    if (ending == ENDING_BY_TIMER)
        use->longest_poll = MAX(use->longest_poll, request->end - request->start);
}

static void count_request(void *receiver, const struct job *request)
{
    struct connection_use *use = use_of(receiver, request);
    if (!use)
        return;
    use->requests++;
    use->first_start = MIN(use->first_start, request->start);
    use->last_end = MAX(use->last_end, request->end);
}

static enum framing framing_of(const struct analysis *analysis, const struct connection_use *use)
{
    if (use->blurred >= HABIT_WAITS_MIN && use->blurred * 100 >= use->requests * LARGE_SHARE)
        return FRAMING_UNFRAMED;
    const bool is_habit = use->idle_waits >= HABIT_WAITS_MIN || use->long_polls > 1 ||
                          use->longest_poll >= 2 * LONG_POLL_MIN || use->has_open_watch;
    const bool is_mostly_parked = use->parked > (use->last_end - use->first_start) / 2;
    const bool is_worker = is_mostly_parked && use->idle_waits >= LOOP_ROUNDS_MIN;
    const int64_t requests_each_wait = is_worker ? REQUESTS_EACH_TASK_MAX : 2;
    const bool does_little_else =
        use->idle_waits * requests_each_wait + SETUP_REQUESTS >= use->requests;
    const bool stands =
        is_habit && does_little_else && !is_taken_back(analysis, use->connection.service);
    return stands ? FRAMING_STANDING : FRAMING_TIMED;
}

void set_aside_find(struct analysis *analysis)
{
    struct survey survey = {
        analysis, .last_answers = mem_alloc(trace_thread_limit(analysis->trace), sizeof(nanos))};
    store_each_job(analysis->store, JOB_REQUEST, 0, NANOS_MAX,
                   (struct job_sink){note_request, &survey});
    if (survey.uses.count)
        store_each_job(analysis->store, JOB_REQUEST, 0, NANOS_MAX,
                       (struct job_sink){count_request, &survey});
    VEC_EACH (use, &survey.uses) {
        use->connection.framing = framing_of(analysis, use);
        if (use->connection.framing != FRAMING_TIMED)
            VEC_PUSH(&analysis->set_aside.all, use->connection);
    }
    free(survey.last_answers);
    VEC_FREE(&survey.uses);
    map_free(&survey.by_connection);
    set_aside_index(analysis);
}

void set_aside_index(struct analysis *analysis)
{
    VEC_EACH (connection, &analysis->set_aside.all)
        map_put(&analysis->set_aside.by_connection, connection->service,
                (uint64_t)connection->number, connection->framing);
}

void set_aside_free(struct analysis *analysis)
{
    VEC_FREE(&analysis->set_aside.all);
    map_free(&analysis->set_aside.by_connection);
}

/* The request that a proxy has passed this one on as, if it did little else; or NULL. */
static const struct job *passed_on_as(const struct analysis *analysis, const struct job *request)
{
    const nanos length = request->end - request->start;
    VEC_EACH (call, &request->calls)
        if (call->answerer && call->end - call->start > length - length / LOOKS)
            return tiers_request_of(analysis, call);
    return NULL;
}

static enum framing framing_of_own(const struct analysis *analysis, const struct job *request)
{
    const enum framing framing = (enum framing)map_get(&analysis->set_aside.by_connection,
                                                       request->service, (uint64_t)request->number);
    const bool is_quick =
        request->end - request->start < DELAY_MIN && !(request->flags & JOB_UNFINISHED);
    return framing == FRAMING_STANDING && is_quick ? FRAMING_TIMED : framing;
}

bool set_aside_is_uncounted(const struct analysis *analysis, const struct job *job)
{
    const bool is_confirmed = job->kind == JOB_REQUEST && job_task(job) && job->name;
    return job->flags & JOB_UNCOUNTED ||
           (is_confirmed && framing_of_own(analysis, job) == FRAMING_UNFRAMED);
}

enum framing set_aside_framing(const struct analysis *analysis, const struct job *job)
{
    if (!analysis->set_aside.all.count || job->kind != JOB_REQUEST ||
        set_aside_is_uncounted(analysis, job))
        return FRAMING_TIMED;
    const enum framing own = framing_of_own(analysis, job);
    const struct job *inner = job;
    for (int tier = 1;
         own == FRAMING_TIMED && tier < TIERS_MAX && (inner = passed_on_as(analysis, inner));
         tier++)
        if (framing_of_own(analysis, inner) == FRAMING_STANDING)
            return FRAMING_STANDING;
    return own;
}
