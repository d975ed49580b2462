/* Switches, wake-ups, and the births and deaths of threads. These are most of any trace, and they
 * hold threads' names, so text has scanners of its own. */
#include "importers/tracepoints/scheduler.h"

#include <ctype.h>

#include "importers/payload_parser.h"
#include "importers/scan.h"
#include "importers/tracepoints/table.h"

enum task_field {
    TASK_NAME,
    TASK_TID,
    TASK_PRIORITY,
    TASK_OLD_TID,
    TASK_CLONE_FLAGS,
    TASK_TARGET_CPU
};
enum runtime_field {
    RUNTIME_TID,
    RUNTIME_NANOS
};
enum blocked_field {
    BLOCKED_TID,
    BLOCKED_FOR_IO,
    BLOCKED_CALLER
};
/* Each side of a switch is a name, a tid and a priority. */
enum switch_field {
    SWITCH_PREV = 0,
    SWITCH_NEXT = 3,
    SWITCH_STATE = 6
};

static inline struct task_ref task(const struct fields *fields, size_t first)
{
    const int32_t tid = (int32_t)fields_number(fields, first + TASK_TID);
    const struct field_place *place = &fields->places[first];
    struct comm *known = &fields->memo->comms[(uint32_t)tid % COMMS_KEPT];
    const uint8_t *bytes = fields->bytes + place->offset;
    if (place->size != sizeof known->bytes)
        return (struct task_ref){tid, fields_name(fields, first),
                                 (int16_t)fields_number(fields, first + TASK_PRIORITY)};
    if (memcmp(known->bytes, bytes, sizeof known->bytes) != 0) {
        memcpy(known->bytes, bytes, sizeof known->bytes);
        known->name = fields_name(fields, first);
    }
    return (struct task_ref){tid, known->name,
                             (int16_t)fields_number(fields, first + TASK_PRIORITY)};
}

/* Kernels number states differently, but each one's format knows its letters. */
static struct label state_letters(const struct fields *fields)
{
    const struct field_place *state = &fields->places[SWITCH_STATE];
    uint8_t *bytes = mem_alloc(fields->size, 1); /* with no names, which could imitate the key */
    memcpy(bytes, fields->bytes, sizeof(uint16_t));
    memcpy(bytes + state->offset, fields->bytes + state->offset, state->size);
    struct trace_seq text;
    trace_seq_init(&text);
    tep_print_event(fields->memo->formats, &text,
                    &(struct tep_record){.data = bytes, .size = (int)fields->size}, "%s",
                    TEP_PRINT_INFO);
    trace_seq_terminate(&text);
    const char *at = strstr(text.buffer, " prev_state=");
    const struct label letters = label("%s", at ? at + strlen(" prev_state=") : "");
    trace_seq_destroy(&text);
    free(bytes);
    return letters;
}

static enum leaving leaving_of(const struct fields *fields, bool idle)
{
    struct scheduler_memo *memo = fields->memo;
    const uint64_t state = (uint64_t)fields_number(fields, SWITCH_STATE);
    if (!memo->formats)
        return memo->shifted_states ? kernel_shifted_state_number(state)
                                    : kernel_state_number(state);
    uint32_t known = map_get(&memo->leavings, 0, state);
    if (!known) {
        const struct label letters = state_letters(fields);
        known = 1U + (isalpha((unsigned char)*letters.text)
                          ? kernel_state_letters(letters.text, memo->shifted_states)
                          : kernel_state_number(state));
        map_put(&memo->leavings, 0, state, known);
    }
    /* The idle task never sleeps. */
    if (idle && known - 1 == LEAVING_ASLEEP && state == 1 && !memo->shifted_states) {
        memo->shifted_states = true;
        map_free(&memo->leavings);
    }
    return (enum leaving)(known - 1);
}

static enum verdict decode_switch(struct fields *fields, struct event *event)
{
    event->sched_switch.prev = task(fields, SWITCH_PREV);
    event->sched_switch.next = task(fields, SWITCH_NEXT);
    event->sched_switch.leaving = leaving_of(fields, event->sched_switch.prev.tid == TID_IDLE);
    return event_if(event->sched_switch.prev.tid >= 0 && event->sched_switch.next.tid >= 0);
}

static enum verdict decode_task(struct fields *fields, struct event *event)
{
    event->task.ref = task(fields, TASK_NAME);
    event->task.old_tid = (int32_t)fields_number(fields, TASK_OLD_TID);
    if (fields_has(fields, TASK_CLONE_FLAGS))
        event->task.fork = kernel_fork_kind((uint64_t)fields_number(fields, TASK_CLONE_FLAGS));
    return VERDICT_EVENT;
}

