/* What each kind of selector could choose among the processes that are running now. */
#ifndef WW_RECORD_CANDIDATES_H
#define WW_RECORD_CANDIDATES_H

#include "model/names.h"
#include "record/proc/proc.h"
#include "record/selection/selectors.h"

/* As the tools for containers show an id. */
#define SHORT_ID_DIGITS 12

struct selector_candidate {
    int32_t pid;
    name_id key; /* what it would be chosen by, such as its name, its port or its container's id */
    bool matches;
};

/* One search for one selector. */
struct candidate_search {
    const struct selector *selector;
    const struct ids *processes; /* to look among */
    bool wants_all;              /* those that do not match too, to be listed in an error */
    const char *chosen_key;      /* only this matches; NULL until one has been chosen */
    /* A kind whose search is slow may set this to a hash of what its answer depends on. If it had
     * that value already, the search may end with no candidates. */
    uint64_t evidence;
    struct names keys;
    VEC(struct selector_candidate) found;
};

void candidates_add(struct candidate_search *search, int32_t pid, const char *key, bool matches);

void candidates_by_name(struct candidate_search *search);
void candidates_by_port(struct candidate_search *search);
void candidates_by_unit(struct candidate_search *search);
void candidates_by_cgroup(struct candidate_search *search);
void candidates_by_container(struct candidate_search *search);

/* The process's container, by the start of its id; or else its systemd service; or "". */
struct label candidates_home_of(int32_t pid);
/* The machine's init may hold a service's socket for it, and all other processes descend from it.
 * In a container, though, the first process is often the server itself. */
bool candidates_is_only_keeper(int32_t pid);

#endif
