/* whywait's own format, which docs/events.md describes. It states facts and not evidence, so its
 * declarations go straight into the trace, and its events carry the trace's own ids. */
#include <string.h>

#include "importers/events/line.h"
#include "importers/events/task_line.h"
#include "importers/importer.h"

#define LINE_MAX_BYTES ((size_t)1 << 16)

enum noun {
    NOUN_THREAD,
    NOUN_PROCESS,
    NOUN_OBJECT,
    NOUN_SITE,
    NOUN_ENDPOINT,
    NOUN_CALL,
};

struct reader {
    struct trace *trace;
    struct names ids;
    struct map by_id; /* by noun, and the id's place in `ids` */
    struct words words;
    struct events events;
    int64_t line;
    nanos latest; /* of the events so far */
    bool has_request;
    bool begun;
};

static name_id name_of(const struct reader *reader, const char *key)
{
    return names_intern(&reader->trace->names, words_value(&reader->words, key));
}

/* "file.c:41:function", as __FILE__, __LINE__ and __func__ give it. */
static stack_id add_site(struct trace *trace, const char *text)
{
    const char *colon = strchr(text, ':');
    char *rest = NULL;
    const uint32_t line = colon ? (uint32_t)strtoul(colon + 1, &rest, 10) : 0;
    const struct frame frame = {
        .function = names_intern(&trace->names, line && *rest == ':' ? rest + 1 : text),
        .file = line ? names_add(&trace->names, text, (size_t)(colon - text)) : 0,
        .line = line};
    return stacks_add(&trace->stacks, &frame);
}

/* Whatever is mentioned exists, and is named by its id until a declaration says more. */
static uint32_t add(struct trace *trace, enum noun noun, const char *id)
{
    const name_id name = noun == NOUN_SITE ? 0 : names_intern(&trace->names, id);
    const int32_t number = (int32_t)(strtol(id, NULL, 10) & INT32_MAX);
    switch (noun) {
    case NOUN_THREAD:
        VEC_PUSH(
            &trace->threads,
            (struct thread){.tid = number ? number : (int32_t)trace->threads.count, .name = name});
        return (uint32_t)trace->threads.count - 1;
    case NOUN_PROCESS:
        VEC_PUSH(&trace->processes,
                 (struct process){.pid = number ? number : (int32_t)trace->processes.count});
        return (uint32_t)trace->processes.count - 1;
    case NOUN_OBJECT:
        VEC_PUSH(&trace->objects, (struct object){.name = name, .kind = OBJECT_FUTEX});
        return (uint32_t)trace->objects.count - 1;
    case NOUN_ENDPOINT:
        VEC_PUSH(&trace->endpoints, (struct endpoint){.name = name});
        return (uint32_t)trace->endpoints.count - 1;
    case NOUN_SITE:
        return add_site(trace, id);
    default:
        if (trace->calls.count < UINT16_MAX)
            VEC_PUSH(&trace->calls, name);
        return (uint32_t)trace->calls.count - 1;
    }
}

static uint32_t find(struct reader *reader, enum noun noun, const char *id)
{
    const name_id key = names_intern(&reader->ids, id);
    uint32_t number = key ? map_get(&reader->by_id, noun, key) : 0;
    if (key && !number && (number = add(reader->trace, noun, id)))
        map_put(&reader->by_id, noun, key, number);
    return number;
}

static uint32_t find_value(struct reader *reader, enum noun noun, const char *key)
{
    return find(reader, noun, words_value(&reader->words, key));
}

static nanos time_or(const struct words *words, const char *key, nanos otherwise)
{
    nanos time = 0;
    return nanos_parse(words_value(words, key), &time) ? time : otherwise;
}

static nanos time_of(const struct words *words, const char *key)
{
    return time_or(words, key, 0);
}

