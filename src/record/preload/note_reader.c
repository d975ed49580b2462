#include "record/preload/note_reader.h"

#include <string.h>
#include <sys/wait.h>
#include <whywait.h>

#include "model/endings.h"

/* Creations whose thread never started are forgotten once there are this many. */
#define CREATIONS_MAX 65536
#define FOREBEARS_MAX 4

struct birth_note {
    uint32_t event; /* the place of its EVENT_THREAD in the round */
    uint32_t serial;
};

struct reading {
    struct note_reader *reader;
    const struct note_author *author;
    const struct note *note;
    bool stands_for_switches, stands_for_calls; /* since no other source gives them */
    struct events *out;
};

void note_reader_start(struct note_reader *reader, struct note_context context,
                       struct shared *shared, bool reads_maps)
{
#define WRAPPED_NAME(name) #name,
    static const char *const NAMES[] = {WRAPPED_CALLS(WRAPPED_NAME)};
    reader->context = context;
    reader->stacks.symbols = context.symbols;
    reader->stacks.shared = shared;
    reader->stacks.reads_maps = reads_maps;
    reader->descriptors.descriptors = context.descriptors;
    reader->descriptors.control = &shared->control;
    for (size_t i = 0; i < WRAPPED_COUNT; i++)
        reader->calls[i] = kernel_call_identity(&context.trace->names, NAMES[i]);
    note_reader_begin_round(reader);
}

void note_reader_begin_round(struct note_reader *reader)
{
    reader->futex_notes = 0;
    note_stacks_begin_round(&reader->stacks);
}

int32_t note_reader_outer_tid(const struct note_reader *reader, const struct note_author *author,
                              int32_t tid)
{
    return author->container
               ? (int32_t)map_get(&reader->outer_tids, author->container, (uint64_t)tid)
               : tid;
}

/* A program can write any byte where a bool belongs. */
static bool is_set(const bool *flag)
{
    return *(const uint8_t *)flag != 0;
}

static struct space space_of(const struct reading *reading)
{
    return (struct space){reading->author->pid, reading->note->time};
}

static stack_id stack_of(const struct reading *reading)
{
    return reading->note->stack == STACK_JUST_NOTED
               ? reading->author->just_noted
               : note_stacks_of_pattern(&reading->reader->stacks, reading->note->stack);
}

static name_id text_of(const struct reading *reading)
{
    return names_add(&reading->reader->context.trace->names, (const char *)(reading->note + 1),
                     reading->note->text_bytes);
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
    event->stack = stack_of(reading);
    return event;
}

static void add_switch(const struct reading *reading, bool arrives, enum leaving leaving)
{
    if (reading->stands_for_switches)
        event_make_half_switch(add(reading, EVENT_SWITCH), arrives, leaving);
}

static struct call_identity call_of(const struct reading *reading)
{
    return reading->reader->calls[reading->note->call.name % WRAPPED_COUNT];
}

static void add_call(const struct reading *reading)
{
    struct event *event = add(reading, EVENT_CALL);
    event_identify_call(event, call_of(reading));
    event->call.first = (uint32_t)reading->note->call.descriptor;
    event->call.other = reading->note->call.other;
    event->call.value = reading->note->call.limit_ms;
}

static void add_return(const struct reading *reading)
{
    struct event *event = add(reading, EVENT_RETURN);
    event_identify_call(event, call_of(reading));
    event->call.result = reading->note->call.result;
}

/* Returns it, valid until the next is added. */
static struct descriptor_step *add_step(const struct reading *reading,
                                        enum descriptor_step_kind kind, int32_t number)
{
    const struct note_author *author = reading->author;
    struct note_descriptors *table = &reading->reader->descriptors;
    VEC_PUSH(&table->steps, (struct descriptor_step){reading->note->time, author->tid, author->pid,
                                                     author->inner_pid, number, .kind = kind});
    return VEC_LAST(&table->steps);
}

/* A thread or a process begins with its creator's name. */
static name_id name_of(const struct note_reader *reader, int32_t tid, int32_t pid)
{
    const name_id own = map_get(&reader->thread_names, 0, (uint32_t)tid);
    return own ? own : map_get(&reader->thread_names, 0, (uint32_t)pid);
}

