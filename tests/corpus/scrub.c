/* Usage: scrub IN OUT [OPTION...]
 *     --replace FROM=TO   in every name, as for a folder of this machine
 *     --keep NAME         a program of the test's that was not recorded, such as a noisy neighbour
 *     --seconds N         only the first N seconds
 *
 * Makes a journal for the corpus of a recorder's journal. Its events are in order and their stacks
 * have names, so it needs no binary. Programs that were not recorded are all called "other", and
 * what is known of this machine alone is left out. The names that remain are printed, one a line.
 */
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

#include "ingest/replay.h"
#include "journal/event_fields.h"
#include "journal/writer.h"

/* The corpus is packed once, and cloned many times. */
#define PACKING_LEVEL 19

struct scrubber {
    VEC(const char *) replacements, kept_programs;
    nanos length;
    struct trace named; /* what the ids in `events` stand for */
    struct events events;
    struct map recorded_tids;
    struct trace scrubbed;
    struct symbols symbols;
};

static bool collect(void *receiver, const struct event *events, size_t count)
{
    struct scrubber *scrubber = receiver;
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(&scrubber->events, events[i]);
    return true;
}

static bool is_recorded(const struct scrubber *scrubber, int32_t tid)
{
    return map_get(&scrubber->recorded_tids, 0, (uint64_t)tid);
}

static void find_recorded_tids(struct scrubber *scrubber)
{
    VEC_EACH (event, &scrubber->events) {
        if (event->kind == EVENT_THREAD && !event->task.neighbour)
            map_put(&scrubber->recorded_tids, 0, (uint64_t)event->tid, 1);
        if (event->kind == EVENT_FORK && is_recorded(scrubber, event->tid))
            map_put(&scrubber->recorded_tids, 0, (uint64_t)event->task.ref.tid, 1);
    }
}

static bool may_be_named(const struct scrubber *scrubber, const char *program)
{
    VEC_EACH (kept, &scrubber->kept_programs)
        if (strcmp(*kept, program) == 0)
            return true;
    return fnmatch("@(|whywait|kthreadd|khugepaged|kswapd*|kcompactd*|rcu_*|"
                   "@(swapper|kworker|ksoftirqd|migration|irq|jbd2|xfsaild)/*)",
                   program, FNM_EXTMATCH) == 0;
}

static void hide_task_name(struct scrubber *scrubber, int32_t tid, name_id *name)
{
    struct names *names = &scrubber->named.names;
    if (!is_recorded(scrubber, tid) && !may_be_named(scrubber, names_text(names, *name)))
        *name = names_intern(names, "other");
}

static void hide_cgroup(struct scrubber *scrubber, int32_t tid, name_id *cgroup)
{
    struct names *names = &scrubber->named.names;
    if (*cgroup && strcmp(names_text(names, *cgroup), "/") != 0)
        *cgroup = names_intern(names, is_recorded(scrubber, tid) ? "/scene" : "/other");
}

static bool is_loopback(const struct scrubber *scrubber, name_id host)
{
    return fnmatch("@(|*127.0.0.*|?([)::1?(]))", names_text(&scrubber->named.names, host),
                   FNM_EXTMATCH) == 0;
}

/* Takes out what the event tells of other programs. False if that leaves nothing of it. */
static bool hide_others(struct scrubber *scrubber, struct event *event)
{
    const bool is_own = is_recorded(scrubber, event->tid);
    hide_task_name(scrubber, event->tid, &event->name);
    switch (event->kind) {
    case EVENT_SWITCH:
        hide_task_name(scrubber, event->sched_switch.prev.tid, &event->sched_switch.prev.name);
        hide_task_name(scrubber, event->sched_switch.next.tid, &event->sched_switch.next.name);
        return true;
    case EVENT_WAKING:
    case EVENT_WAKEUP:
    case EVENT_WAKEUP_NEW:
    case EVENT_FORK:
    case EVENT_EXIT:
        hide_task_name(scrubber, event->task.ref.tid, &event->task.ref.name);
        return true;
    case EVENT_EXEC:
    case EVENT_RENAME:
    case EVENT_THREAD:
        hide_task_name(scrubber, event->tid, &event->task.ref.name);
        return true;
    case EVENT_PROCESS:
        if (!is_own)
            event->process.arguments = event->process.works_on = 0;
        hide_cgroup(scrubber, event->tid, &event->process.cgroup);
        hide_cgroup(scrubber, event->tid, &event->process.memory_limit.cgroup);
        return true;
    case EVENT_THROTTLED:
        event->throttled.cgroup = names_intern(&scrubber->named.names, "/scene");
        return true;
    case EVENT_ARRIVAL:
        return is_loopback(scrubber, event->socket.remote_host);
    case EVENT_STACK:
    case EVENT_SAMPLE:
    case EVENT_FILE_FAULT:
        return is_own;
    default:
        return true;
    }
}

static name_id copy_name(struct scrubber *scrubber, name_id name)
{
    char *text = mem_strdup(names_text(&scrubber->named.names, name));
    VEC_EACH (replacement, &scrubber->replacements) {
        const size_t length = strcspn(*replacement, "=");
        struct buffer changed = {0};
        const char *rest = text;
        for (const char *found; (found = memmem(rest, strlen(rest), *replacement, length));
             rest = found + length)
            buffer_printf(&changed, "%.*s%s", (int)(found - rest), rest, *replacement + length + 1);
        buffer_printf(&changed, "%s", rest);
        free(text);
        text = buffer_take(&changed);
    }
    const name_id copy = names_intern(&scrubber->scrubbed.names, text);
    free(text);
    return copy;
}