static void declare_thread(struct reader *reader, const char *id)
{
    const struct words *words = &reader->words;
    const thread_id number = find(reader, NOUN_THREAD, id);
    struct thread thread = reader->trace->threads.items[number];
    thread.tid = *words_value(words, "tid") ? (int32_t)words_number(words, "tid") : thread.tid;
    thread.name = name_of(reader, "name") ? name_of(reader, "name") : thread.name;
    thread.process = find_value(reader, NOUN_PROCESS, "process");
    thread.creator = find_value(reader, NOUN_THREAD, "creator");
    thread.creation_stack = find_value(reader, NOUN_SITE, "site");
    thread.priority = (int16_t)words_number(words, "priority");
    thread.affinity = name_of(reader, "affinity");
    thread.kind = (enum thread_kind)MAX(
        word_place(THREAD_KIND_NAMES, THREAD_KIND_COUNT, words_value(words, "kind")), 0);
    thread.in_kernel = words_number(words, "kernel");
    thread.outside_filter = words_number(words, "glimpsed");
    thread.inherited = words_number(words, "inherited");
    thread.calls = words_number(words, "traced-calls") & NANOS_MAX;
    thread.empty_wakes = words_number(words, "empty-wakes") & NANOS_MAX;
    thread.user = time_of(words, "user");
    thread.system = time_of(words, "system");
    reader->trace->threads.items[number] = thread;
    struct process *process = &reader->trace->processes.items[thread.process];
    const bool is_task = thread.kind != THREAD_PLAIN;
    const bool is_main =
        *words_value(words, "main") ? words_number(words, "main") : !process->main && !is_task;
    if (thread.process && is_main)
        *(is_task ? &process->main_task : &process->main) = number;
}

static void declare_process(struct reader *reader, const char *id)
{
    const process_id number = find(reader, NOUN_PROCESS, id);
    const process_id parent = find_value(reader, NOUN_PROCESS, "parent");
    struct process *process = &reader->trace->processes.items[number];
    process->pid = *words_value(&reader->words, "pid")
                       ? (int32_t)words_number(&reader->words, "pid")
                       : process->pid;
    process->parent = parent;
    process->born = words_number(&reader->words, "born");
    process->arguments = name_of(reader, "command");
    process->cgroup = name_of(reader, "cgroup");
    process->memory_limit =
        (struct memory_limit){name_of(reader, "memory_cgroup"), name_of(reader, "memory_limit")};
    process->cpus = (uint32_t)words_number(&reader->words, "cpus");
    process->quota_cpus = (uint32_t)words_number(&reader->words, "quota_cpus");
    process->works_on = name_of(reader, "works_on");
    process->ending = (struct process_end){(uint8_t)words_number(&reader->words, "signal"),
                                           (uint8_t)words_number(&reader->words, "status")};
}

static bool declare_object(struct reader *reader, const char *id)
{
    const enum object_kind kind = object_kind_named(words_value(&reader->words, "kind"));
    const object_id number = find(reader, NOUN_OBJECT, id);
    struct object *object = &reader->trace->objects.items[number];
    object->kind = kind < OBJECT_KIND_COUNT ? kind : OBJECT_FUTEX;
    object->name = name_of(reader, "name") ? name_of(reader, "name") : object->name;
    object->address = (uint64_t)words_number(&reader->words, "address");
    object->process = find_value(reader, NOUN_PROCESS, "process");
    object->stack = find_value(reader, NOUN_SITE, "site");
    object->created = find_value(reader, NOUN_SITE, "made");
    object->released_by_waiters = words_number(&reader->words, "turns");
    object->of_tasks = words_number(&reader->words, "of-tasks");
    return kind < OBJECT_KIND_COUNT || !*words_value(&reader->words, "kind");
}

static void declare_site(struct reader *reader, const char *id)
{
    const struct frame frame = {find_value(reader, NOUN_SITE, "caller"),
                                name_of(reader, "function"),
                                name_of(reader, "module"),
                                name_of(reader, "file"),
                                (uint32_t)words_number(&reader->words, "line"),
                                .in_kernel = words_number(&reader->words, "kernel")};
    map_put(&reader->by_id, NOUN_SITE, names_intern(&reader->ids, id),
            stacks_add(&reader->trace->stacks, &frame));
}

