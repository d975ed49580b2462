/* The numbers of the fields that are read, from protos/perfetto/trace/perfetto_trace.proto in
 * Perfetto's source. Those of single tracepoints are in schemas.c. */
#ifndef WW_IMPORTERS_PERFETTO_NUMBERS_H
#define WW_IMPORTERS_PERFETTO_NUMBERS_H

enum trace_field {
    TRACE_PACKET = 1,
};

enum packet_field {
    PACKET_BUNDLE = 1,
    PACKET_PROCESS_TREE = 2,
    PACKET_CLOCK_SNAPSHOT = 6,
    PACKET_TIME = 8,
    PACKET_SEQUENCE = 10,
    PACKET_INTERNED = 12,
    PACKET_SEQUENCE_FLAGS = 13,
    PACKET_FTRACE_STATS = 34,
    PACKET_TRACE_STATS = 35,
    PACKET_FOLLOWS_DROP = 42,
    PACKET_SYSTEM = 45,
    PACKET_DEFLATED = 50,
    PACKET_MACHINE = 98,
    PACKET_ZSTD = 133,
};

#define SEQUENCE_FORGETS_INTERNED 1

enum bundle_field {
    BUNDLE_CPU = 1,
    BUNDLE_EVENT = 2,
    BUNDLE_FOLLOWS_LOSS = 3,
    BUNDLE_COMPACT = 4,
    BUNDLE_CLOCK = 5,
    BUNDLE_OWN_TIME = 6, /* this and the next are one moment by two clocks */
    BUNDLE_BOOT_TIME = 7,
    BUNDLE_LAST_READ = 9, /* versions 44 to 46 have it in place of the next */
    BUNDLE_PREVIOUS_END = 10,
    BUNDLE_DESCRIPTOR = 11,
};

#define BUNDLE_CLOCK_IS_RAW 4

enum compact_field {
    COMPACT_SWITCH_TIMES = 1,
    COMPACT_SWITCH_STATES = 2,
    COMPACT_SWITCH_TIDS = 3,
    COMPACT_SWITCH_PRIORITIES = 4,
    COMPACT_NAME = 5,
    COMPACT_SWITCH_NAMES = 6,
    COMPACT_WAKING_TIMES = 7,
    COMPACT_WAKING_TIDS = 8,
    COMPACT_WAKING_NAMES = 11,
    COMPACT_WAKING_FLAGS = 12,
    COMPACT_FIELD_LIMIT,
};

/* Any other field of an event is its payload, whose number says which tracepoint it is. */
enum ftrace_field {
    FTRACE_TIME = 1,
    FTRACE_TID = 2,
    FTRACE_FLAGS = 5,
    FTRACE_GENERIC = 327,
};

enum generic_field {
    GENERIC_NAME = 1,
    GENERIC_FIELD = 2,
    GENERIC_FIELD_NAME = 1, /* its other field is its value */
};

enum descriptor_field {
    DESCRIPTOR_NUMBER = 1,
    DESCRIPTOR_MESSAGE = 2,
    DESCRIPTOR_MESSAGE_NAME = 1,
    DESCRIPTOR_MESSAGE_FIELD = 2,
    DESCRIPTOR_FIELD_NAME = 1,
    DESCRIPTOR_FIELD_NUMBER = 3,
};

enum tree_field {
    TREE_PROCESS = 1,
    TREE_THREAD = 2,
    TREE_PROCESS_PID = 1,
    TREE_PROCESS_PARENT = 2,
    TREE_PROCESS_WORD = 3,
    TREE_THREAD_TID = 1,
    TREE_THREAD_NAME = 2,
    TREE_THREAD_PID = 3,
};

enum snapshot_field {
    SNAPSHOT_CLOCK = 1,
    SNAPSHOT_CLOCK_ID = 1,
    SNAPSHOT_CLOCK_TIME = 2,
};

enum snapshot_clock {
    SNAPSHOT_REAL = 1,
    SNAPSHOT_RAW = 5,
    SNAPSHOT_BOOT = 6,
    SNAPSHOT_CLOCK_LIMIT,
};

enum interned_field {
    INTERNED_KERNEL_SYMBOL = 26,
    INTERNED_ID = 1,
    INTERNED_TEXT = 2,
};

enum stats_field {
    FTRACE_STATS_PHASE = 1,
    FTRACE_STATS_CPU = 2,
    CPU_STATS_OVERRUN = 3,
    CPU_STATS_DROPPED = 8,
    TRACE_STATS_BUFFER = 1,
    BUFFER_STATS_OVERWRITTEN = 3,
};

#define FTRACE_STATS_AT_START 1

enum system_field {
    SYSTEM_UNAME = 1,
    SYSTEM_CPUS = 8,
    UNAME_MACHINE = 4,
};

#endif
