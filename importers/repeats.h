/* Two tracefs instances that enable one event both log it, each with a time of its own. */
#ifndef WW_IMPORTERS_REPEATS_H
#define WW_IMPORTERS_REPEATS_H

#include "model/event.h"

/* Whether `later`, the next event on the CPU of `earlier` and from another instance, is a copy. */
bool event_repeats(const struct event *earlier, const struct event *later);

#endif
