#include "importers/text/payload.h"

#include "importers/marker.h"
#include "importers/scan.h"

/* perf prints them after an event's name and a colon. */
#define MODIFIERS "ukhpPGHISDW"

static enum verdict parse_tracepoint(struct payload_parser *parser, const char *name,
                                     const char *end, struct event *event)
{
    if (scan_word(&name, "sys_"))
        return payload_parse_call(parser, name, event);
    const char *colon = strchrnul(name, ':');
    const char *terms =
        memchr(name, '/', (size_t)(colon - name)); /* perf's, as in "/call-graph=no/" */
    const struct tracepoint *row =
        *colon ? tracepoint_named(name, (size_t)((terms ? terms : colon) - name)) : NULL;
    if (row) {
        if (colon[1] != ' ' && colon[1 + strspn(colon + 1, MODIFIERS)] == ':')
            colon += 1 + strspn(colon + 1, MODIFIERS);
        struct fields fields = {.names = parser->names,
                                .at = skip_blanks(colon + 1),
                                .end = end,
                                .field_names = row->fields,
                                .parser = parser};
        event->kind = row->kind;
        return (row->scan ? row->scan : row->decode)(&fields, event);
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

/* What perf script prints with --show-switch-events, --show-task-events and --show-lost-events. */
static enum verdict parse_record(const struct payload_parser *parser, const char *at,
                                 struct event *event)
{
    int64_t count = 0;
    if (scan_word(&at, "LOST lost ") && scan_decimal(&at, &count)) {
        event->kind = EVENT_LOST;
        event->lost.count = (uint64_t)count;
        return VERDICT_EVENT;
    }
    if (event->tid <= TID_IDLE)
        return VERDICT_IGNORED;
    if (starts_with(at, "SWITCH")) {
        event_make_half_switch(event, !strstr(at, " OUT"),
                               strstr(at, " preempt") ? LEAVING_RUNNABLE : LEAVING_ASLEEP);
        return VERDICT_EVENT;
    }
    if (!starts_with(at, "EXIT("))
        return VERDICT_IGNORED;
    event->kind = EVENT_EXIT;
    if (!parser->traces_switches)
        event_make_half_switch(event, false, LEAVING_DEAD);
    return VERDICT_EVENT;
}

static bool is_named(const char *event, const char *name)
{
    return starts_with(event, name) && strchr(":/", event[strlen(name)]);
}

/* The kernel counts these itself. Their samples do not show where a thread spent its time. */
static bool is_software_count(const char *event)
{
    static const char *const NAMES[] = {
        "page-faults", "faults",           "minor-faults",     "major-faults",    "cpu-migrations",
        "migrations",  "alignment-faults", "emulation-faults", "cgroup-switches",
    };
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (is_named(event, NAMES[i]))
            return true;
    return false;
}

static enum verdict parse_sample(struct payload_parser *parser, const char *name, int64_t period,
                                 struct event *event)
{
    const bool is_clock = starts_with(name, "cpu-clock") || starts_with(name, "task-clock");
    if (!is_clock && (is_named(name, "context-switches") || is_named(name, "cs"))) {
        event->kind = EVENT_SWITCH_SAMPLE;
        return VERDICT_EVENT;
    }
    if (!is_clock && is_software_count(name))
        return VERDICT_IGNORED;
    event->kind = EVENT_SAMPLE;
    parser->untimed_samples |= !period || !is_clock;
    event->weight = CLAMP(period, 1, NANOS_MAX >> 24);
    return VERDICT_EVENT;
}

static enum verdict parse_perf(struct payload_parser *parser, const char *at, const char *end,
                               struct event *event)
{
    int64_t number = 0;
    if (scan_decimal(&at, &number))
        at = skip_blanks(at);
    if (scan_word(&at, "PERF_RECORD_"))
        return parse_record(parser, at, event);
    const size_t length = strcspn(at, ": ");
    if (at[length] != ':')
        return VERDICT_UNREADABLE;
    /* "sched:sched_switch:" is a tracepoint; "cycles:" and "cycles:ppp:" are samples. */
    const char *name = at + length + 1;
    const char after_modifiers = name[strspn(name, MODIFIERS)];
    if (after_modifiers == ':' || after_modifiers == ' ' || after_modifiers == '\0')
        return parse_sample(parser, at, number, event);
    if (parser->votes && starts_with(name, "sched_switch"))
        parser->thins_switches |= number > 1 || starts_with(name, "sched_switch/freq=");
    return parse_tracepoint(parser, name, end, event);
}

enum verdict payload_parse(struct payload_parser *parser, const struct prefix *prefix,
                           const char *end, struct event *event)
{
    const char *at = prefix->rest;
    if (starts_with(at, "(+") && strchr(at, ')')) /* trace-cmd report --ts-diff */
        at = skip_blanks(strchr(at, ')') + 1);
    return (prefix->from_perf ? parse_perf : parse_tracepoint)(parser, at, end, event);
}
