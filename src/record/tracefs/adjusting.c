#include "record/tracefs/adjusting.h"

static void switch_call(const struct instance *instance, const struct call *call, bool on)
{
    const struct label entry = label("sys_enter_%s", call_traced_name(call));
    const struct label exit = label("sys_exit_%s", call_traced_name(call));
    /* In this order, no call is seen to begin and never end unless it is held up. */
    const char *const order[] = {on ? exit.text : entry.text, on ? entry.text : exit.text};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        instance_switch_event(instance, (struct event_name){"syscalls", order[i]}, on);
}

static void set_arrival_filters(const struct tracefs *tracefs)
{
    struct buffer ports = {0};
    arrival_filter_write(&tracefs->arrivals, &ports);
    for (const struct tracepoint *row = SOCKET_TRACEPOINTS; row->name; row++) {
        if ((row->kind != EVENT_ARRIVAL && row->kind != EVENT_CLOSED) || row->only_unix)
            continue;
        struct buffer filter = {0};
        const bool hides_acks = row->without_acks && arrival_filter_hides_acks(&tracefs->arrivals);
        buffer_printf(&filter, ports.count ? "%s && (%s)" : "%s",
                      hides_acks ? row->without_acks : row->filter, ports.items);
        instance_filter_event(tracefs->unfiltered, name_of(row), filter.items);
        VEC_FREE(&filter);
    }
    VEC_FREE(&ports);
}

static bool is_counted_from(const struct tracepoint *row)
{
    /* The states of sockets show new listeners, and closes. */
    return (socket_counts_need(row->kind) || row->kind == EVENT_SOCKET) && !row->only_unix &&
           !row->not_for_tcp;
}

static bool is_wanted(const struct tracefs *tracefs, const struct tracepoint *row,
                      struct tracing tracing)
{
    const bool tells_of_lives = row->kind == EVENT_FORK || row->kind == EVENT_EXEC ||
                                row->kind == EVENT_EXIT || row->kind == EVENT_RENAME;
    const bool times_requests =
        row->stands_in || row->kind == EVENT_ARRIVAL || row->kind == EVENT_RECEIVED;
    if (tracefs->budget.only_counts && !times_requests)
        return false;
    if (tracing.detail == DETAIL_NONE)
        return tells_of_lives || (tracing.counts && is_counted_from(row));
    const bool wants_unix = tracing.has_calls && arrival_filter_wants_unix(&tracefs->arrivals);
    if (row->only_unix)
        return wants_unix;
    if (row->not_for_tcp)
        return wants_unix || arrival_filter_wants_other_reads(&tracefs->arrivals);
    return !row->stands_in || tracefs->has_stand_ins;
}

static void switch_rows(const struct tracefs *tracefs, struct tracing tracing, bool on)
{
    for (size_t i = 0; tracepoint_at(i); i++) {
        const struct tracepoint *row = tracepoint_at(i);
        const struct instance *instance = instance_for(tracefs, row);
        if (instance && is_wanted(tracefs, row, tracing) == on)
            instance_switch_event(instance, name_of(row), on);
    }
}

static void filter_arrivals(struct tracefs *tracefs, const struct round *round)
{
    const bool wanted_unix = arrival_filter_wants_unix(&tracefs->arrivals);
    const bool wanted_others = arrival_filter_wants_other_reads(&tracefs->arrivals);
    const bool hid_acks = arrival_filter_hides_acks(&tracefs->arrivals);
    if (arrival_filter_update(&tracefs->arrivals, round->events, round->until))
        set_arrival_filters(tracefs);
    if (hid_acks)
        events_add(round->events, EVENT_TCP, nanos_now(), TID_UNKNOWN)->tcp.step =
            TCP_STEP_ACKS_UNSEEN;
    if (arrival_filter_wants_unix(&tracefs->arrivals) == wanted_unix &&
        arrival_filter_wants_other_reads(&tracefs->arrivals) == wanted_others)
        return;
    switch_rows(tracefs, tracefs->tracing, true);
    switch_rows(tracefs, tracefs->tracing, false);
}

void adjusting_add_stand_ins(struct tracefs *tracefs)
{
    tracefs->has_stand_ins = true;
    switch_rows(tracefs, tracefs->tracing, true);
}

/* What a program does through io_uring, no system call shows. */
static void follow_io_uring(struct tracefs *tracefs, const struct events *events)
{
    const name_id enter = names_intern(&tracefs->context.trace->names, IO_URING_CALL);
    VEC_EACH (event, events) {
        if ((event->kind == EVENT_CALL || event->kind == EVENT_FOUND) &&
            event->call.name == enter) {
            adjusting_add_stand_ins(tracefs);
            return;
        }
    }
}

