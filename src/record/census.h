/* What no event says about threads that already exist, read from /proc without stopping them. */
#ifndef WW_RECORD_CENSUS_H
#define WW_RECORD_CENSUS_H

#include "importers/kernel.h"
#include "symbols/symbols.h"

#ifdef __aarch64__
#define NATIVE_ABI ABI_GENERIC
#else
#define NATIVE_ABI ABI_X86_64
#endif

struct census {
    struct trace *trace;
    struct symbols *symbols;
    struct call_namer calls;
};

/* Names, kinship and arguments, as events at `time`. */
void census_identify(struct census *census, int32_t pid, nanos time, struct events *out);
/* Arguments, and the CPUs allowed. */
void census_describe(struct census *census, int32_t pid, nanos time, struct events *out);
/* Names, priorities, and the CPU time used so far. */
void census_account(struct census *census, int32_t pid, struct events *out);
/* What each thread is waiting in, and with `stacks` where and for whom. */
void census_find(struct census *census, int32_t pid, bool stacks, struct events *out);

#endif
