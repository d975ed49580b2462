/* Threads repeat themselves, so most plain events differ from an earlier one only in their time. As
 * with text, what the rest meant is remembered, and most events are compared and not decoded. */
#include "importers/perfetto/bundles.h"

#include "importers/perfetto/numbers.h"

#define KNOWN_EVENTS 8192

struct known_event {
    struct event event;
    uint8_t size; /* 0 while it is free */
    uint8_t bytes[111];
};

/* `bytes` are the event's fields, perhaps without its time. */
static enum verdict decode_fields(struct bundle_decoder *decoder, struct wire_bytes bytes,
                                  struct event *event)
{
    struct wire_message message = wire_open(bytes);
    struct wire_field payload = {0};
    *event = (struct event){.tid = TID_UNKNOWN, .pid = TID_UNKNOWN};
    for (struct wire_field field; wire_next(&message, &field);) {
        if (field.number == FTRACE_TID)
            event->tid = field.value <= INT32_MAX ? (int32_t)field.value : TID_UNKNOWN;
        else if (field.number == FTRACE_FLAGS)
            event->context = kernel_context_of_flags(field.value);
        else if (field.bytes.at)
            payload = field;
    }
    if (message.damaged)
        return VERDICT_UNREADABLE;
    return payload.number ? payload_decode(&decoder->payloads, &payload, event) : VERDICT_IGNORED;
}

static enum verdict recall_or_decode(struct bundle_decoder *decoder, struct wire_bytes bytes,
                                     struct event *event)
{
    if (!bytes.size || bytes.size > sizeof decoder->known->bytes || decoder->payloads.votes)
        return decode_fields(decoder, bytes, event);
    struct known_event *known = &decoder->known[map_hash(bytes.at, bytes.size) % KNOWN_EVENTS];
    if (known->size == bytes.size && memcmp(known->bytes, bytes.at, bytes.size) == 0) {
        *event = known->event;
        return VERDICT_EVENT;
    }
    const enum verdict verdict = decode_fields(decoder, bytes, event);
    /* A blocked thread's caller is a number whose meaning changes along the trace. */
    if (verdict == VERDICT_EVENT && event->kind != EVENT_BLOCKED) {
        known->event = *event;
        known->size = (uint8_t)bytes.size;
        memcpy(known->bytes, bytes.at, bytes.size);
    }
    return verdict;
}

static void decode_plain(struct bundle_decoder *decoder, struct wire_bytes bytes)
{
    struct wire_message message = wire_open(bytes);
    struct wire_field time;
    if (wire_next(&message, &time) && time.number == FTRACE_TIME)
        bytes = wire_rest(&message);
    else
        time = wire_find(bytes, FTRACE_TIME);
    VEC_RESERVE(&decoder->plain, decoder->plain.count + 1);
    struct event *event = &decoder->plain.items[decoder->plain.count];
    const enum verdict verdict = time.number && time.value <= PERFETTO_TIME_MAX
                                     ? recall_or_decode(decoder, bytes, event)
                                     : VERDICT_UNREADABLE;
    event->time = (nanos)time.value;
    decoder->plain.count += verdict == VERDICT_EVENT;
    decoder->unreadable += verdict == VERDICT_UNREADABLE;
    decoder->events++;
}

/* Reads the next row of some parallel arrays, whose times are differences. */
static bool next_row(struct bundle_decoder *decoder, struct wire_message *times,
                     struct wire_message *tids, struct wire_message *names, nanos *time,
                     struct task_ref *task)
{
    uint64_t step = 0;
    uint64_t tid = 0;
    uint64_t name = 0;
    if (!times->stream.bytes_left)
        return false;
    const bool is_sound = wire_next_packed(times, &step) && wire_next_packed(tids, &tid) &&
                          wire_next_packed(names, &name) && tid <= INT32_MAX &&
                          name < decoder->comms.count &&
                          (uint64_t)*time + step <= PERFETTO_TIME_MAX;
    decoder->events++;
    decoder->unreadable += !is_sound;
    if (!is_sound)
        return false;
    *time = (nanos)((uint64_t)*time + step);
    *task = (struct task_ref){(int32_t)tid, .name = decoder->comms.items[name]};
    return true;
}

static void decode_switches(struct bundle_decoder *decoder, struct wire_message *arrays)
{
    const bool is_shifted = decoder->payloads.memo.shifted_states;
    struct task_ref next;
    for (nanos time = 0;
         next_row(decoder, &arrays[COMPACT_SWITCH_TIMES], &arrays[COMPACT_SWITCH_TIDS],
                  &arrays[COMPACT_SWITCH_NAMES], &time, &next);) {
        uint64_t state = 0;
        uint64_t priority = 0;
        if (!wire_next_packed(&arrays[COMPACT_SWITCH_STATES], &state)) {
            decoder->unreadable++;
            return;
        }
        wire_next_packed(&arrays[COMPACT_SWITCH_PRIORITIES], &priority);
        next.priority = (int16_t)priority;
        struct event *event = events_add(&decoder->switches, EVENT_SWITCH, time, TID_UNKNOWN);
        event->sched_switch.prev.tid = TID_UNKNOWN;
        event->sched_switch.prev_is_untold = true;
        event->sched_switch.next = next;
        event->sched_switch.leaving =
            is_shifted ? kernel_shifted_state_number(state) : kernel_state_number(state);
    }
}

