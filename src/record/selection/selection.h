/* Finds the processes that the selectors choose, at the start and again while a recording runs. */
#ifndef WW_RECORD_SELECTION_H
#define WW_RECORD_SELECTION_H

#include "base/error.h"
#include "base/nanos.h"
#include "record/proc/proc.h"
#include "record/selection/selectors.h"

/* A zeroed one chooses nothing. */
struct selection {
    VEC(struct choice) choices; /* one for each selector */
    nanos searched_at;
    nanos search_cost; /* the last one's CPU time */
};

/* Fails, and lists the candidates, unless each selector chooses something and means only one thing.
 * `selectors` must outlive it. Free it either way. */
bool selection_begin(struct selection *selection, const struct selectors *selectors,
                     struct error *error);
/* Whether a selector names a service, which may come back when all its processes have ended. */
bool selection_follows_services(const struct selection *selection);
/* Searches for the services' processes again if that is due, and returns whether it did. */
bool selection_refresh(struct selection *selection);
/* Appends the chosen processes as they were last found, without their descendants. */
void selection_list(const struct selection *selection, struct ids *pids);
/* The process that stands for them all: the oldest one alive, of the first selector that has any.
 * 0 if all have ended. */
int32_t selection_leader(const struct selection *selection);
void selection_free(struct selection *selection);

/* For a name to go by, before a recording begins. It fails as selection_begin does. */
bool selection_find_leader(const struct selectors *selectors, int32_t *leader, struct error *error);

#endif