static void declare_endpoint(struct reader *reader, const char *id)
{
    const endpoint_id number = find(reader, NOUN_ENDPOINT, id);
    struct endpoint *endpoint = &reader->trace->endpoints.items[number];
    endpoint->name = name_of(reader, "name") ? name_of(reader, "name") : endpoint->name;
    endpoint->process = find_value(reader, NOUN_PROCESS, "process");
    endpoint->round_trip = time_of(&reader->words, "round-trip");
    endpoint->client_round_trip = time_of(&reader->words, "client-round-trip");
    endpoint->backlog = (uint32_t)words_number(&reader->words, "backlog");
    endpoint->backlog_limit = (uint32_t)words_number(&reader->words, "somaxconn");
}

static void declare_overflow(struct reader *reader, const char *id)
{
    const struct words *words = &reader->words;
    const struct overflow overflow = {time_of(words, "from"), time_of(words, "to"),
                                      CLAMP(words_number(words, "drops"), 1, UINT32_MAX),
                                      find(reader, NOUN_ENDPOINT, id)};
    VEC_PUSH(&reader->trace->overflows, overflow);
}

static void declare_title(struct reader *reader, const char *id)
{
    const process_id process = find(reader, NOUN_PROCESS, id);
    const nanos from = time_of(&reader->words, "from");
    titles_note(&reader->trace->titles, process, from, name_of(reader, "text"));
    titles_note(&reader->trace->titles, process, time_or(&reader->words, "to", from),
                name_of(reader, "text"));
}

/* False unless it follows the last. */
static bool declare_detail(struct reader *reader, const char *level)
{
    struct detail_stretches *detail = &reader->trace->detail;
    const struct detail_stretch stretch = {
        time_of(&reader->words, "from"), time_of(&reader->words, "to"),
        (enum detail_level)word_place(DETAIL_LEVEL_NAMES, DETAIL_LEVEL_COUNT, level)};
    const nanos earliest = detail->count ? VEC_LAST(detail)->end : 0;
    const bool is_sound = stretch.level < DETAIL_LEVEL_COUNT && earliest <= stretch.start &&
                          stretch.start < stretch.end;
    if (is_sound)
        VEC_PUSH(detail, stretch);
    return is_sound;
}

static void declare_counted(struct reader *reader, const char *id)
{
    const struct words *words = &reader->words;
    const stack_id name = trace_add_request_name(reader->trace, name_of(reader, "name"));
    VEC_PUSH(&reader->trace->request_counts,
             (struct request_count){time_of(words, "from"), time_of(words, "to"),
                                    time_of(words, "least"), time_of(words, "most"),
                                    (uint32_t)words_number(words, "requests"),
                                    find(reader, NOUN_ENDPOINT, id), name});
}

/* The counts of requests follow from the requests themselves. */
static bool may_be_stated(int counter)
{
    return counter != COUNTER_REQUESTS && counter != COUNTER_BLURRED_REQUESTS &&
           counter != COUNTER_UNSEEN_ARRIVALS && counter != COUNTER_NAMED_REQUESTS;
}

static bool declare(struct reader *reader, const char *noun, const char *id)
{
    int64_t *counters = reader->trace->counters;
    const int counter = word_place(COUNTER_NAMES, COUNTER_COUNT, id);
    if (strcmp(noun, "thread") == 0)
        declare_thread(reader, id);
    else if (strcmp(noun, "process") == 0)
        declare_process(reader, id);
    else if (strcmp(noun, "site") == 0)
        declare_site(reader, id);
    else if (strcmp(noun, "endpoint") == 0)
        declare_endpoint(reader, id);
    else if (strcmp(noun, "overflow") == 0)
        declare_overflow(reader, id);
    else if (strcmp(noun, "title") == 0)
        declare_title(reader, id);
    else if (strcmp(noun, "detail") == 0)
        return declare_detail(reader, id);
    else if (strcmp(noun, "counted") == 0)
        declare_counted(reader, id);
    else if (strcmp(noun, "cpus") == 0)
        counters[COUNTER_HEADER_CPUS] = strtol(id, NULL, 10) & UINT16_MAX;
    else if (strcmp(noun, "count") == 0 && may_be_stated(counter))
        trace_load_counter(reader->trace, id, strtoll(words_at(&reader->words, 2), NULL, 10));
    else
        return strcmp(noun, "count") == 0 ||
               (strcmp(noun, "object") == 0 && declare_object(reader, id));
    return true;
}

