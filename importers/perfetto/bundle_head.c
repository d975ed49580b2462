#include "importers/perfetto/bundle_head.h"

#include "importers/perfetto/numbers.h"
#include "model/event.h"

static void note_time(struct bundle_head *head, uint64_t time)
{
    head->first = head->has_events ? MIN(head->first, wire_time(time)) : wire_time(time);
    head->has_events = true;
}

static void note_compact_times(struct bundle_head *head, struct wire_bytes compact)
{
    struct wire_message message = wire_open(compact);
    struct wire_field field;
    while (wire_next(&message, &field)) {
        if (field.number != COMPACT_SWITCH_TIMES && field.number != COMPACT_WAKING_TIMES)
            continue;
        struct wire_message times = wire_open(field.bytes);
        uint64_t time = 0;
        if (wire_next_packed(&times, &time))
            note_time(head, time);
    }
}

static void note_field(struct bundle_head *head, const struct wire_field *field)
{
    switch (field->number) {
    case BUNDLE_CPU:
        head->cpu = field->value;
        break;
    case BUNDLE_FOLLOWS_LOSS:
        head->follows_loss = field->value;
        break;
    case BUNDLE_COMPACT:
        note_compact_times(head, field->bytes);
        break;
    case BUNDLE_CLOCK:
        head->clock = field->value;
        break;
    case BUNDLE_OWN_TIME:
        head->own_time = wire_time(field->value);
        break;
    case BUNDLE_BOOT_TIME:
        head->boot_time = wire_time(field->value);
        break;
    case BUNDLE_LAST_READ:
    case BUNDLE_PREVIOUS_END:
        head->tells_previous_end = true;
        head->previous_end = wire_time(field->value);
        break;
    case BUNDLE_DESCRIPTOR:
        head->has_descriptors = true;
        break;
    default:
        break;
    }
}

struct bundle_head bundle_head_of(struct wire_bytes bundle)
{
    struct wire_message message = wire_open(bundle);
    struct wire_field field;
    struct bundle_head head = {0};
    for (bool saw_event = false; wire_next(&message, &field);) {
        if (field.number != BUNDLE_EVENT)
            note_field(&head, &field);
        else if (!saw_event)
            note_time(&head, wire_find(field.bytes, FTRACE_TIME).value);
        saw_event |= field.number == BUNDLE_EVENT;
    }
    head.is_damaged = message.damaged || head.cpu >= CPU_LIMIT;
    return head;
}
