#include "record/go/go_layout.h"

static const struct wanted_field {
    const char *type, *field;
    const char *inner; /* a field of that field; or NULL */
    uint8_t bytes;
    bool is_optional; /* the linker leaves out what a program does not use */
} FIELDS[GO_OFFSET_COUNT] = {
    [GO_G_STACK_HIGH] = {"runtime.g", "stack", "hi", .bytes = 8},
    [GO_G_THREAD] = {"runtime.g", "m", NULL, .bytes = 8},
    [GO_G_SP] = {"runtime.g", "sched", "sp", .bytes = 8},
    [GO_G_PC] = {"runtime.g", "sched", "pc", .bytes = 8},
    [GO_G_SELF] = {"runtime.g", "sched", "g", .bytes = 8},
    [GO_G_LINK] = {"runtime.g", "sched", "lr", .bytes = 8},
    [GO_G_CALL_SP] = {"runtime.g", "syscallsp", NULL, .bytes = 8},
    [GO_G_CALL_PC] = {"runtime.g", "syscallpc", NULL, .bytes = 8},
    [GO_G_WAKE_UP] = {"runtime.g", "param", NULL, .bytes = 8},
    [GO_G_STATUS] = {"runtime.g", "atomicstatus", NULL, .bytes = 4},
    [GO_G_ID] = {"runtime.g", "goid", NULL, .bytes = 8},
    [GO_G_TURN] = {"runtime.g", "trackingSeq", NULL, .bytes = 1},
    [GO_G_PARENT] = {"runtime.g", "parentGoid", NULL, 8, true}, /* since Go 1.21 */
    [GO_G_CREATED_AT] = {"runtime.g", "gopc", NULL, .bytes = 8},
    [GO_G_START] = {"runtime.g", "startpc", NULL, .bytes = 8},
    [GO_G_WAITER] = {"runtime.g", "waiting", NULL, .bytes = 8},
    [GO_M_TID] = {"runtime.m", "procid", NULL, .bytes = 8},
    [GO_WAITER_G] = {"runtime.sudog", "g", NULL, .bytes = 8},
    [GO_WAITER_WORD] = {"runtime.sudog", "elem", NULL, .bytes = 8},
    [GO_WAITER_NEXT_CASE] = {"runtime.sudog", "waitlink", NULL, .bytes = 8},
    [GO_WAITER_CHANNEL] = {"runtime.sudog", "c", NULL, .bytes = 8},
    [GO_CHANNEL_COUNT] = {"runtime.hchan", "qcount", NULL, .bytes = 8},
    [GO_CHANNEL_CAPACITY] = {"runtime.hchan", "dataqsiz", NULL, .bytes = 8},
    [GO_CHANNEL_TYPE] = {"runtime.hchan", "elemtype", NULL, .bytes = 8},
    [GO_CHANNEL_RECEIVERS] = {"runtime.hchan", "recvq", "first", .bytes = 8},
    [GO_CHANNEL_SENDERS] = {"runtime.hchan", "sendq", "first", .bytes = 8},
    [GO_POLLER_READER] = {"runtime.pollDesc", "rg", NULL, 8, true},
    [GO_POLLER_WRITER] = {"runtime.pollDesc", "wg", NULL, 8, true},
    [GO_FILE_DESCRIPTOR] = {"internal/poll.FD", "Sysfd", NULL, 8, true},
    [GO_FILE_POLLER] = {"internal/poll.FD", "pd", "runtimeCtx", 8, true},
    [GO_SOCKET_FILE] = {"net.netFD", "pfd", "fdmu", 16, true},
    [GO_SOCKET_LOCAL] = {"net.netFD", "laddr", NULL, 16, true},
    [GO_SOCKET_REMOTE] = {"net.netFD", "raddr", NULL, 16, true},
    [GO_TRANSPORT_QUEUES] = {"net/http.Transport", "connsPerHostWait", NULL, 8, true},
};

/* From Go 1.26 on, some pointers are a pair: one that the collector may clear, and a plain copy. */
static struct go_field plain_copy(const struct go_types *types, struct go_field field)
{
    const struct go_field wrapped = go_type_field(types, field.type, "maybeTraceablePtr");
    struct go_field copy = go_type_field(types, wrapped.type ? wrapped.type : field.type, "vu");
    copy.offset += field.offset + wrapped.offset;
    return copy.type ? copy : field;
}

static uint16_t find_offset(const struct go_types *types, const struct wanted_field *wanted)
{
    const struct go_field outer =
        plain_copy(types, go_type_field(types, go_types_find(types, wanted->type), wanted->field));
    const struct go_field field =
        wanted->inner ? go_type_field(types, outer.type, wanted->inner) : outer;
    const uint32_t offset = field.offset + (wanted->inner ? outer.offset : 0);
    const bool is_sound = field.type && go_type_size(types, field.type) == wanted->bytes &&
                          offset + MAX(wanted->bytes, sizeof(uint64_t)) <= GO_STRUCT_BYTES_MAX;
    return is_sound ? (uint16_t)offset : GO_OFFSET_ABSENT;
}

bool go_layout_find(const struct go_types *types, struct go_layout *layout)
{
    *layout = (struct go_layout){.file = go_types_find(types, "internal/poll.FD"),
                                 .socket = go_types_find(types, "net.netFD")};
    for (enum go_offset field = 0; field < GO_OFFSET_COUNT; field++) {
        layout->offsets[field] = find_offset(types, &FIELDS[field]);
        if (!go_layout_has(layout, field) && !FIELDS[field].is_optional)
            return false;
        if (go_layout_has(layout, field) && field <= GO_G_WAITER)
            layout->header_bytes =
                MAX(layout->header_bytes, layout->offsets[field] + sizeof(uint64_t));
    }
    /* Go 1.18 doubles each offset, to keep a flag in its lowest bit. */
    return layout->offsets[GO_G_STACK_HIGH] == sizeof(uint64_t);
}