/* A kind of reason that this release does not know is left out, as an unknown key is. */
static reason_id reason_of(struct reader *reader)
{
    const struct words *words = &reader->words;
    if (!*words_value(words, "reason"))
        return 0;
    const struct reason reason = {.kind = reason_kind_named(words_value(words, "reason")),
                                  .inferred = words_number(words, "reason-inferred"),
                                  .subject = name_of(reader, "subject"),
                                  .detail = name_of(reader, "detail")};
    return reasons_add(&reader->trace->reasons, reason);
}

static bool read_state(struct reader *reader, enum verb verb, struct event *event)
{
    const struct words *words = &reader->words;
    const int ended_by =
        word_place(WAKE_SOURCE_NAMES, WAKE_SOURCE_COUNT, words_value(words, "cause"));
    const thread_id by = find_value(reader, NOUN_THREAD, "by");
    event->kind = EVENT_STATED;
    event->stated = (struct stated){
        .since =
            *words_value(words, "since") ? MIN(time_of(words, "since"), event->time) : event->time,
        .waker = stated_tid(by),
        .rival =
            stated_tid(find_value(reader, NOUN_THREAD, verb == VERB_BLOCK ? "holder" : "behind")),
        .carrier = stated_tid(find_value(reader, NOUN_THREAD, "on")),
        .object = verb == VERB_BLOCK
                      ? find(reader, NOUN_OBJECT, *words_at(words, 3) ? words_at(words, 3) : "wait")
                      : find_value(reader, NOUN_OBJECT, "object"),
        .reason = reason_of(reader),
        .call = (call_id)find_value(reader, NOUN_CALL, "call"),
        .verb = verb,
        .ended_by = ended_by >= 0 ? (enum wake_source)ended_by
                    : by          ? WAKE_THREAD
                                  : WAKE_UNKNOWN};
    if (verb == VERB_BLOCK)
        event->stated.limit = (uint32_t)words_number(words, "limit");
    for (unsigned bit = 0; bit < SLICE_FLAG_COUNT; bit++)
        event->stated.flags |= words_number(words, SLICE_FLAG_NAMES[bit]) ? 1U << bit : 0;
    return ended_by >= 0 || !*words_value(words, "cause");
}

static bool read_event(struct reader *reader, nanos time)
{
    const struct words *words = &reader->words;
    const int verb = word_place(VERB_NAMES, VERB_COUNT, words_at(words, 1));
    const int step = word_place(SPAN_STEP_NAMES, SPAN_STEP_COUNT, words_at(words, 1));
    const uint64_t cpu =
        *words_value(words, "cpu") ? (uint64_t)words_number(words, "cpu") : CPU_UNKNOWN;
    if (!*words_at(words, 2) || (cpu >= CPU_LIMIT && cpu != CPU_UNKNOWN) ||
        (verb < 0 && step < 0 && strcmp(words_at(words, 1), "sample") != 0))
        return false;
    struct event event = {.time = time,
                          .tid = stated_tid(find(reader, NOUN_THREAD, words_at(words, 2))),
                          .stack = find_value(reader, NOUN_SITE, "site"),
                          .cpu = (uint16_t)cpu,
                          .kind = EVENT_SAMPLE};
    if (verb >= 0 && !read_state(reader, (enum verb)verb, &event))
        return false;
    if (step >= 0) {
        event.kind = EVENT_SPAN;
        event.span.step = (enum span_step)step;
        event.span.name = names_intern(&reader->trace->names, words_at(words, 3));
        event.span.number = strtoll(words_at(words, 4), NULL, 10);
    } else if (verb < 0) {
        event.weight = CLAMP(words_number(words, "weight"), 1, NANOS_MAX >> 24);
    }
    reader->latest = MAX(reader->latest, time);
    VEC_PUSH(&reader->events, event);
    return true;
}

static struct event *add_part(struct reader *reader, thread_id thread, struct stated_request part)
{
    struct event *event =
        events_add(&reader->events, EVENT_STATED_REQUEST, reader->latest, (int32_t)thread);
    event->request = part;
    return event;
}

