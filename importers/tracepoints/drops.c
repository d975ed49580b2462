/* Packets that the kernel drops. The recorder asks each listener instead, which knows of them all.
 */
#include "importers/tracepoints/scheduler.h"
#include "importers/tracepoints/table.h"

#define OVERFLOW_REASON "TCP_LISTEN_OVERFLOW"

enum drop_field {
    DROP_REASON,
};

static enum verdict overflow_if(bool is_overflow, struct event *event)
{
    event->tcp = (struct tcp_facts){.step = TCP_STEP_OVERFLOW};
    return is_overflow ? VERDICT_EVENT : VERDICT_IGNORED;
}

static enum verdict scan_drop(struct fields *fields, struct event *event)
{
    return overflow_if(strstr(fields->at, OVERFLOW_REASON), event);
}

/* Kernels number the reasons differently, but each one's format knows their names. */
static enum verdict decode_drop(struct fields *fields, struct event *event)
{
    struct map *known = &fields->memo->drop_reasons;
    const uint64_t reason = (uint64_t)fields_number(fields, DROP_REASON);
    if (!map_get(known, 0, reason))
        map_put(known, 0, reason,
                1 + fields_print_has(fields, fields->memo->formats, OVERFLOW_REASON));
    return overflow_if(map_get(known, 0, reason) > 1, event);
}

const struct tracepoint DROP_TRACEPOINTS[] = {
    {"skb", "kfree_skb", EVENT_TCP, RECORDED_NEVER, .decode = decode_drop, .scan = scan_drop,
     .fields = {{.name = "reason"}}},
    {0},
};
