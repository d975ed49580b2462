/* One recording from end to end: its journal is written, and then saved as a store. */
#ifndef WW_INGEST_RECORDING_H
#define WW_INGEST_RECORDING_H

#include "ingest/saving.h"

/* Fails only if what was recorded could not be saved. */
bool recording_run(const struct recording *recording, struct record_end *end, struct error *error);

/* Two of its steps, for a recording that keeps no journal on the disk. */

/* Fails if a store could not be written where it is wanted. */
bool recording_check_output(const struct recording *recording, struct error *error);
/* Does what recorder_start does, and tells the user. */
bool recording_begin(const struct recording *recording, struct recorder **recorder,
                     struct events *events, struct error *error);

#endif
