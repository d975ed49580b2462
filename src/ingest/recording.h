/* One recording from end to end: as a whole, or as the seconds around each stall. */
#ifndef WW_INGEST_RECORDING_H
#define WW_INGEST_RECORDING_H

#include "ingest/saving.h"

/* Fails only if what was recorded could not be saved. */
bool recording_run(const struct recording *recording, struct record_end *end, struct error *error);

#endif