static stack_id copy_stack(struct scrubber *scrubber, stack_id stack)
{
    stack_id ids[STACK_MAX_DEPTH];
    size_t depth = 0;
    for (; stack && depth < STACK_MAX_DEPTH;
         stack = stacks_frame(&scrubber->named.stacks, stack)->caller)
        ids[depth++] = stack;
    stack_id copy = 0;
    while (depth) {
        struct frame frame = *stacks_frame(&scrubber->named.stacks, ids[--depth]);
        frame.caller = copy;
        frame.build_id = 0;
        frame.address = 0;
        frame.function = copy_name(scrubber, frame.function);
        frame.module = copy_name(scrubber, frame.module);
        frame.file = copy_name(scrubber, frame.file);
        copy = stacks_add(&scrubber->scrubbed.stacks, &frame);
    }
    return symbols_raw_known(&scrubber->symbols, 0, copy);
}

/* Only the names and frames that events still use reach the new journal. `copies` remembers them.
 */
static void copy_ids(struct scrubber *scrubber, struct event_fields fields, struct event *event,
                     struct map *copies)
{
    for (const struct event_field *field = fields.items; fields.count--; field++) {
        if (field->type != FIELD_NAME && field->type != FIELD_STACK)
            continue;
        uint32_t *id = (uint32_t *)((char *)event + field->offset);
        uint32_t copy = map_get(copies, field->type, *id);
        if (*id && !copy)
            copy = (field->type == FIELD_NAME ? copy_name : copy_stack)(scrubber, *id);
        if (copy)
            map_put(copies, field->type, *id, copy);
        *id = copy;
    }
}

static void scrub_events(struct scrubber *scrubber)
{
    struct map copies = {0};
    size_t kept = 0;
    const nanos start = scrubber->events.count ? scrubber->events.items->time : 0;
    VEC_EACH (event, &scrubber->events) {
        if (event->time - start > scrubber->length || !hide_others(scrubber, event))
            continue;
        /* The lock has given the span its name, and could not do so again. */
        if (event->kind == EVENT_SPAN)
            event->span.spin = false;
        copy_ids(scrubber, COMMON_EVENT_FIELDS, event, &copies);
        for (size_t code = 0; code < JOURNAL_KIND_COUNT; code++)
            if (JOURNAL_KINDS[code].kind == event->kind)
                copy_ids(scrubber, JOURNAL_KINDS[code].payload, event, &copies);
        scrubber->events.items[kept++] = *event;
    }
    scrubber->events.count = kept;
    map_free(&copies);
}

static bool read_journal(struct scrubber *scrubber, const char *path, struct error *error)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct loaded_journal loaded;
    bool done = loaded_journal_read(&loaded, fd, error);
    struct recorded recorded = recorded_in_journal(&loaded.journal);
    done = done &&
           replay_read(&recorded, &scrubber->named, (struct event_sink){collect, scrubber}, error);
    memcpy(scrubber->scrubbed.counters, loaded.trace.counters, sizeof loaded.trace.counters);
    scrubber->scrubbed.counters[COUNTER_WALL_CLOCK] = 0;
    loaded_journal_free(&loaded);
    close(fd);
    const int64_t *counters = scrubber->named.counters;
    if (done && counters[COUNTER_WHOLE_MACHINE])
        return FAIL(error, "it is a recording of the whole machine, which cannot be scrubbed");
    if (done && (counters[COUNTER_LOSSES] || counters[COUNTER_CUT_SHORT] ||
                 counters[COUNTER_UNREADABLE_EVENTS]))
        return FAIL(error, "events were lost; record it again");
    return done;
}

static bool write_journal(struct scrubber *scrubber, const char *path, struct error *error)
{
    const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    struct journal_writer writer;
    journal_writer_open(&writer, fd,
                        (struct recorded_facts){&scrubber->scrubbed, &scrubber->symbols},
                        PACKING_LEVEL);
    journal_add(&writer, &scrubber->events);
    const bool done =
        journal_write_frame(&writer, CUT_NOT) || FAIL(error, "cannot write %s: %m", path);
    journal_writer_close(&writer);
    close(fd);
    return done;
}

static bool read_options(struct scrubber *scrubber, char **options, struct error *error)
{
    for (; options[0] && options[1]; options += 2) {
        const char *value = options[1];
        if (strcmp(*options, "--replace") == 0 && *value != '=' && strchr(value, '='))
            VEC_PUSH(&scrubber->replacements, value);
        else if (strcmp(*options, "--keep") == 0)
            VEC_PUSH(&scrubber->kept_programs, value);
        else if (strcmp(*options, "--seconds") != 0 || !nanos_parse(value, &scrubber->length))
            break;
    }
    return !*options || FAIL(error, "cannot understand %s", *options);
}

int main(int count, char **arguments)
{
    static struct scrubber scrubber = {.length = NANOS_MAX};
    struct error error = {"usage: scrub IN OUT [OPTION...]"};
    trace_init(&scrubber.named);
    trace_init(&scrubber.scrubbed);
    bool done = count >= 3 && read_options(&scrubber, arguments + 3, &error) &&
                read_journal(&scrubber, arguments[1], &error);
    if (done) {
        find_recorded_tids(&scrubber);
        scrub_events(&scrubber);
        done = write_journal(&scrubber, arguments[2], &error);
    }
    if (!done) {
        fprintf(stderr, "scrub: %s\n", error.text);
        return EXIT_FAILURE;
    }
    VEC_EACH (name, &scrubber.scrubbed.names.texts)
        puts(*name);
    return EXIT_SUCCESS;
}
