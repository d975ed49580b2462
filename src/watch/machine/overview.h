/* The list with which `top` begins: the machine's services, and its processes' waits. */
#ifndef WW_WATCH_MACHINE_OVERVIEW_H
#define WW_WATCH_MACHINE_OVERVIEW_H

#include "present/tables/table.h"
#include "record/allowance.h"
#include "watch/machine/ranking.h"

/* The figures of requests are of this much of the last time. */
#define OVERVIEW_SPAN (5 * SECOND)

struct overview {
    struct record_request request;
    struct machine_view machine;
    struct allowance finding, asking; /* for the services, and for their connections */
    struct service_rows all_services;
    /* Those that match the search. */
    struct service_rows services;
    VEC(struct process_wait) processes;
};

/* `request` gives the options, and in `stall` the length from which a request is slow. */
void overview_open(struct overview *overview, const struct record_request *request);
/* Counting costs every service a little, so it stops while one is watched. Only root counts. */
void overview_count(struct overview *overview, bool counts);
void overview_read(struct overview *overview);
/* Keeps the rows that have that text, in any case, and all for "". Call it after each reading. */
void overview_search(struct overview *overview, const char *text);
/* They last until the next search. */
struct table overview_services(const struct overview *overview);
struct table overview_processes(const struct overview *overview);
/* What keeps the list from being whole; or "". */
struct label overview_notice(const struct overview *overview);
/* The service, and those that it calls, however indirectly. */
struct selectors overview_select(const struct overview *overview,
                                 const struct machine_service *service);
/* The analysis is of what `service` selected. Returns whether it shows a call to a further one. */
bool overview_learn_calls(struct overview *overview, const struct machine_service *service,
                          const struct analysis *analysis);
/* Tells of the requests to the analysed program that began before that time and still wait, since
 * no recording sees those; or "". */
struct label overview_older_requests(struct overview *overview, const struct analysis *analysis,
                                     nanos began);
void overview_close(struct overview *overview);

#endif
