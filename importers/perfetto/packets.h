/* A Perfetto trace is a row of packets. Some hold more packets, compressed with zlib or zstd. */
#ifndef WW_IMPORTERS_PERFETTO_PACKETS_H
#define WW_IMPORTERS_PERFETTO_PACKETS_H

#include "importers/input.h"
#include "importers/perfetto/wire.h"

#define NOT_IN_PLACE UINT64_MAX

/* Its bytes last only as long as the call that it is given to. */
struct packet {
    struct wire_bytes bytes;
    uint64_t offset; /* of those in the input's `fd`; NOT_IN_PLACE if they had to be unpacked */
    struct wire_bytes bundle, tree, clocks, interned, ftrace_stats, trace_stats, system;
    nanos time;
    uint32_t sequence; /* its writer; each has an order, and interned names, of its own */
    bool forgets_interned;
    bool follows_drop; /* or it is its sequence's first */
    bool is_of_other_machine;
};

enum packets_outcome {
    PACKETS_SOUND,
    PACKETS_DAMAGED, /* or cut short; those before that were taken */
    PACKETS_FAILED,  /* with an error */
};

/* It takes packets in the file's order. Reading ends at the first outcome that is not sound. */
struct packet_sink {
    enum packets_outcome (*take)(void *receiver, const struct packet *packets, size_t count,
                                 struct error *error);
    void *receiver;
};

bool packets_recognise(const struct buffer *head);
enum packets_outcome packets_read(struct input *input, struct packet_sink sink,
                                  struct error *error);

#endif
