/* The recorder's end of the preload library. */
#ifndef WW_RECORD_PRELOAD_HOST_H
#define WW_RECORD_PRELOAD_HOST_H

#include <sys/types.h>

#include "base/error.h"
#include "record/preload/note_reader.h"

struct preload_host;

/* The path of a library of ours, to be freed; or NULL. It lies beside the program in a build
 * folder, and in ../lib/whywait once installed. */
char *preload_host_find_file(const char *name);
/* For a command that will run as `owner`. */
struct preload_host *preload_host_open(uid_t owner, struct error *error);
/* In the command's process, before exec. Fails if that user cannot load it. */
bool preload_host_inject(const struct preload_host *library, struct error *error);
/* Call once the trace's capture level is settled. `has_perf` says that perf events tell of
 * mappings, and beside tracefs of the stacks of waits. */
void preload_host_start(struct preload_host *library, struct note_context context, bool has_perf);
/* Takes the notes before `until`. Returns how many stand for a futex call. */
uint64_t preload_host_drain(struct preload_host *library, nanos until, struct events *out);
void preload_host_close(struct preload_host *library);

#endif