static void remember(struct map *map, int32_t scope, uint32_t key, uint32_t id)
{
    if (id)
        map_put(map, (uint32_t)scope, key, id);
}

static void add_birth(const struct reading *reading, int32_t creator, enum fork_kind fork)
{
    struct event *event = add(reading, EVENT_THREAD);
    event->task.creator = note_reader_outer_tid(reading->reader, reading->author, creator);
    event->task.fork = fork;
    if (fork == FORK_PROCESS)
        event->name = name_of(reading->reader, event->task.creator, 0);
    add_switch(reading, true, LEAVING_RUNNABLE);
    if (reading->stands_for_switches)
        VEC_PUSH(&reading->reader->living, reading->author->tid);
}

/* A compiler and the driver that started it may both be gone, while make is still there. */
static int32_t living_forebear(const struct note_reader *reader, int32_t parent)
{
    for (int tries = FOREBEARS_MAX; tries && parent && proc_is_exiting(parent); tries--)
        parent = (int32_t)map_get(&reader->parents, 0, (uint32_t)parent);
    return parent;
}

static void read_process(const struct reading *reading)
{
    struct note_reader *reader = reading->reader;
    const struct note *note = reading->note;
    const bool by_exec = is_set(&note->process.by_exec);
    const int32_t parent = note_reader_outer_tid(reader, reading->author, note->process.parent);
    reader->context.trace->counters[COUNTER_UNWATCHED] = 0;
    if (reader->stacks.reads_maps && by_exec)
        spaces_read(&reader->context.symbols->spaces, space_of(reading));
    else if (reader->stacks.reads_maps)
        spaces_fork(&reader->context.symbols->spaces, space_of(reading), parent);
    if (reading->stands_for_calls)
        add_step(reading, by_exec ? STEP_EXEC : STEP_FORK, 0)->parent = parent;
    add_birth(reading, note->process.parent, FORK_PROCESS);
    if (reader->parents.count >= CREATIONS_MAX)
        map_free(&reader->parents);
    remember(&reader->parents, 0, (uint32_t)reading->author->pid, (uint32_t)parent);
    const struct command_line line = command_lines_add(
        reader->context.command_lines, reading->author->pid,
        by_exec ? living_forebear(reader, parent) : 0, (const char *)(note + 1), note->text_bytes);
    struct event *event = add(reading, EVENT_PROCESS);
    event->process.arguments = line.arguments;
    event->process.works_on = line.works_on;
    event->process.cpus = note->process.cpus;
}

static void read_affinity(const struct reading *reading)
{
    _Static_assert(sizeof(struct affinity) == sizeof reading->note->affinity, "the same CPUs");
    memcpy(&add(reading, EVENT_AFFINITY)->affinity, reading->note->affinity,
           sizeof(struct affinity));
}

static void read_exit(const struct reading *reading)
{
    const uint32_t parent = map_get(&reading->reader->parents, 0, (uint32_t)reading->author->pid);
    if (reading->stands_for_switches && parent)
        add(reading, EVENT_RELEASE)->sync.address = CHANNEL_CHILDREN(parent);
}

static void read_reaped(const struct reading *reading)
{
    const struct note *note = reading->note;
    const int32_t child = note_reader_outer_tid(reading->reader, reading->author, note->reaped.pid);
    const int status = note->reaped.status;
    if (child <= 0)
        return;
    if (status)
        events_add(reading->out, EVENT_ENDING, note->time, child)->ending = ending_of_wait(status);
    /* It would otherwise seem to run on until /proc is next read, beside the commands after it. */
    if (reading->stands_for_switches && (WIFEXITED(status) || WIFSIGNALED(status)))
        events_add(reading->out, EVENT_FOUND, note->time, child)->call.leaving = LEAVING_DEAD;
}

static void read_creation(const struct reading *reading)
{
    struct note_reader *reader = reading->reader;
    const struct note_author *author = reading->author;
    const uint32_t serial = reading->note->thread.serial;
    remember(&reader->creation_stacks, author->pid, serial, stack_of(reading));
    remember(&reader->creator_names, author->pid, serial,
             name_of(reader, author->tid, author->pid));
}

