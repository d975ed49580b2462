#include "track/tasks/task_log.h"

#include "track/sockets/look_up.h"
#include "track/tasks/histories.h"
#include "track/tasks/keeping.h"
#include "track/tasks/requests.h"
#include "track/tasks/thinning.h"
#include "track/tasks/writing.h"

/* A note that names a holder may be dated this long after the holder's end, and still mean it. */
#define NAMED_AFTER_END_MAX (100 * MILLISECOND)
/* These bound the memory. Later requests keep the evidence of their threads alone. */
#define REQUESTS_HELD_MAX ((size_t)1 << 19)
#define HISTORIES_MAX ((size_t)1 << 21)
#define SAMPLES_MAX ((size_t)1 << 22)

struct task_log *task_log_new(struct tasks *threads, struct slice_sink slices, struct job_sink jobs)
{
    struct task_log *log = mem_alloc(1, sizeof *log);
    *log = (struct task_log){threads->trace, threads, .slices = slices, .jobs = jobs};
    VEC_PUSH(&log->histories, (struct history){0});
    return log;
}

/* NULL unless the thread's process has tasks. */
static struct runtime_process *process_with_tasks(const struct task_log *log, thread_id thread)
{
    const process_id id = trace_thread(log->trace, thread)->process;
    const bool has_tasks = id < log->processes.count && log->processes.items[id].has_tasks;
    return has_tasks ? &log->processes.items[id] : NULL;
}

static void take_job(void *receiver, const struct job *job)
{
    struct task_log *log = receiver;
    struct runtime_process *process =
        job->kind == JOB_REQUEST ? process_with_tasks(log, job->thread) : NULL;
    const bool is_slow = job->end - job->taken >= SLOW_REQUEST_MIN;
    if (process) {
        process->serves = true;
        process->timed_lead += job->flags & JOB_BLURRED ? -1 : 1;
    }
    if (!process || !is_slow || job_task(job) || log->requests.count >= REQUESTS_HELD_MAX) {
        log->jobs.take(log->jobs.receiver, job);
        return;
    }
    VEC_PUSH(&log->requests, (struct task_request){0});
    job_keep(&VEC_LAST(&log->requests)->kept, job);
}

struct job_sink task_log_job_sink(struct task_log *log)
{
    return (struct job_sink){take_job, log};
}

void task_log_take_sample(struct task_log *log, thread_id thread, const struct event *sample)
{
    if (process_with_tasks(log, thread) && !trace_is_task(log->trace, thread) &&
        log->samples.count < SAMPLES_MAX)
        VEC_PUSH(&log->samples, (struct task_sample){sample->time, sample->weight, thread,
                                                     .stack = sample->stack});
}

/* The task that had the id at that time. It is a new one if the last had ended by `alive_at`. */
static history_id find_history(struct task_log *log, process_id process, uint64_t id, nanos time,
                               nanos alive_at)
{
    const history_id last = map_get(&log->by_id, process, id);
    const nanos ended = history_at(log, last)->ended;
    if (!last || (ended && ended <= alive_at)) {
        VEC_PUSH(&log->histories, (struct history){id, process, .previous = last, .first = time});
        map_put(&log->by_id, process, id, (history_id)log->histories.count - 1);
        return (history_id)log->histories.count - 1;
    }
    const history_id previous = history_at(log, last)->previous;
    return previous && time < history_at(log, previous)->ended ? previous : last;
}

static thread_id find_thread(const struct task_log *log, int32_t tid)
{
    if (!tid || tid == TID_UNKNOWN)
        return 0;
    const struct task *thread = tid_is_stated(tid) ? tasks_find_stated(log->threads, tid)
                                                   : tasks_find_last(log->threads, tid);
    return thread ? thread->id : 0;
}

static struct actor find_other(struct task_log *log, process_id process,
                               const struct task_note *note, nanos time)
{
    if (note->flags & TASK_OTHER_IS_THREAD)
        return (struct actor){.thread = find_thread(log, (int32_t)note->other)};
    if (!note->other || note->other == note->id)
        return (struct actor){0};
    const nanos alive_at = note->step == TASK_START ? 0 : time - NAMED_AFTER_END_MAX;
    return (struct actor){.task = find_history(log, process, note->other, time, alive_at)};
}

