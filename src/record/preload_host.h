/* The recorder's end of the preload library. */
#ifndef WW_RECORD_PRELOAD_HOST_H
#define WW_RECORD_PRELOAD_HOST_H

#include <sys/types.h>

#include "base/error.h"
#include "record/descriptors.h"
#include "symbols/symbols.h"

struct preload_host;

struct preload_host_user {
    struct trace *trace; /* its sight decides how much the notes must stand in for */
    struct symbols *symbols;
    struct descriptors *descriptors;
};

/* For a command that will run as `owner`. */
struct preload_host *preload_host_open(struct preload_host_user user, uid_t owner,
                                       struct error *error);
/* In the command's process, before exec. Fails if that user cannot load it. */
bool preload_host_inject(const struct preload_host *library, struct error *error);
/* Call once the trace's sight is settled. `maps` says that nothing else tells of mappings. */
void preload_host_start(struct preload_host *library, bool maps);
/* Takes the notes before `until`. Returns how many stand for a futex call. */
uint64_t preload_host_drain(struct preload_host *library, nanos until, struct events *out);
void preload_host_close(struct preload_host *library);

#endif
