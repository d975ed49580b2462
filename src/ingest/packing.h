/* Events made about five times smaller, for the short while between recording and analysis. Memory
 * that is never touched is time that the recorded program keeps. */
#ifndef WW_INGEST_PACKING_H
#define WW_INGEST_PACKING_H

#include "base/buffer.h"
#include "model/event.h"

/* Both replace what `out` held. The bytes never leave this process, and are trusted. */
void events_pack(const struct events *events, struct buffer *out);
void events_unpack(const struct buffer *bytes, struct events *out);

#endif