/* One CPU may account for another's task, which says nothing of when that arrived. */
static enum verdict own_runtime(struct event *event, int64_t tid, int64_t runtime)
{
    event->weight = CLAMP(runtime, 0, NANOS_MAX);
    return tid == event->tid ? VERDICT_EVENT : VERDICT_IGNORED;
}

static enum verdict decode_runtime(struct fields *fields, struct event *event)
{
    return own_runtime(event, fields_number(fields, RUNTIME_TID),
                       fields_number(fields, RUNTIME_NANOS));
}

static enum verdict scan_runtime(struct fields *fields, struct event *event)
{
    const char *at = find_last(fields->at, fields->end, " pid=");
    int32_t tid = 0;
    int64_t runtime = 0;
    const bool found = at && scan_word(&at, " pid=") && scan_tid(&at, &tid) &&
                       scan_word(&at, " runtime=") && scan_decimal(&at, &runtime);
    return found ? own_runtime(event, tid, runtime) : VERDICT_IGNORED;
}

static name_id name_between(const struct fields *fields, const char *start, const char *end)
{
    /* A tool prints this where it has forgotten the name. */
    if (*start == '<' && starts_with(start, "<...>"))
        return 0;
    return names_add(fields->names, start, (size_t)(end - start));
}

static bool scan_priority(const char **at, struct task_ref *task)
{
    int64_t priority = 0;
    const bool found = scan_decimal(at, &priority);
    task->priority = (int16_t)priority;
    return found;
}

/* "NAME prev_pid=7 prev_prio=120": too long for a name of 15 bytes to imitate. */
static inline bool scan_keyed_task(struct fields *fields, const char *pid_key, const char *prio_key,
                                   struct task_ref *task)
{
    for (const char *key = fields->at; (key = strchr(key, ' ')); key++) {
        const char *at = key;
        if (scan_word(&at, pid_key) && scan_tid(&at, &task->tid) && scan_word(&at, prio_key) &&
            scan_priority(&at, task)) {
            task->name = name_between(fields, fields->at, key);
            fields->at = at;
            return true;
        }
    }
    return false;
}

/* "NAME:7 [120]", as libtraceevent's plugin prints it, followed by `then` or the line's end. */
static bool scan_plugin_task(struct fields *fields, const char *then, struct task_ref *task)
{
    for (const char *colon = fields->at; (colon = strchr(colon, ':')); colon++) {
        const char *at = colon + 1;
        if (!scan_tid(&at, &task->tid) || !scan_word(&at, " [") || !scan_priority(&at, task) ||
            !scan_word(&at, "]"))
            continue;
        const char *next = *at == ' ' ? at + 1 + strcspn(at + 1, " ") : at;
        if (then ? starts_with(next, then) : !strstr(at, " [")) {
            task->name = name_between(fields, fields->at, colon);
            fields->at = at;
            return true;
        }
    }
    return false;
}

static void scan_state(struct fields *fields, struct event *event)
{
    struct payload_parser *parser = fields->parser;
    int64_t number = 0;
    const bool numbered = starts_with(fields->at, "0x") ? scan_hex(&fields->at, (uint64_t *)&number)
                                                        : scan_decimal(&fields->at, &number);
    /* The idle task never sleeps. */
    if (event->sched_switch.prev.tid == TID_IDLE && parser->votes)
        parser->shifted_states |= numbered ? number == 1 : *fields->at == 'S';
    if (!numbered)
        event->sched_switch.leaving = kernel_state_letters(fields->at, parser->shifted_states);
    else if (parser->shifted_states)
        event->sched_switch.leaving = kernel_shifted_state_number((uint64_t)number);
    else
        event->sched_switch.leaving = kernel_state_number((uint64_t)number);
    while (*fields->at && *fields->at != ' ')
        fields->at++;
}

static enum verdict scan_switch(struct fields *fields, struct event *event)
{
    fields->parser->traces_switches |= fields->parser->votes != NULL;
    if (scan_word(&fields->at, "prev_comm=")) {
        if (!scan_keyed_task(fields, " prev_pid=", " prev_prio=", &event->sched_switch.prev) ||
            !scan_word(&fields->at, " prev_state="))
            return VERDICT_UNREADABLE;
        scan_state(fields, event);
        scan_word(&fields->at, " ==>");
        return event_if(
            scan_word(&fields->at, " next_comm=") &&
            scan_keyed_task(fields, " next_pid=", " next_prio=", &event->sched_switch.next));
    }
    if (!scan_plugin_task(fields, " ==> ", &event->sched_switch.prev) ||
        !scan_word(&fields->at, " "))
        return VERDICT_UNREADABLE;
    scan_state(fields, event);
    if (event->sched_switch.leaving == LEAVING_ZOMBIE) /* the plugin may have swapped X and Z */
        event->sched_switch.leaving = LEAVING_DEAD;
    return event_if(scan_word(&fields->at, " ==> ") &&
                    scan_plugin_task(fields, NULL, &event->sched_switch.next));
}

