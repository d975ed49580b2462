#include "record/note_reader.h"

#include <string.h>
#include <whywait.h>

struct reading {
    struct note_reader *reader;
    const struct note_author *author;
    const struct note *note;
    enum capture_level sight;
    struct events *out;
};

void note_reader_start(struct note_reader *reader, bool reads_maps)
{
#define WRAPPED_NAME(name) #name,
    static const char *const NAMES[] = {WRAPPED_CALLS(WRAPPED_NAME)};
    reader->reads_maps = reads_maps;
    for (size_t i = 0; i < WRAPPED_COUNT; i++)
        reader->calls[i] = (struct wrapped_call){names_intern(&reader->user.trace->names, NAMES[i]),
                                                 call_by_name(NAMES[i])->family};
}

int32_t note_reader_outer_tid(const struct note_reader *reader, const struct note_author *author,
                              int32_t tid)
{
    return author->container
               ? (int32_t)map_get(&reader->outer_tids, author->container, (uint64_t)tid)
               : tid;
}

static struct event *add(const struct reading *reading, enum event_kind kind)
{
    struct event *event = events_add(reading->out, kind, reading->note->time, reading->author->tid);
    event->pid = reading->author->pid;
    return event;
}

static struct event *add_with_stack(const struct reading *reading, enum event_kind kind)
{
    struct event *event = add(reading, kind);
    event->stack =
        reading->note->slot < STACK_SLOTS ? reading->author->stacks[reading->note->slot] : 0;
    return event;
}

static void add_switch(const struct reading *reading, bool arrives, enum leaving leaving)
{
    if (reading->sight == CAPTURE_LIBRARY)
        event_make_half_switch(add(reading, EVENT_SWITCH), arrives, leaving);
}

static struct event *add_call(const struct reading *reading, enum event_kind kind,
                              enum wrapped call)
{
    struct event *event = add(reading, kind);
    event->call.name = reading->reader->calls[call % WRAPPED_COUNT].name;
    event->call.family = reading->reader->calls[call % WRAPPED_COUNT].family;
    return event;
}

static name_id text_of(const struct reading *reading)
{
    return names_add(&reading->reader->user.trace->names, (const char *)(reading->note + 1),
                     reading->note->extra);
}

static stack_id raw_stack(const struct reading *reading, const uint64_t *addresses, size_t count)
{
    struct symbols *symbols = reading->reader->user.symbols;
    const struct space space = {reading->author->pid, reading->note->time};
    if (reading->reader->reads_maps && count &&
        !spaces_locate_code(&symbols->spaces, space, *addresses).module && proc_is_alive(space.pid))
        spaces_read(&symbols->spaces, space);
    return symbols_raw_stack(symbols, space, addresses, count, true);
}

static void read_birth(const struct reading *reading, int32_t creator, enum fork_kind fork)
{
    struct event *event = add_with_stack(reading, EVENT_THREAD);
    event->task.creator = note_reader_outer_tid(reading->reader, reading->author, creator);
    event->task.fork = fork;
    add_switch(reading, true, LEAVING_RUNNABLE);
    if (reading->sight == CAPTURE_LIBRARY)
        VEC_PUSH(&reading->reader->living, reading->author->tid);
}

static void read_process(const struct reading *reading)
{
    const struct note *note = reading->note;
    struct spaces *spaces = &reading->reader->user.symbols->spaces;
    const struct space space = {reading->author->pid, note->time};
    reading->reader->user.trace->counters[COUNTER_UNWATCHED] = 0;
    if (reading->reader->reads_maps && note->flag)
        spaces_read(spaces, space);
    else if (reading->reader->reads_maps)
        spaces_fork(spaces, space, (int32_t)note->other);
    read_birth(reading, (int32_t)note->other, FORK_PROCESS);
    struct event *event = add(reading, EVENT_PROCESS);
    event->process.arguments = text_of(reading);
    event->process.cpus = (uint32_t)note->value;
}

static void read_thread_end(const struct reading *reading)
{
    const struct note *note = reading->note;
    add(reading, EVENT_THREAD)->task.ref =
        (struct task_ref){0, text_of(reading), (int16_t)note->value};
    struct event *usage = add(reading, EVENT_USAGE);
    usage->usage.user = (nanos)(note->other & NANOS_MAX);
    usage->usage.system = (nanos)(note->site & NANOS_MAX);
    add(reading, EVENT_RELEASE)->sync.address = note->address;
    if (reading->author->tid != reading->author->pid)
        add_switch(reading, false, LEAVING_DEAD);
}

