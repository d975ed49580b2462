/* Invariant: the heap has each queue that is not empty, under the key of its first event. */
#include "importers/perfetto/merge.h"

#include "base/heap.h"
#include "base/invariant.h"
#include "importers/perfetto/bundles.h"

#define BATCH_EVENTS 2048
/* The kernel's number for nice 0. It stands in until a switch to the thread tells its own. */
#define USUAL_PRIORITY 120

/* A stream's events that are decoded and not yet sent. */
struct queue {
    struct events events;
    size_t at;
    bool was_of_use; /* a writer may have been given only tracepoints that whywait ignores */
};

struct cpu_state {
    struct task_ref current; /* TID_UNKNOWN until an event tells, and after a loss */
    /* For each kind, its last event. */
    struct sighting {
        nanos time;
        uint32_t stream; /* plus 1 */
    } * last;
};

struct merge {
    struct survey *survey;
    struct event_sink sink;
    bool stopped;
    struct queue *queues;
    struct heap heads;
    struct events out;
    struct cpu_state cpus[CPU_LIMIT];
};

/* A coarse clock may give a wake-up on one CPU and its switch on another the same time. */
static nanos key_of(const struct event *event)
{
    return 2 * event->time + (event->kind == EVENT_SWITCH);
}

static void send_out(struct merge *merge)
{
    merge->stopped = merge->stopped ||
                     !merge->sink.take(merge->sink.receiver, merge->out.items, merge->out.count);
    merge->out.count = 0;
}

static inline void introduce(struct merge *merge, int32_t tid, nanos time)
{
    if (process_tree_may_introduce(&merge->survey->tree, tid))
        process_tree_introduce(&merge->survey->tree, tid, time, &merge->out);
}

static void complete_switch(struct merge *merge, struct cpu_state *cpu, struct event *event)
{
    if (event->sched_switch.prev_is_untold && cpu->current.tid != TID_UNKNOWN) {
        event->sched_switch.prev_is_untold = false;
        event->sched_switch.prev = cpu->current;
        event->sched_switch.prev.name = 0; /* it may have been renamed since it arrived */
        event->tid = cpu->current.tid;
    }
    cpu->current = event->sched_switch.next;
    introduce(merge, event->sched_switch.prev.tid, event->time);
    introduce(merge, event->sched_switch.next.tid, event->time);
}

static void complete(struct merge *merge, struct cpu_state *cpu, struct event *event)
{
    if (event->kind == EVENT_SWITCH) {
        complete_switch(merge, cpu, event);
        return;
    }
    /* An ending names its victim, and not the task that was current. */
    const bool tells_current = event->tid != TID_UNKNOWN && event->kind != EVENT_ENDING;
    if (event->kind == EVENT_LOST || (tells_current && event->tid != cpu->current.tid)) {
        cpu->current = (struct task_ref){event->tid, .priority = USUAL_PRIORITY};
        introduce(merge, event->tid, event->time);
    }
    if (event->kind == EVENT_WAKING || event->kind == EVENT_WAKEUP)
        introduce(merge, event->task.ref.tid, event->time);
}

static void pass_on(struct merge *merge, uint32_t stream, struct event *event)
{
    struct cpu_state *cpu = &merge->cpus[event->cpu];
    struct sighting *last = &cpu->last[event->kind];
    /* Two writers that enable one tracepoint each store all its events. */
    if (last->time == event->time && last->stream && last->stream != stream + 1)
        return;
    *last = (struct sighting){event->time, stream + 1};
    complete(merge, cpu, event);
    VEC_PUSH(&merge->out, *event);
    if (event->kind == EVENT_FORK) {
        process_tree_note_birth(&merge->survey->tree, event->task.ref.tid, event->time);
        introduce(merge, event->task.ref.tid, event->time);
    }
    if (merge->out.count >= BATCH_EVENTS)
        send_out(merge);
}

static void pass_on_first(struct merge *merge)
{
    const uint32_t stream = merge->heads.items->number;
    struct queue *queue = &merge->queues[stream];
    INVARIANT(queue->at < queue->events.count);
    pass_on(merge, stream, &queue->events.items[queue->at++]);
    if (queue->at < queue->events.count)
        heap_delay_first(&merge->heads, key_of(&queue->events.items[queue->at]));
    else
        heap_pop(&merge->heads);
}

static struct event loss_of(uint16_t cpu, nanos from, nanos until)
{
    return (struct event){from,       TID_UNKNOWN,        TID_UNKNOWN,
                          .cpu = cpu, .kind = EVENT_LOST, .lost = {.until = MAX(until, from + 1)}};
}

static void add_loss(const struct survey *survey, const struct piece *piece, struct queue *queue)
{
    nanos from =
        queue->events.count ? VEC_LAST(&queue->events)->time : bundle_time(survey, piece->time);
    if (piece->lost_until == PERFETTO_TIME_MAX)
        from = MAX(from, bundle_time(survey, survey->cut_from));
    VEC_PUSH(&queue->events, loss_of(survey->streams.items[piece->stream].cpu, from,
                                     bundle_time(survey, piece->lost_until)));
}

bool merge_add(struct merge *merge, const struct piece *piece, const struct event *events,
               size_t count, const struct id_map *names)
{
    struct queue *queue = &merge->queues[piece->stream];
    const nanos first_key = 2 * bundle_time(merge->survey, piece->time);
    while (merge->heads.count &&
           (merge->heads.items->time < first_key || queue->at < queue->events.count))
        pass_on_first(merge);
    VEC_RESERVE(&queue->events, count);
    for (size_t i = 0; i < count; i++) {
        queue->events.items[i] = events[i];
        event_translate_names(&queue->events.items[i], names);
    }
    queue->events.count = count;
    queue->at = 0;
    queue->was_of_use |= count > 0;
    if (piece->lost_until && queue->was_of_use)
        add_loss(merge->survey, piece, queue);
    if (queue->events.count)
        heap_push(&merge->heads, key_of(queue->events.items), piece->stream);
    /* An empty batch too shows that the reading goes on. */
    if (!count)
        send_out(merge);
    return !merge->stopped;
}

bool merge_finish(struct merge *merge)
{
    while (merge->heads.count)
        pass_on_first(merge);
    send_out(merge);
    return !merge->stopped;
}

struct merge *merge_new(struct survey *survey, struct event_sink sink)
{
    struct merge *merge = mem_alloc(1, sizeof *merge);
    const nanos start = survey->pieces.items->time;
    merge->survey = survey;
    merge->sink = sink;
    merge->queues = mem_alloc(survey->streams.count, sizeof *merge->queues);
    VEC_RESERVE(&merge->out, BATCH_EVENTS);
    VEC_EACH (stream, &survey->streams) {
        struct cpu_state *cpu = &merge->cpus[stream->cpu];
        cpu->current.tid = TID_UNKNOWN;
        cpu->last = cpu->last ? cpu->last : mem_alloc(EVENT_KIND_COUNT, sizeof *cpu->last);
        if (stream->known_from > start)
            VEC_PUSH(&merge->out, loss_of(stream->cpu, bundle_time(survey, start),
                                          bundle_time(survey, stream->known_from)));
    }
    return merge;
}

void merge_free(struct merge *merge)
{
    for (size_t i = 0; i < merge->survey->streams.count; i++)
        VEC_FREE(&merge->queues[i].events);
    for (size_t cpu = 0; cpu < CPU_LIMIT; cpu++)
        free(merge->cpus[cpu].last);
    free(merge->queues);
    VEC_FREE(&merge->heads);
    VEC_FREE(&merge->out);
    free(merge);
}