static void read_thread(const struct reading *reading)
{
    VEC_PUSH(&reading->reader->births,
             (struct birth_note){(uint32_t)reading->out->count, reading->note->thread.serial});
    add_birth(reading, reading->note->thread.creator, FORK_THREAD);
}

static void read_thread_end(const struct reading *reading)
{
    add(reading, EVENT_RELEASE)->sync.address = reading->note->release.address;
    if (reading->author->tid != reading->author->pid)
        add_switch(reading, false, LEAVING_DEAD);
}

static void read_name(const struct reading *reading)
{
    const int32_t tid =
        note_reader_outer_tid(reading->reader, reading->author, reading->note->named_tid);
    if (!reading->stands_for_switches || tid <= 0)
        return;
    struct event *event = add(reading, EVENT_THREAD);
    event->tid = tid;
    event->task.ref.name = text_of(reading);
    remember(&reading->reader->thread_names, 0, (uint32_t)tid, event->task.ref.name);
}

static void read_wait(const struct reading *reading)
{
    const struct note *note = reading->note;
    struct note_reader *reader = reading->reader;
    add_with_stack(reading, EVENT_INTENT)->sync = (struct sync){
        .address = note->wait.address,
        .partner = note->wait.partner,
        .holder = note_reader_outer_tid(reader, reading->author, note->wait.holder),
        .created = note_stacks_of_site(&reader->stacks, space_of(reading), note->wait.made_at),
        .size = MAX(note->wait.size, 1),
        .kind = object_kind_is_pthread(note->wait.kind) ? note->wait.kind : OBJECT_FUTEX,
        .timed = is_set(&note->wait.timed)};
    reader->futex_notes++;
    add_switch(reading, false, LEAVING_ASLEEP);
}

static void read_call(const struct reading *reading)
{
    const struct call_identity call = call_of(reading);
    const uint32_t intent = (uint32_t)reading->out->count;
    add_with_stack(reading, EVENT_INTENT)->sync.address =
        call.family == CALL_CHILD ? CHANNEL_CHILDREN(reading->author->pid) : 0;
    if (!reading->stands_for_calls)
        return;
    if (call.family != CALL_EPOLL && call_has_descriptor(call.family))
        add_step(reading,
                 call.action == ACTION_RECEIVE ? STEP_READ
                 : call.action == ACTION_SEND  ? STEP_WRITE
                                               : STEP_USE,
                 reading->note->call.descriptor)
            ->intent = intent;
    add_call(reading);
    add_switch(reading, false, LEAVING_ASLEEP);
}

static void read_done(const struct reading *reading)
{
    add_switch(reading, true, LEAVING_RUNNABLE);
    if (reading->stands_for_calls && reading->note->call.name != WRAPPED_futex)
        add_return(reading);
    add(reading, EVENT_INTENT_END)->call.result = reading->note->call.result;
}

static void read_close(const struct reading *reading)
{
    const struct note *note = reading->note;
    if (!reading->stands_for_calls || note->call.descriptor < 0)
        return;
    add_step(reading, note->call.name == WRAPPED_dup2 ? STEP_REPLACE : STEP_CLOSE,
             note->call.descriptor)
        ->original = note->call.other;
    add_call(reading);
    add_return(reading);
}

static void read_descriptor(const struct reading *reading)
{
    if (reading->stands_for_calls)
        add_step(reading, STEP_TOLD, reading->note->call.descriptor)->link = text_of(reading);
}

static void read_release(const struct reading *reading)
{
    reading->reader->futex_notes++;
    add_with_stack(reading, EVENT_RELEASE)->sync =
        (struct sync){.address = reading->note->release.address,
                      .for_all = is_set(&reading->note->release.for_all)};
}

static void read_mark(const struct reading *reading)
{
    const struct note *note = reading->note;
    _Static_assert((int)WHYWAIT_COUNTER == (int)SPAN_COUNTER, "marks are numbered as span steps");
    if (note->mark.kind == WHYWAIT_NAME) {
        struct event *event = add(reading, EVENT_DECLARE);
        event->tid = event->pid; /* It outlives the thread that gave it. */
        event->sync =
            (struct sync){.address = note->mark.number, .label = text_of(reading), .chosen = true};
    } else if (note->mark.kind < SPAN_STEP_COUNT) {
        struct event *event = add(reading, EVENT_SPAN);
        event->span.number = (int64_t)note->mark.number;
        event->span.name = text_of(reading);
        event->span.step = note->mark.kind;
    }
}