static void read_request(struct reader *reader, thread_id thread, struct stated_request whole)
{
    const struct words *words = &reader->words;
    const thread_id first = find_value(reader, NOUN_THREAD, "first");
    const nanos taken = time_or(words, "taken", whole.from);
    whole.connection = words_number(words, "connection") & NANOS_MAX;
    for (unsigned bit = 0; bit < REQUEST_FLAG_COUNT; bit++)
        whole.flags |= words_number(words, REQUEST_FLAG_NAMES[bit]) ? 1U << bit : 0;
    whole.flags |= words_number(words, "uncounted") ? JOB_UNCOUNTED : 0;
    add_part(reader, thread, whole)->stack =
        trace_add_request_name(reader->trace, name_of(reader, "name"));
    add_part(reader, first ? first : thread,
             (struct stated_request){taken, time_or(words, "left", whole.to), .part = PART_READ});
    add_part(
        reader, thread,
        (struct stated_request){time_or(words, "resumed", taken), whole.to, .part = PART_WORK});
}

static void read_call(struct reader *reader, thread_id thread, struct stated_request call)
{
    const struct words *words = &reader->words;
    const stack_id site = find_value(reader, NOUN_SITE, "site");
    const nanos total = time_or(words, "total", 0);
    call.answerer = find_value(reader, NOUN_THREAD, "answerer");
    if (words_number(words, "handshake"))
        call.part = PART_HANDSHAKE;
    add_part(reader, thread, call)->stack = site;
    if (total)
        add_part(reader, thread,
                 (struct stated_request){.to = total,
                                         .count = (uint32_t)words_number(words, "count"),
                                         .part = PART_TOTAL});
}

/* Each of these lines is dated at its end, and names a thread. Then one of the network names its
 * wait, and the others but work name an endpoint. */
static bool read_request_line(struct reader *reader, nanos time, enum request_part part)
{
    const struct words *words = &reader->words;
    struct stated_request stated = {.from = time_or(words, "start", NANOS_MAX),
                                    .to = time,
                                    .part = part,
                                    .inferred = words_number(words, "inferred")};
    const bool has_endpoint = part != PART_WORK && part != PART_TASK;
    const bool has_names = *words_at(words, 2) && (!has_endpoint || *words_at(words, 3));
    stated.wait = part == PART_NETWORK ? network_wait_named(words_at(words, 3)) : NETWORK_NONE;
    const bool is_sound = has_names && stated.from <= time && (part != PART_NETWORK || stated.wait);
    if (part == PART_WHOLE)
        reader->has_request = is_sound;
    if (!is_sound || !reader->has_request)
        return false;
    const thread_id thread = find(reader, NOUN_THREAD, words_at(words, 2));
    if (part == PART_NETWORK)
        stated.endpoint = find_value(reader, NOUN_ENDPOINT, "peer");
    else if (has_endpoint)
        stated.endpoint = find(reader, NOUN_ENDPOINT, words_at(words, 3));
    if (part == PART_LIMIT || part == PART_NETWORK)
        stated.count = (uint32_t)words_number(words, "count");
    if (part == PART_WHOLE)
        read_request(reader, thread, stated);
    else if (part == PART_CALL)
        read_call(reader, thread, stated);
    else
        add_part(reader, thread, stated)->stack = find_value(reader, NOUN_SITE, "site");
    return true;
}

static bool read_task(struct reader *reader, nanos time)
{
    const process_id process = find_value(reader, NOUN_PROCESS, "process");
    struct event event = {.time = time,
                          .tid = stated_tid(find_value(reader, NOUN_THREAD, "on")),
                          .name = name_of(reader, "name"),
                          .stack = find_value(reader, NOUN_SITE, "site"),
                          .cpu = CPU_UNKNOWN,
                          .kind = EVENT_TASK};
    /* A trace with one process need not say which. */
    const process_id last = trace_process_limit(reader->trace) - 1;
    event.pid = trace_process(reader->trace, process ? process : last)->pid;
    if (!task_line_read(&reader->words, &reader->trace->names, &event.note))
        return false;
    const thread_id holder = find_value(reader, NOUN_THREAD, "by-thread");
    if (holder) {
        event.note.other = (uint64_t)stated_tid(holder);
        event.note.flags |= TASK_OTHER_IS_THREAD;
    }
    reader->latest = MAX(reader->latest, time);
    VEC_PUSH(&reader->events, event);
    return true;
}

