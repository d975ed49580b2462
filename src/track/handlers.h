/* Hands each event to the part of the tracker that knows its kind. */
#ifndef WW_TRACK_HANDLERS_H
#define WW_TRACK_HANDLERS_H

#include "track/parts.h"

/* The events come in order of time. */
void handlers_take(struct tracker *tracker, const struct event *events, size_t count);

#endif