/* "NAME pid=7", from `fields->at`, with the last such key on the line. */
static inline bool scan_named_task(struct fields *fields, const char *key, struct task_ref *task)
{
    const char *found = find_last(fields->at, fields->end, key);
    if (!found)
        return false;
    task->name = name_between(fields, fields->at, found);
    fields->at = found + strlen(key);
    return scan_tid(&fields->at, &task->tid);
}

static enum verdict scan_task(struct fields *fields, struct event *event)
{
    if (!scan_word(&fields->at, "comm="))
        return event_if(scan_plugin_task(fields, NULL, &event->task.ref));
    /* A line that was cut inside the pid lacks what follows it. */
    return event_if(scan_named_task(fields, " pid=", &event->task.ref) && *fields->at == ' ');
}

static enum verdict scan_fork(struct fields *fields, struct event *event)
{
    const char *child = strstr(fields->at, " child_comm=");
    if (!child)
        return VERDICT_UNREADABLE;
    fields->at = child + strlen(" child_comm=");
    return event_if(scan_named_task(fields, " child_pid=", &event->task.ref));
}

static enum verdict scan_newtask(struct fields *fields, struct event *event)
{
    const char *at = find_last(fields->at, fields->end, " clone_flags=");
    uint64_t flags = 0;
    if (!at || !scan_word(&fields->at, "pid=") || !scan_tid(&fields->at, &event->task.ref.tid) ||
        !scan_word(&fields->at, " comm=") || at < fields->at)
        return VERDICT_UNREADABLE;
    event->task.ref.name = name_between(fields, fields->at, at);
    if (!scan_word(&at, " clone_flags=") || !scan_hex(&at, &flags))
        return VERDICT_UNREADABLE;
    event->task.fork = kernel_fork_kind(flags);
    return VERDICT_EVENT;
}

static enum verdict scan_rename(struct fields *fields, struct event *event)
{
    /* Some kernels leave the pid out, and one thread may rename another: the name must wait. */
    event->task.ref.tid = TID_UNKNOWN;
    if (scan_word(&fields->at, "pid=") && !scan_tid(&fields->at, &event->task.ref.tid))
        return VERDICT_UNREADABLE;
    const char *name = strstr(fields->at, " newcomm=");
    if (!name || !scan_word(&name, " newcomm="))
        return VERDICT_UNREADABLE;
    const char *end = find_last(name, fields->end, " oom_score_adj=");
    event->task.ref.name = name_between(fields, name, end ? end : fields->end);
    return VERDICT_EVENT;
}

static enum verdict scan_exec(struct fields *fields, struct event *event)
{
    const char *at = find_last(fields->at, fields->end, " pid=");
    return event_if(at && scan_word(&at, " pid=") && scan_tid(&at, &event->task.ref.tid) &&
                    scan_word(&at, " old_pid=") && scan_tid(&at, &event->task.old_tid));
}

static uint16_t cpu_in(const struct fields *fields, size_t field)
{
    const int64_t cpu = fields_number(fields, field);
    return fields_has(fields, field) && cpu >= 0 && cpu < CPU_LIMIT ? (uint16_t)cpu : CPU_UNKNOWN;
}

static enum verdict decode_wakeup(struct fields *fields, struct event *event)
{
    event->task.target_cpu = cpu_in(fields, TASK_TARGET_CPU);
    return decode_task(fields, event);
}

/* The CPU ends the line, as "target_cpu=002" or, from libtraceevent's plugin, as "CPU:002". */
static enum verdict scan_wakeup(struct fields *fields, struct event *event)
{
    const enum verdict verdict = scan_task(fields, event);
    const char *at = memrchr(fields->at, ' ', (size_t)(fields->end - fields->at));
    int64_t cpu = -1;
    if (at && (scan_word(&at, " target_cpu=") || scan_word(&at, " CPU:")))
        scan_decimal(&at, &cpu);
    event->task.target_cpu = cpu >= 0 && cpu < CPU_LIMIT ? (uint16_t)cpu : CPU_UNKNOWN;
    return verdict;
}

/* Where the thread last ran matters only for counting CPUs, in text that has no column for them. */
static enum verdict scan_waking(struct fields *fields, struct event *event)
{
    return event->cpu == CPU_UNKNOWN ? scan_wakeup(fields, event) : scan_task(fields, event);
}

static enum verdict decode_migration(struct fields *fields, struct event *event)
{
    /* In text, the thread's name comes first and may imitate the keys. */
    const char *keys = fields->bytes ? NULL : find_last(fields->at, fields->end, " pid=");
    fields->at = keys ? keys : fields->at;
    event->migration.tid = (int32_t)fields_number(fields, 0);
    event->migration.from = cpu_in(fields, 1);
    event->migration.to = cpu_in(fields, 2);
    return event->migration.to != CPU_UNKNOWN ? VERDICT_EVENT : VERDICT_IGNORED;
}