static bool read_timed(struct reader *reader, nanos time)
{
    static const struct {
        const char *verb;
        enum request_part part;
    } REQUEST_LINES[] = {{"request", PART_WHOLE},   {"work", PART_WORK},
                         {"call", PART_CALL},       {"limit", PART_LIMIT},
                         {"network", PART_NETWORK}, {"on-task", PART_TASK}};
    const char *verb = words_at(&reader->words, 1);
    for (size_t i = 0; i < COUNT_OF(REQUEST_LINES); i++)
        if (strcmp(verb, REQUEST_LINES[i].verb) == 0)
            return read_request_line(reader, time, REQUEST_LINES[i].part);
    return strcmp(verb, "task") == 0 ? read_task(reader, time) : read_event(reader, time);
}

static bool read_line(struct reader *reader, char *line, struct error *error)
{
    int64_t *counters = reader->trace->counters;
    const char *header = reader->begun ? NULL : strstr(line, EVENTS_MAGIC);
    nanos time = 0;
    reader->line++;
    if (!reader->begun) {
        const long version =
            header ? strtol(header + strlen(EVENTS_MAGIC), NULL, 10) : EVENTS_VERSION;
        reader->begun = header;
        return version == EVENTS_VERSION || FAIL(error,
                                                 "it is in version %ld of the events format, and "
                                                 "this whywait reads %d; upgrade whywait",
                                                 version, EVENTS_VERSION);
    }
    const struct words *words = &reader->words;
    const bool sound =
        words_split(line, &reader->words) &&
        (words->count == 0 ||
         (nanos_parse(words_at(words, 0), &time)
              ? read_timed(reader, time)
              : *words_at(words, 1) && declare(reader, words_at(words, 0), words_at(words, 1))));
    if (!sound && counters[COUNTER_UNREADABLE_LINES]++ == 0)
        counters[COUNTER_FIRST_UNREADABLE_LINE] = reader->line;
    return true;
}

static bool read_lines(struct reader *reader, struct input *input, char *text,
                       struct event_sink sink, struct error *error)
{
    size_t rest = 0;
    const char line_end = input_line_end(input);
    for (size_t got = 1; got;) {
        if (rest == LINE_MAX_BYTES)
            return FAIL(error, "line %lld is longer than the limit of %zu KiB",
                        (long long)reader->line + 1, LINE_MAX_BYTES >> 10);
        if (!input_read(input, text + rest, LINE_MAX_BYTES - rest, &got, error))
            return false;
        char *line = text;
        char *const stop = text + rest + got + (got == 0);
        if (got == 0)
            text[rest] = line_end;
        for (char *end; (end = memchr(line, line_end, (size_t)(stop - line))); line = end + 1) {
            *end = '\0';
            if (!read_line(reader, line, error))
                return false;
        }
        rest = (size_t)(stop - line);
        memmove(text, line, rest);
        if (!trace_check_limits(reader->trace, error) ||
            !sink.take(sink.receiver, reader->events.items, reader->events.count))
            return false;
        reader->events.count = 0;
    }
    return true;
}

static bool recognise(const struct input *input)
{
    const char *magic =
        memmem(input->head.items, MIN(input->head.count, 1024), EVENTS_MAGIC, strlen(EVENTS_MAGIC));
    return magic && (magic == input->head.items || strchr("\r\n\xbf ", magic[-1]));
}

static bool read_events(struct input *input, struct trace *trace, struct event_sink sink,
                        struct error *error)
{
    struct reader reader = {.trace = trace};
    char *text = mem_alloc(LINE_MAX_BYTES + 1, 1);
    trace->format = names_intern(&trace->names, "events");
    trace->counters[COUNTER_STATED] = 1;
    const bool done = read_lines(&reader, input, text, sink, error);
    free(text);
    names_free(&reader.ids);
    map_free(&reader.by_id);
    VEC_FREE(&reader.events);
    return done;
}

const struct importer EVENTS_IMPORTER = {recognise, read_events, .states_facts = true};
