#include "importers/text/payload.h"

#include "importers/marker.h"
#include "importers/text/scan.h"

struct fields {
    struct payload_parser *parser;
    const char *at, *end;
};

static name_id name_between(const struct fields *fields, const char *start, const char *end)
{
    return names_add(fields->parser->names, start, (size_t)(end - start));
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
    int64_t number = 0;
    if (scan_decimal(&fields->at, &number)) {
        event->sched_switch.leaving = kernel_state_number((uint64_t)number);
        return;
    }
    /* The idle task never sleeps. */
    if (event->sched_switch.prev.tid == TID_IDLE && *fields->at == 'S' && fields->parser->votes)
        fields->parser->shifted_states = true;
    event->sched_switch.leaving = kernel_state_letters(fields->at, fields->parser->shifted_states);
    while (*fields->at && *fields->at != ' ')
        fields->at++;
}

static bool parse_switch(struct fields *fields, struct event *event)
{
    fields->parser->traces_switches |= fields->parser->votes != NULL;
    if (scan_word(&fields->at, "prev_comm=")) {
        if (!scan_keyed_task(fields, " prev_pid=", " prev_prio=", &event->sched_switch.prev) ||
            !scan_word(&fields->at, " prev_state="))
            return false;
        scan_state(fields, event);
        scan_word(&fields->at, " ==>");
        return scan_word(&fields->at, " next_comm=") &&
               scan_keyed_task(fields, " next_pid=", " next_prio=", &event->sched_switch.next);
    }
    if (!scan_plugin_task(fields, " ==> ", &event->sched_switch.prev) ||
        !scan_word(&fields->at, " "))
        return false;
    scan_state(fields, event);
    if (event->sched_switch.leaving == LEAVING_ZOMBIE) /* the plugin may have swapped X and Z */
        event->sched_switch.leaving = LEAVING_DEAD;
    return scan_word(&fields->at, " ==> ") &&
           scan_plugin_task(fields, NULL, &event->sched_switch.next);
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

static bool parse_task(struct fields *fields, struct event *event)
{
    if (!scan_word(&fields->at, "comm="))
        return scan_plugin_task(fields, NULL, &event->task.ref);
    /* A line that was cut inside the pid lacks what follows it. */
    return scan_named_task(fields, " pid=", &event->task.ref) && *fields->at == ' ';
}

static bool parse_fork(struct fields *fields, struct event *event)
{
    const char *child = strstr(fields->at, " child_comm=");
    if (!child)
        return false;
    fields->at = child + strlen(" child_comm=");
    return scan_named_task(fields, " child_pid=", &event->task.ref);
}

static bool parse_newtask(struct fields *fields, struct event *event)
{
    const char *at = find_last(fields->at, fields->end, " clone_flags=");
    uint64_t flags = 0;
    if (!at || !scan_word(&fields->at, "pid=") || !scan_tid(&fields->at, &event->task.ref.tid) ||
        !scan_word(&fields->at, " comm=") || at < fields->at)
        return false;
    event->task.ref.name = name_between(fields, fields->at, at);
    if (!scan_word(&at, " clone_flags=") || !scan_hex(&at, &flags))
        return false;
    event->task.fork = kernel_fork_kind(flags);
    return true;
}

static bool parse_rename(struct fields *fields, struct event *event)
{
    /* Some kernels leave the pid out, and one thread may rename another: the name must wait. */
    event->task.ref.tid = TID_UNKNOWN;
    if (scan_word(&fields->at, "pid=") && !scan_tid(&fields->at, &event->task.ref.tid))
        return false;
    const char *name = strstr(fields->at, " newcomm=");
    if (!name || !scan_word(&name, " newcomm="))
        return false;
    const char *end = find_last(name, fields->end, " oom_score_adj=");
    event->task.ref.name = name_between(fields, name, end ? end : fields->end);
    return true;
}

static bool parse_exec(struct fields *fields, struct event *event)
{
    const char *at = find_last(fields->at, fields->end, " pid=");
    return at && scan_word(&at, " pid=") && scan_tid(&at, &event->task.ref.tid) &&
           scan_word(&at, " old_pid=") && scan_tid(&at, &event->task.old_tid);
}

static bool parse_irq(struct fields *fields, struct event *event)
{
    event->irq.source = kernel_irq_source(fields->at);
    return true;
}

static bool parse_timer(struct fields *fields, struct event *event)
{
    (void)fields;
    event->irq.source = WAKE_TIMER;
    return true;
}

static bool parse_softirq(struct fields *fields, struct event *event)
{
    int64_t vector = -1;
    if (scan_word(&fields->at, "vec="))
        scan_decimal(&fields->at, &vector);
    event->irq.source = kernel_softirq_source((uint64_t)vector);
    event->irq.soft = true;
    return true;
}

#define NAMED(name) name, sizeof(name) - 1

/* The commonest first. */
static const struct tracepoint {
    const char *name;
    size_t length;
    enum event_kind kind;
    bool (*parse)(struct fields *, struct event *);
} TRACEPOINTS[] = {
    {NAMED("sched_switch"), EVENT_SWITCH, parse_switch},
    {NAMED("sched_waking"), EVENT_WAKING, parse_task},
    {NAMED("sched_wakeup"), EVENT_WAKEUP, parse_task},
    {NAMED("sched_wakeup_new"), EVENT_WAKEUP_NEW, parse_task},
    {NAMED("sched_process_fork"), EVENT_FORK, parse_fork},
    {NAMED("sched_process_exec"), EVENT_EXEC, parse_exec},
    {NAMED("sched_process_exit"), EVENT_EXIT, parse_task},
    {NAMED("task_newtask"), EVENT_FORK, parse_newtask},
    {NAMED("task_rename"), EVENT_RENAME, parse_rename},
    {NAMED("irq_handler_entry"), EVENT_IRQ_ENTER, parse_irq},
    {NAMED("irq_handler_exit"), EVENT_IRQ_LEAVE, parse_irq},
    {NAMED("softirq_entry"), EVENT_IRQ_ENTER, parse_softirq},
    {NAMED("softirq_exit"), EVENT_IRQ_LEAVE, parse_softirq},
    {NAMED("local_timer_entry"), EVENT_IRQ_ENTER, parse_timer},
    {NAMED("local_timer_exit"), EVENT_IRQ_LEAVE, parse_timer},
    {NAMED("hrtimer_expire_entry"), EVENT_IRQ_ENTER, parse_timer},
    {NAMED("hrtimer_expire_exit"), EVENT_IRQ_LEAVE, parse_timer},
};

static enum verdict parse_tracepoint(struct payload_parser *parser, const char *name,
                                     const char *end, struct event *event)
{
    if (scan_word(&name, "sys_"))
        return payload_parse_call(parser, name, event);
    for (const struct tracepoint *point = TRACEPOINTS; point < TRACEPOINTS + COUNT_OF(TRACEPOINTS);
         point++) {
        if (name[point->length] != ':' || memcmp(name, point->name, point->length) != 0)
            continue;
        struct fields fields = {parser, skip_blanks(name + point->length + 1), end};
        event->kind = point->kind;
        return point->parse(&fields, event) ? VERDICT_EVENT : VERDICT_UNREADABLE;
    }
    if (scan_word(&name, "print:"))
        name = skip_blanks(name);
    if (scan_word(&name, "tracing_mark_write:") || scan_word(&name, "0:")) {
        name = skip_blanks(name);
        return marker_parse(parser->names, name, (size_t)(end - name), event) ? VERDICT_EVENT
                                                                              : VERDICT_IGNORED;
    }
    if (strstr(name, "<stack trace") || starts_with(name, "<user stack trace>"))
        return VERDICT_STACK;
    /* A name that just stops was cut short. */
    return name[strcspn(name, ": ")] ? VERDICT_IGNORED : VERDICT_UNREADABLE;
}

static enum verdict parse_perf(struct payload_parser *parser, const char *at, const char *end,
                               struct event *event)
{
    int64_t number = 0;
    if (scan_decimal(&at, &number))
        at = skip_blanks(at);
    if (scan_word(&at, "PERF_RECORD_")) {
        if (starts_with(at, "SWITCH") && !parser->traces_switches && event->tid > TID_IDLE) {
            event_make_half_switch(event, !strstr(at, " OUT"),
                                   strstr(at, " preempt") ? LEAVING_RUNNABLE : LEAVING_ASLEEP);
            return VERDICT_EVENT;
        }
        if (!scan_word(&at, "LOST lost ") || !scan_decimal(&at, &number))
            return VERDICT_IGNORED;
        event->kind = EVENT_LOST;
        event->lost.count = (uint64_t)number;
        return VERDICT_EVENT;
    }
    const size_t length = strcspn(at, ": ");
    if (at[length] != ':')
        return VERDICT_UNREADABLE;
    /* "sched:sched_switch:" is a tracepoint; "cycles:" and "cycles:ppp:" are samples. */
    const char *name = at + length + 1;
    const char after_modifiers = name[strspn(name, "ukhpPGHISDW")];
    if (after_modifiers != ':' && after_modifiers != ' ' && after_modifiers != '\0')
        return parse_tracepoint(parser, name, end, event);
    event->kind = EVENT_SAMPLE;
    parser->untimed_samples |=
        !number || !(starts_with(at, "cpu-clock") || starts_with(at, "task-clock"));
    event->weight = CLAMP(number, 1, NANOS_MAX >> 24);
    return VERDICT_EVENT;
}

enum verdict payload_parse(struct payload_parser *parser, const struct prefix *prefix,
                           const char *end, struct event *event)
{
    return prefix->from_perf ? parse_perf(parser, prefix->rest, end, event)
                             : parse_tracepoint(parser, prefix->rest, end, event);
}
