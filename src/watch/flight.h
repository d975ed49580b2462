/* The flight recorder, which saves only the seconds around each stall. */
#ifndef WW_WATCH_FLIGHT_H
#define WW_WATCH_FLIGHT_H

#include "ingest/recording.h"

/* Begins with `events`, and stops the recorder. */
bool flight_run(const struct recording *recording, struct record_end *end, struct error *error);

#endif
