/* Threads repeat themselves, so most plain events differ from an earlier one only in their time. As
 * with text, what the rest meant is remembered, and most events are compared and not decoded. */
#include "importers/perfetto/bundles.h"

#include "importers/perfetto/numbers.h"
#include "importers/quick_slot.h"

#define MEMO_SLOTS 16384

struct known_event {
    struct event event;
    uint8_t size;
    uint8_t bytes[87]; /* enough for a switch between two long names */
};

struct event_memo {
    uint16_t count;
    uint16_t places[MEMO_SLOTS]; /* in `events`, whose first is a blank */
    struct known_event events[1 + MEMO_SLOTS];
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

/* Makes room for the event in that slot. The entries in use lie together, to stay in the cache. */
static struct known_event *claim_slot(struct event_memo *memo, size_t slot)
{
    if (!memo->places[slot])
        memo->places[slot] = ++memo->count;
    return &memo->events[memo->places[slot]];
}

static enum verdict recall_or_decode(struct bundle_decoder *decoder, struct wire_bytes bytes,
                                     struct event *event)
{
    struct event_memo *memo = decoder->memo;
    if (!bytes.size || bytes.size > sizeof memo->events->bytes || decoder->payloads.votes)
        return decode_fields(decoder, bytes, event);
    const size_t slot = quick_slot(bytes.at, bytes.size, MEMO_SLOTS);
    const struct known_event *known = &memo->events[memo->places[slot]];
    if (known->size == bytes.size && memcmp(known->bytes, bytes.at, bytes.size) == 0) {
        *event = known->event;
        return VERDICT_EVENT;
    }
    const enum verdict verdict = decode_fields(decoder, bytes, event);
    /* A blocked thread's caller is a number whose meaning changes along the trace. */
    if (verdict == VERDICT_EVENT && event->kind != EVENT_BLOCKED) {
        struct known_event *fresh = claim_slot(memo, slot);
        fresh->event = *event;
        fresh->size = (uint8_t)bytes.size;
        memcpy(fresh->bytes, bytes.at, bytes.size);
    }
    return verdict;
}

static void decode_plain(struct bundle_decoder *decoder, struct wire_bytes bytes,
                         struct events *out)
{
    struct wire_message message = wire_open(bytes);
    struct wire_field time;
    if (wire_next(&message, &time) && time.number == FTRACE_TIME)
        bytes = wire_rest(&message);
    else
        time = wire_find(bytes, FTRACE_TIME);
    VEC_RESERVE(out, out->count + 1);
    struct event *event = &out->items[out->count];
    const enum verdict verdict = time.number && time.value <= PERFETTO_TIME_MAX
                                     ? recall_or_decode(decoder, bytes, event)
                                     : VERDICT_UNREADABLE;
    event->time = (nanos)time.value;
    out->count += verdict == VERDICT_EVENT;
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

/* Puts the compact events among the plain ones, which are in `out` from `first` on. It works from
 * the end, so that no event is moved twice. */
static void interleave(const struct bundle_decoder *decoder, struct events *out, size_t first)
{
    size_t plains = out->count;
    size_t switches = decoder->switches.count;
    size_t wakings = decoder->wakings.count;
    VEC_RESERVE(out, out->count + switches + wakings);
    out->count += switches + wakings;
    for (size_t at = out->count; switches || wakings;) {
        const bool switch_is_last =
            !wakings || (switches && decoder->switches.items[switches - 1].time >=
                                         decoder->wakings.items[wakings - 1].time);
        const struct event *compact = switch_is_last ? &decoder->switches.items[--switches]
                                                     : &decoder->wakings.items[--wakings];
        while (plains > first && !precedes(&out->items[plains - 1], compact))
            out->items[--at] = out->items[--plains];
        out->items[--at] = *compact;
    }
}

void bundle_decode(struct bundle_decoder *decoder, const struct piece *piece, const void *bytes,
                   struct events *out)
{
    const struct survey *survey = decoder->payloads.survey;
    const uint16_t cpu = survey->streams.items[piece->stream].cpu;
    const size_t first = out->count;
    struct wire_message message = wire_open((struct wire_bytes){bytes, piece->size});
    decoder->switches.count = decoder->wakings.count = 0;
    decoder->payloads.symbol_table = piece->symbol_table;
    for (struct wire_field field; wire_next(&message, &field);) {
        if (field.number == BUNDLE_EVENT)
            decode_plain(decoder, field.bytes, out);
        else if (field.number == BUNDLE_COMPACT)
            decode_compact(decoder, field.bytes);
    }
    interleave(decoder, out, first);
    for (size_t i = first; i < out->count; i++) {
        out->items[i].time = bundle_time(survey, out->items[i].time);
        out->items[i].cpu = cpu;
    }
}

void bundle_decoder_init(struct bundle_decoder *decoder, const struct survey *survey,
                         struct bundle_dialect dialect, struct abi_votes *votes)
{
    *decoder = (struct bundle_decoder){
        .payloads = {survey, &decoder->names, votes, .calls = {.abi = dialect.abi},
                     .memo = {.shifted_states = dialect.shifted_states}},
        .memo = mem_alloc(1, sizeof *decoder->memo)};
}

void bundle_decoder_free(struct bundle_decoder *decoder)
{
    payload_decoder_free(&decoder->payloads);
    names_free(&decoder->names);
    free(decoder->memo);
    VEC_FREE(&decoder->switches);
    VEC_FREE(&decoder->wakings);
    VEC_FREE(&decoder->comms);
}
