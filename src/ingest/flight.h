/* The flight recorder, which saves only the seconds around each stall. */
#ifndef WW_INGEST_FLIGHT_H
#define WW_INGEST_FLIGHT_H

#include "ingest/saving.h"

/* Begins with `events`, and stops the recorder. */
bool flight_record(const struct recording *recording, struct recorder *recorder,
                   struct events *events, struct error *error);

#endif