static void thin_calls(struct tracefs *tracefs, struct round *round)
{
    const struct names *names = &tracefs->context.trace->names;
    const nanos length = round->until - round->since;
    thinning_update(&tracefs->thinning,
                    (struct thinning_round){round->events, length, round->futex_notes});
    VEC_EACH (change, &tracefs->thinning.changes) {
        const struct call *call = call_by_name(names_text(names, change->name));
        if (call)
            switch_call(tracefs->main, call, change->is_traced);
        if (!change->is_traced && !change->is_noted)
            events_add(round->events, EVENT_UNTRACED, nanos_now(), TID_UNKNOWN)->call.name =
                change->name;
    }
    round->is_handoff_storm = tracefs->thinning.in_storm;
}

static void follow_bpf(struct tracefs *tracefs, bool is_saving)
{
    for (size_t i = 0; is_saving != tracefs->is_saving && tracepoint_at(i); i++) {
        const struct tracepoint *row = tracepoint_at(i);
        const struct instance *instance = instance_for(tracefs, row);
        if (instance && row->recorded == RECORDED_WHOLE_MACHINE)
            instance_switch_event(instance, name_of(row), !is_saving);
    }
    tracefs->is_saving = is_saving;
}

/* What is wanted is switched on before the change is dated, and the rest is switched off after. */
static void change_tracing(struct tracefs *tracefs, struct tracing next, struct events *out)
{
    const struct tracing last = tracefs->tracing;
    tracefs->has_stand_ins |= !next.has_calls;
    switch_rows(tracefs, next, true);
    for (size_t i = 0; traces_calls(next) && !traces_calls(last) && call_at(i); i++)
        if (!is_quick(call_at(i)))
            switch_call(tracefs->main, call_at(i), true);
    struct event *change = events_add(out, EVENT_DETAIL, nanos_now(), TID_UNKNOWN);
    change->detail = next.detail;
    change->lacks_calls = !next.has_calls;
    if (traces_calls(next) != traces_calls(last)) {
        tracefs->calls_changed = change->time;
        thinning_forget_untraced(&tracefs->thinning);
    }
    if (traces_calls(last) && !traces_calls(next))
        instance_set(tracefs->main, "events/syscalls/enable", "0");
    switch_rows(tracefs, next, false);
    tracefs->has_resumed = last.detail == DETAIL_NONE && next.detail != DETAIL_NONE;
    if (last.detail != DETAIL_NONE && next.detail == DETAIL_NONE)
        tracefs->left_out_since = change->time;
    if (last.detail == DETAIL_NONE || next.detail == DETAIL_NONE)
        tracefs->left_out_until = next.detail == DETAIL_NONE ? NANOS_MAX : change->time;
    tracefs->tracing = next;
}

static void stop_counting(struct tracefs *tracefs)
{
    tracefs->context.trace->counters[COUNTER_MISSING_EVIDENCE] |= EVIDENCE_COUNTS;
    tracefs->tracing.counts = tracefs->budget.tracing.counts = false;
    switch_rows(tracefs, tracefs->tracing, false);
}

static void count_requests(struct tracefs *tracefs, struct round *round)
{
    struct socket_counts *counts = &tracefs->counts;
    const bool sees_sockets = tracefs->tracing.counts || tracefs->tracing.detail != DETAIL_NONE;
    if (sees_sockets && !socket_counts_take(counts, round->events) && tracefs->tracing.counts)
        stop_counting(tracefs);
    if (!sees_sockets || tracefs->has_stopped)
        socket_counts_interrupt(counts);
    if (tracefs->has_stopped || round->until - counts->histograms.since >= HISTOGRAMS_REPORT_EVERY)
        socket_counts_report(counts, round->until, round->events);
}

static void drop_events_that_were_only_counted(const struct tracefs *tracefs, struct events *events)
{
    size_t kept = 0;
    VEC_EACH (event, events) {
        const bool is_left_out =
            event->time >= tracefs->left_out_since && event->time < tracefs->left_out_until;
        if (!is_left_out || !(socket_counts_need(event->kind) || event->kind == EVENT_TCP))
            events->items[kept++] = *event;
    }
    events->count = kept;
}

static void keep_to_budget(struct tracefs *tracefs, struct round *round)
{
    if (tracefs->tracing.counts || tracefs->budget.only_counts)
        count_requests(tracefs, round);
    const struct tracing next =
        budget_update(&tracefs->budget, round->events, round->since, round->until);
    if (tracefs->left_out_until > round->since)
        drop_events_that_were_only_counted(tracefs, round->events);
    if (tracefs->tracing.counts && !next.counts)
        stop_counting(tracefs);
    if (next.detail != tracefs->tracing.detail || next.has_calls != tracefs->tracing.has_calls)
        change_tracing(tracefs, next, round->events);
    round->detail = next.detail;
}

void adjusting_after_round(void *state, struct round *round)
{
    struct tracefs *tracefs = state;
    if (tracefs->is_beside_bpf) {
        follow_bpf(tracefs, round->is_saving);
        return;
    }
    if (!tracefs->has_stand_ins)
        follow_io_uring(tracefs, round->events);
    if (has_unfiltered_switches(tracefs))
        filter_arrivals(tracefs, round);
    if (!tracefs->is_whole_machine && traces_calls(tracefs->tracing))
        thin_calls(tracefs, round);
    if (tracefs->has_budget)
        keep_to_budget(tracefs, round);
}
