#ifndef WW_PRESENT_WORDING_SERVICES_H
#define WW_PRESENT_WORDING_SERVICES_H

#include "explain/analysis.h"

/* "127.0.0.1:80 (nginx)", or only the address if its program is not known. */
struct label services_name(const struct analysis *analysis, endpoint_id service);
/* "nginx:80": the program stands for the host, if it is known. */
struct label services_short_name(const struct analysis *analysis, endpoint_id service);
/* How many requests it had, with no more digits than an estimate deserves. */
int64_t services_round(const struct service_total *total);
/* The program that serves the address, or else the address. */
const char *services_program_at(const struct analysis *analysis, const char *address);
/* Which of the service's connections are set aside, and why; or "". */
struct label services_note(const struct analysis *analysis, const struct service_total *total);

#endif
