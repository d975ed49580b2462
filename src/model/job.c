#include "model/job.h"

#include <string.h>

#include "base/mem.h"

const char *const JOB_KIND_PLURALS[] = {"requests", "spans", "run", "cycles"};
const char *const JOB_KIND_NAMES[] = {"request", "span", "run", "cycle"};
const char *const REQUEST_FLAG_NAMES[] = {"unfinished", "arrival-unseen", "blurred"};

struct label address_label(const char *host, uint16_t port)
{
    return port ? label(strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, port) : label("%s", host);
}

static struct segment_list take_kind(struct segment_list *rest, enum segment_kind kind)
{
    struct segment_list taken = {rest->items, 0};
    while (taken.count < rest->count && taken.items[taken.count].kind == kind)
        taken.count++;
    if (taken.count)
        *rest = (struct segment_list){rest->items + taken.count, rest->count - taken.count};
    return taken;
}

void job_borrow_segments(struct job *job, const struct segments *segments)
{
    struct segment_list rest = {segments->items, segments->count};
    job->work = take_kind(&rest, SEGMENT_WORK);
    job->calls = take_kind(&rest, SEGMENT_CALL);
    job->limits = take_kind(&rest, SEGMENT_LIMIT);
    job->network = take_kind(&rest, SEGMENT_NETWORK);
    job->tasks = take_kind(&rest, SEGMENT_TASK);
}

void job_take_segments(struct job *job, struct segments *segments)
{
    job->start = MIN(job->start, job->end);
    job->taken = CLAMP(job->taken, job->start, job->end);
    size_t kept = 0;
    VEC_EACH (segment, segments) {
        /* An answer that came after the job's own was not waited for, so a call is never cut. */
        if (segment->kind != SEGMENT_CALL) {
            const nanos earliest = segment->wait == NETWORK_LISTEN_QUEUE ? job->start : job->taken;
            segment->start = MAX(segment->start, earliest);
            segment->end = MIN(segment->end, job->end);
        }
        const bool lies_within = job->start <= segment->start && segment->end <= job->end;
        if (lies_within && segment->start < segment->end)
            segments->items[kept++] = *segment;
    }
    segments->count = kept;
    segments_put_in_order(segments);
    job_borrow_segments(job, segments);
}

void job_keep(struct kept_job *kept, const struct job *job)
{
    const struct segment_list lists[] = {job->work, job->calls, job->limits, job->network,
                                         job->tasks};
    kept->segments.count = 0;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        VEC_EACH (segment, &lists[i])
            VEC_PUSH(&kept->segments, *segment);
    kept->job = *job;
    job_borrow_segments(&kept->job, &kept->segments);
}

/* How much of the job's work is on lower threads, or on this one and begun before `time`. */
static size_t count_work_before(const struct job *job, thread_id thread, nanos time)
{
    size_t low = 0;
    for (size_t high = job->work.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const struct segment *work = &job->work.items[middle];
        if (work->thread < thread || (work->thread == thread && work->start < time))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct segment *job_work_before(const struct job *job, thread_id thread, nanos time)
{
    const size_t count = count_work_before(job, thread, time);
    const struct segment *last = count ? &job->work.items[count - 1] : NULL;
    return last && last->thread == thread ? last : NULL;
}

bool job_has_thread(const struct job *job, thread_id thread)
{
    return thread == job->thread || thread == job->first_thread ||
           (thread && thread == job_task(job)) || job_work_before(job, thread, job->end);
}

const struct segment *job_work_at(const struct job *job, thread_id thread, nanos time)
{
    const struct segment *work = job_work_before(job, thread, time + 1);
    if (work && time < work->end)
        return work;
    VEC_EACH (on_task, &job->tasks)
        if (on_task->thread == thread && on_task->start <= time && time < on_task->end)
            return on_task;
    return NULL;
}

const struct segment *job_work_ended_by(const struct job *job, nanos time)
{
    const struct segment *latest = NULL;
    for (size_t first = 0; first < job->work.count;) {
        const thread_id thread = job->work.items[first].thread;
        const struct segment *work = job_work_before(job, thread, time);
        if (work && work->end > time)
            work = job_work_before(job, thread, work->start);
        if (work && (!latest || work->end > latest->end))
            latest = work;
        first = count_work_before(job, thread, INT64_MAX);
    }
    return latest;
}

nanos job_last_sent(const struct job *job)
{
    const struct segment *last = job->network.count ? VEC_LAST(&job->network) : NULL;
    if (!last || last->peer || last->end < job->end || last->wait == NETWORK_LISTEN_QUEUE)
        return job->end;
    const struct segment *work = job_work_before(job, job->thread, job->end);
    const nanos answered = job->calls.count ? VEC_LAST(&job->calls)->end : job->taken;
    return MAX(work ? work->end : last->start, answered);
}

bool job_has_thread_to_itself(const struct job *job)
{
    const struct segment *work = job->work.items;
    return job->work.count == 1 && work->start == job->taken && work->end == job_last_sent(job);
}

int64_t job_count_calls(const struct job *job)
{
    int64_t count = 0;
    VEC_EACH (call, &job->calls)
        count += segment_calls(call);
    return count;
}
