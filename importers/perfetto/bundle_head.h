/* What a bundle says, apart from its events. Some of it may stand after them. */
#ifndef WW_IMPORTERS_PERFETTO_BUNDLE_HEAD_H
#define WW_IMPORTERS_PERFETTO_BUNDLE_HEAD_H

#include "importers/perfetto/wire.h"

struct bundle_head {
    uint64_t cpu, clock;
    bool is_damaged;
    bool has_events, has_descriptors;
    bool follows_loss; /* in the kernel's buffer */
    bool tells_previous_end;
    nanos first;               /* of its events */
    nanos previous_end;        /* the last event of its stream's previous bundle; or 0 */
    nanos own_time, boot_time; /* one moment by its clock and since boot; or 0 */
};

struct bundle_head bundle_head_of(struct wire_bytes bundle);

#endif
