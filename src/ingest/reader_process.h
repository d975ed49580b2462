/* Runs an importer in a child process. It then decodes and sorts on one CPU while we track and
 * write on another, and a library that crashes on a damaged file takes only the child with it. */
#ifndef WW_INGEST_READER_PROCESS_H
#define WW_INGEST_READER_PROCESS_H

#include "importers/importer.h"

/* Does what the importer's `read` does, and sends the events in order of time. Only damage in the
 * file gives a partial trace: a child that is killed, or runs out of memory, is a failure. */
bool reader_process_read(const struct importer *importer, struct input *input, struct trace *trace,
                         struct event_sink sink, struct error *error);

#endif