/* Without flags, which older traces lack, nothing says whether an interrupt made a wake-up. */
static void decode_wakings(struct bundle_decoder *decoder, struct wire_message *arrays)
{
    struct task_ref woken;
    for (nanos time = 0;
         next_row(decoder, &arrays[COMPACT_WAKING_TIMES], &arrays[COMPACT_WAKING_TIDS],
                  &arrays[COMPACT_WAKING_NAMES], &time, &woken);) {
        uint64_t flags = 0;
        struct event *event = events_add(&decoder->wakings, EVENT_WAKING, time, TID_UNKNOWN);
        event->task.ref = woken;
        if (wire_next_packed(&arrays[COMPACT_WAKING_FLAGS], &flags))
            event->context = kernel_context_of_flags(flags);
    }
}

static void decode_compact(struct bundle_decoder *decoder, struct wire_bytes compact)
{
    struct wire_message message = wire_open(compact);
    struct wire_message arrays[COMPACT_FIELD_LIMIT] = {0};
    decoder->comms.count = 0;
    for (struct wire_field field; wire_next(&message, &field);) {
        if (field.number == COMPACT_NAME)
            VEC_PUSH(&decoder->comms, wire_name(&decoder->names, field.bytes));
        else if (field.number < COMPACT_FIELD_LIMIT)
            arrays[field.number] = wire_open(field.bytes);
    }
    decoder->unreadable += message.damaged;
    decode_switches(decoder, arrays);
    decode_wakings(decoder, arrays);
}

/* The order of a plain and a compact event of one moment is not stored. What the next thread does
 * comes after the switch, and a wake-up lies inside a call or an interrupt. */
static bool precedes(const struct event *plain, const struct event *compact)
{
    if (plain->time != compact->time)
        return plain->time < compact->time;
    if (compact->kind == EVENT_SWITCH)
        return plain->tid != compact->sched_switch.next.tid;
    return plain->kind != EVENT_RETURN && plain->kind != EVENT_IRQ_LEAVE &&
           plain->kind != EVENT_WAKEUP && plain->kind != EVENT_BLOCKED;
}

static const struct event *event_at(const struct events *events, size_t at)
{
    return at < events->count ? &events->items[at] : NULL;
}

static void interleave(const struct bundle_decoder *decoder, uint16_t cpu, struct events *out)
{
    const size_t count = decoder->plain.count + decoder->switches.count + decoder->wakings.count;
    size_t plains = 0;
    size_t switches = 0;
    size_t wakings = 0;
    VEC_RESERVE(out, out->count + count);
    for (size_t i = 0; i < count; i++) {
        const struct event *plain = event_at(&decoder->plain, plains);
        const struct event *turn = event_at(&decoder->switches, switches);
        const struct event *waking = event_at(&decoder->wakings, wakings);
        const struct event *compact =
            waking && (!turn || waking->time <= turn->time) ? waking : turn;
        const struct event *first =
            plain && (!compact || precedes(plain, compact)) ? plain : compact;
        plains += first == plain;
        switches += first == turn;
        wakings += first == waking;
        struct event *event = &out->items[out->count++];
        *event = *first;
        event->time = bundle_time(decoder->payloads.survey, event->time);
        event->cpu = cpu;
    }
}

void bundle_decode(struct bundle_decoder *decoder, const struct piece *piece, const void *bytes,
                   struct events *out)
{
    struct wire_message message = wire_open((struct wire_bytes){bytes, piece->size});
    decoder->plain.count = decoder->switches.count = decoder->wakings.count = 0;
    decoder->payloads.symbol_table = piece->symbol_table;
    for (struct wire_field field; wire_next(&message, &field);) {
        if (field.number == BUNDLE_EVENT)
            decode_plain(decoder, field.bytes);
        else if (field.number == BUNDLE_COMPACT)
            decode_compact(decoder, field.bytes);
    }
    interleave(decoder, decoder->payloads.survey->streams.items[piece->stream].cpu, out);
}

void bundle_decoder_init(struct bundle_decoder *decoder, const struct survey *survey,
                         struct bundle_dialect dialect, struct abi_votes *votes)
{
    *decoder = (struct bundle_decoder){
        .payloads = {survey, &decoder->names, votes, .calls = {.abi = dialect.abi},
                     .memo = {.shifted_states = dialect.shifted_states}},
        .known = mem_alloc(KNOWN_EVENTS, sizeof *decoder->known)};
}

void bundle_decoder_free(struct bundle_decoder *decoder)
{
    payload_decoder_free(&decoder->payloads);
    names_free(&decoder->names);
    free(decoder->known);
    VEC_FREE(&decoder->plain);
    VEC_FREE(&decoder->switches);
    VEC_FREE(&decoder->wakings);
    VEC_FREE(&decoder->comms);
}
