/* The flight recorder, which saves only the seconds around each stall. */
#ifndef WW_WATCH_FLIGHT_H
#define WW_WATCH_FLIGHT_H

#include "ingest/recording.h"

/* Does what recording_run does. It fails if any window could not be judged or saved. */
bool flight_run(const struct recording *recording, struct record_end *end, struct error *error);

#endif