static void read_wait(const struct reading *reading)
{
    const struct note *note = reading->note;
    const enum object_kind kind = note->kind <= OBJECT_JOIN ? note->kind : OBJECT_FUTEX;
    const stack_id created = raw_stack(reading, &note->site, note->site != 0);
    add_with_stack(reading, EVENT_INTENT)->sync = (struct sync){
        .address = note->address,
        .partner = note->other,
        .holder = note_reader_outer_tid(reading->reader, reading->author, note->value),
        .created = created,
        .size = MAX(note->size, 1),
        .kind = kind,
        .timed = note->flag};
    reading->reader->futex_notes++;
    add_switch(reading, false, LEAVING_ASLEEP);
}

static void read_call(const struct reading *reading)
{
    const struct note *note = reading->note;
    add_with_stack(reading, EVENT_INTENT)->sync.address =
        note->address == CHANNEL_CHILDREN(0) ? CHANNEL_CHILDREN(reading->author->pid)
                                             : note->address;
    if (reading->sight == CAPTURE_KERNEL)
        return;
    struct event *call = add_call(reading, EVENT_CALL, note->kind);
    call->call.first = (uint32_t)note->value;
    call->call.value = (uint32_t)note->other;
    add_switch(reading, false, LEAVING_ASLEEP);
}

static void read_done(const struct reading *reading)
{
    add_switch(reading, true, LEAVING_RUNNABLE);
    if (reading->sight != CAPTURE_KERNEL && reading->note->kind != WRAPPED_futex)
        add_call(reading, EVENT_RETURN, reading->note->kind)->call.result = reading->note->value;
    add(reading, EVENT_INTENT_END)->call.result = reading->note->value;
}

static void read_mark(const struct reading *reading)
{
    const struct note *note = reading->note;
    _Static_assert((int)WHYWAIT_COUNTER == (int)SPAN_COUNTER, "marks are numbered as span steps");
    if (note->kind == WHYWAIT_NAME) {
        struct event *event = add(reading, EVENT_DECLARE);
        event->tid = event->pid; /* it outlives the thread that gave it */
        event->sync =
            (struct sync){.address = note->address, .label = text_of(reading), .chosen = true};
    } else if (note->kind <= WHYWAIT_COUNTER) {
        struct event *event = add(reading, EVENT_SPAN);
        event->span.number = (int64_t)note->address;
        event->span.name = text_of(reading);
        event->span.step = note->kind;
        event->span.spin = note->flag;
    }
}

void note_reader_read(struct note_reader *reader, struct note_author *author,
                      const struct note *note, struct events *out)
{
    int64_t *counters = reader->user.trace->counters;
    const struct reading reading = {reader, author, note,
                                    (enum capture_level)counters[COUNTER_CAPTURE_LEVEL], out};
    struct event *event = NULL;

    switch (note->type) {
    case NOTE_STACK:
        author->stacks[note->slot % STACK_SLOTS] =
            raw_stack(&reading, (const uint64_t *)(note + 1),
                      MIN(note->extra / sizeof(uint64_t), NOTE_FRAMES));
        break;
    case NOTE_PROCESS:
        read_process(&reading);
        break;
    case NOTE_THREAD:
        read_birth(&reading, note->value, FORK_THREAD);
        break;
    case NOTE_THREAD_END:
        read_thread_end(&reading);
        break;
    case NOTE_WAIT:
        read_wait(&reading);
        break;
    case NOTE_CALL:
        read_call(&reading);
        break;
    case NOTE_DONE:
        read_done(&reading);
        break;
    case NOTE_RELEASE:
        reader->futex_notes++;
        add_with_stack(&reading, EVENT_RELEASE)->sync =
            (struct sync){.address = note->address, .for_all = note->flag};
        break;
    case NOTE_DESCRIPTOR:
        event = add(&reading, EVENT_DESCRIPTOR);
        event->descriptor.number = note->value;
        descriptors_describe(reader->user.descriptors, event,
                             label("%.*s", note->extra, (const char *)(note + 1)).text);
        break;
    case NOTE_MARK:
        read_mark(&reading);
        break;
    }
}

void note_reader_find_vanished(struct note_reader *reader, nanos now, struct events *out)
{
    size_t kept = 0;
    VEC_EACH (tid, &reader->living) {
        if (proc_is_alive(*tid))
            reader->living.items[kept++] = *tid;
        else
            events_add(out, EVENT_FOUND, now, *tid)->call.leaving = LEAVING_DEAD;
    }
    reader->living.count = kept;
}

void note_reader_stop(struct note_reader *reader)
{
    map_free(&reader->outer_tids);
    VEC_FREE(&reader->living);
}
