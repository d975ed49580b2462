/* What programs write to trace_marker, in Android's convention: B|pid|name, E, S|pid|name|id,
 * F|pid|name|id and C|pid|name|value. Other text marks an instant, and is not kept. */
#ifndef WW_IMPORTERS_MARKER_H
#define WW_IMPORTERS_MARKER_H

#include "model/event.h"

/* Makes `event` a span's, or returns false. */
bool marker_parse(struct names *names, const char *text, size_t length, struct event *event);

#endif