/* In text it is "f+0x1/0x2", or an address if it has no name. A record has the address. */
static name_id blocked_caller(const struct fields *fields)
{
    if (fields->bytes && fields->memo->formats) {
        const char *name =
            tep_find_function(fields->memo->formats, fields_hex(fields, BLOCKED_CALLER));
        return name ? names_intern(fields->names, name) : 0;
    }
    size_t length = 0;
    const char *text = fields_bytes(fields, BLOCKED_CALLER, &length);
    const char *offset = memchr(text, '+', length);
    const bool is_name = length && (isalpha((unsigned char)*text) || *text == '_');
    return is_name ? names_add(fields->names, text, offset ? (size_t)(offset - text) : length) : 0;
}

/* Only Android's kernels have it. */
static enum verdict decode_blocked(struct fields *fields, struct event *event)
{
    event->blocked.tid = (int32_t)fields_number(fields, BLOCKED_TID);
    event->blocked.for_io = fields_number(fields, BLOCKED_FOR_IO);
    event->blocked.caller = blocked_caller(fields);
    return event_if(event->blocked.tid > TID_IDLE);
}

const struct tracepoint SCHEDULER_TRACEPOINTS[] = {
    {"sched", "sched_switch", EVENT_SWITCH, RECORDED_WIDELY, .in_bpf = true, .required = true,
     .decode = decode_switch, .scan = scan_switch,
     .fields = {{.name = "prev_comm"},
                {.name = "prev_pid"},
                {.name = "prev_prio"},
                {.name = "next_comm"},
                {.name = "next_pid"},
                {.name = "next_prio"},
                {.name = "prev_state"}}},
    {"sched", "sched_waking", EVENT_WAKING, RECORDED_ALWAYS, .in_bpf = true, .required = true,
     .decode = decode_task, .scan = scan_waking,
     .fields = {{.name = "comm"}, {.name = "pid"}, {.name = "prio"}}},
    {"sched", "sched_wakeup", EVENT_WAKEUP, RECORDED_NEVER, .decode = decode_wakeup,
     .scan = scan_wakeup,
     .fields = {{.name = "comm"},
                {.name = "pid"},
                {.name = "prio"},
                [TASK_TARGET_CPU] = {.name = "target_cpu"}}},
    {"sched", "sched_stat_runtime", EVENT_RUNTIME, RECORDED_NEVER, .decode = decode_runtime,
     .scan = scan_runtime, .fields = {{.name = "pid"}, {.name = "runtime"}}},
    {"sched", "sched_wakeup_new", EVENT_WAKEUP_NEW, RECORDED_ALWAYS, .decode = decode_task,
     .scan = scan_task, .fields = {{.name = "comm"}, {.name = "pid"}, {.name = "prio"}}},
    {"sched", "sched_migrate_task", EVENT_MIGRATE, RECORDED_WIDELY, .gives = EVIDENCE_MIGRATIONS,
     .decode = decode_migration,
     .fields = {{.name = "pid"}, {.name = "orig_cpu"}, {.name = "dest_cpu"}}},
    {"sched", "sched_process_fork", EVENT_FORK, RECORDED_NEVER, .decode = decode_task,
     .scan = scan_fork, .fields = {{.name = "child_comm"}, {.name = "child_pid"}}},
    {"sched", "sched_process_exec", EVENT_EXEC, RECORDED_ALWAYS, .decode = decode_task,
     .scan = scan_exec,
     .fields = {[TASK_TID] = {.name = "pid"}, [TASK_OLD_TID] = {.name = "old_pid"}}},
    {"sched", "sched_process_exit", EVENT_EXIT, RECORDED_ALWAYS, .decode = decode_task,
     .scan = scan_task, .fields = {{.name = "comm"}, {.name = "pid"}}},
    {"task", "task_newtask", EVENT_FORK, RECORDED_ALWAYS, .decode = decode_task,
     .scan = scan_newtask,
     .fields = {{.name = "comm"}, {.name = "pid"}, [TASK_CLONE_FLAGS] = {.name = "clone_flags"}}},
    {"task", "task_rename", EVENT_RENAME, RECORDED_ALWAYS, .decode = decode_task,
     .scan = scan_rename, .fields = {{.name = "newcomm"}, {.name = "pid"}}},
    {"sched", "sched_blocked_reason", EVENT_BLOCKED, RECORDED_NEVER, .decode = decode_blocked,
     .fields = {{.name = "pid"}, {"io_wait", "iowait"}, {.name = "caller"}}},
    {0},
};
