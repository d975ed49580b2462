/* The recorder's end of the preload library. */
#ifndef WW_RECORD_LIBRARY_H
#define WW_RECORD_LIBRARY_H

#include <sys/types.h>

#include "base/error.h"
#include "record/descriptors.h"
#include "symbols/symbols.h"

struct library;

struct library_user {
    struct trace *trace; /* its sight decides how much the notes must stand in for */
    struct symbols *symbols;
    struct descriptors *descriptors;
};

/* For a command that will run as `owner`. */
struct library *library_open(struct library_user user, uid_t owner, struct error *error);
/* In the command's process, before exec. Fails if that user cannot load it. */
bool library_inject(const struct library *library, struct error *error);
/* Call once the trace's sight is settled. `maps` says that nothing else tells of mappings. */
void library_start(struct library *library, bool maps);
/* Takes the notes before `until`. Returns how many stand for a futex call. */
uint64_t library_drain(struct library *library, nanos until, struct events *out);
void library_close(struct library *library);

#endif