/* The events format has no sockets, and gives a connection's number in place of a descriptor. */
static struct known_connection find_connection(const struct task_log *log, struct sockets *sockets,
                                               process_id process, const struct task_note *note)
{
    if (!log->trace->counters[COUNTER_STATED])
        return look_up_socket(sockets, process, note->socket);
    const int32_t number = MAX(note->socket.descriptor, 0);
    return (struct known_connection){number, .role = number ? SOCKET_SERVED : SOCKET_UNKNOWN};
}

static void add_process(struct task_log *log, struct sockets *sockets, process_id process)
{
    while (log->processes.count <= process)
        VEC_PUSH(&log->processes, (struct runtime_process){0});
    log->processes.items[process].has_tasks = true;
    ledger_open(sockets);
}

void task_log_take(struct task_log *log, struct sockets *sockets, const struct event *event)
{
    const struct task_note *note = &event->note;
    if (!note->id || note->step >= TASK_STEP_COUNT || note->wait >= TASK_WAIT_COUNT)
        return;
    const process_id process = tasks_process_with_pid(log->threads, event->pid);
    if (log->histories.count >= HISTORIES_MAX && !map_get(&log->by_id, process, note->id))
        return;
    const nanos time = note->at > 0 ? MIN(note->at, event->time) : event->time;
    const bool may_follow_end =
        note->step >= TASK_END && note->step != TASK_CONNECTION && note->step != TASK_SERVE;
    add_process(log, sockets, process);
    const history_id id = find_history(log, process, note->id, time, may_follow_end ? 0 : time);
    struct stretch stretch = {time,
                              .address = note->address,
                              .other = find_other(log, process, note, time),
                              .carrier = find_thread(log, event->tid),
                              .stack = event->stack,
                              .label = note->label,
                              .step = note->step,
                              .wait = note->wait,
                              .flags = note->flags,
                              .slack_ms = note->slack_ms};
    struct history *history = history_at(log, id);
    history->name = event->name ? event->name : history->name;
    history->is_main |= note->flags & TASK_IS_MAIN;
    history->is_exact |= note->flags & TASK_EXACT;
    if (note->step == TASK_SAMPLED) {
        log->processes.items[process].ties_samples = true;
        if (log->sample_owners.count < SAMPLES_MAX)
            map_put(&log->sample_owners, stretch.carrier, (uint64_t)time, id);
        return;
    }
    history->first = MIN(history->first, time);
    if (note->step == TASK_END) {
        history->ended = history->ended ? history->ended : MAX(time, 1);
        history->end_slack = slack_of(&stretch);
        return;
    }
    if (task_note_has_socket(note))
        stretch.connection = find_connection(log, sockets, process, note);
    stretch.order = history->notes.count ? VEC_LAST(&history->notes)->order + 1 : 0;
    VEC_PUSH(&history->notes, stretch);
    thinning_count_note(log, event->time);
}

void task_log_finish(struct task_log *log, struct sockets *sockets)
{
    if (!log->processes.count)
        return;
    ledger_close(sockets);
    log->sockets = sockets;
    histories_settle(log);
    requests_put_on_tasks(log);
    struct holders *holders = holders_find(log);
    keeping_choose(log, holders);
    writing_add_tasks(log, holders);
    requests_send(log, holders);
    holders_free(holders);
}

void task_log_free(struct task_log *log)
{
    VEC_EACH (history, &log->histories) {
        VEC_FREE(&history->notes);
        VEC_FREE(&history->stretches);
    }
    VEC_EACH (request, &log->requests)
        VEC_FREE(&request->kept.segments);
    VEC_FREE(&log->histories);
    VEC_FREE(&log->processes);
    VEC_FREE(&log->requests);
    VEC_FREE(&log->samples);
    VEC_FREE(&log->runs);
    VEC_FREE(&log->kept);
    map_free(&log->by_id);
    map_free(&log->sample_owners);
    free(log);
}