static void read_spin(const struct reading *reading)
{
    struct event *event = add(reading, EVENT_SPAN);
    event->span.number = (int64_t)reading->note->spin.address;
    event->span.spin = !is_set(&reading->note->spin.ends);
    event->span.step = event->span.spin ? SPAN_BEGIN : SPAN_END;
}

void note_reader_read(struct note_reader *reader, struct note_author *author,
                      const struct note *note, struct events *out)
{
    static void (*const READERS[])(const struct reading *) = {[NOTE_PROCESS] = read_process,
                                                              [NOTE_CREATE] = read_creation,
                                                              [NOTE_THREAD] = read_thread,
                                                              [NOTE_THREAD_END] = read_thread_end,
                                                              [NOTE_NAME] = read_name,
                                                              [NOTE_WAIT] = read_wait,
                                                              [NOTE_CALL] = read_call,
                                                              [NOTE_DONE] = read_done,
                                                              [NOTE_RELEASE] = read_release,
                                                              [NOTE_CLOSE] = read_close,
                                                              [NOTE_DESCRIPTOR] = read_descriptor,
                                                              [NOTE_MARK] = read_mark,
                                                              [NOTE_SPIN] = read_spin,
                                                              [NOTE_AFFINITY] = read_affinity,
                                                              [NOTE_EXIT] = read_exit,
                                                              [NOTE_REAPED] = read_reaped};
    const struct reading reading = {reader,
                                    author,
                                    note,
                                    !trace_saw(reader->context.trace, CAPABILITY_SWITCHES),
                                    !trace_saw(reader->context.trace, CAPABILITY_SYSTEM_CALLS),
                                    out};
    if (note->type == NOTE_STACK)
        author->just_noted = note_stacks_unwind(&reader->stacks, space_of(&reading), note);
    else if (note->type < COUNT_OF(READERS))
        READERS[note->type](&reading);
}

static uint32_t take_from(struct map *map, int32_t pid, uint32_t serial)
{
    const uint32_t id = map_get(map, (uint32_t)pid, serial);
    map_remove(map, (uint32_t)pid, serial);
    return id;
}

static void complete_births(struct note_reader *reader, struct events *out)
{
    VEC_EACH (birth, &reader->births) {
        struct event *event = &out->items[birth->event];
        event->stack = take_from(&reader->creation_stacks, event->pid, birth->serial);
        event->name = take_from(&reader->creator_names, event->pid, birth->serial);
        if (!map_get(&reader->thread_names, 0, (uint32_t)event->tid))
            remember(&reader->thread_names, 0, (uint32_t)event->tid, event->name);
    }
    reader->births.count = 0;
    if (reader->creation_stacks.count + reader->creator_names.count > CREATIONS_MAX) {
        map_free(&reader->creation_stacks);
        map_free(&reader->creator_names);
    }
}

static void find_vanished(struct note_reader *reader, nanos now, struct events *out)
{
    size_t kept = 0;
    VEC_EACH (tid, &reader->living) {
        if (proc_is_alive(*tid)) {
            reader->living.items[kept++] = *tid;
        } else {
            events_add(out, EVENT_FOUND, now, *tid)->call.leaving = LEAVING_DEAD;
            map_remove(&reader->thread_names, 0, (uint32_t)*tid);
        }
    }
    reader->living.count = kept;
}

void note_reader_end_round(struct note_reader *reader, nanos now, struct events *out)
{
    complete_births(reader, out);
    note_descriptors_end_round(&reader->descriptors, now, out);
    find_vanished(reader, now, out);
}

void note_reader_stop(struct note_reader *reader)
{
    note_stacks_free(&reader->stacks);
    note_descriptors_free(&reader->descriptors);
    map_free(&reader->outer_tids);
    map_free(&reader->parents);
    VEC_FREE(&reader->births);
    map_free(&reader->creation_stacks);
    map_free(&reader->creator_names);
    map_free(&reader->thread_names);
    VEC_FREE(&reader->living);
}
