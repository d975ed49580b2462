/* The names that --names gives, for the BPF source's counting. It goes through the sockets' records
 * in order, and a request claims its name when it is first answered. Each function takes NULL, for
 * a recording without names. */
#ifndef WW_RECORD_BPF_REQUEST_NAMES_H
#define WW_RECORD_BPF_REQUEST_NAMES_H

#include "base/nanos.h"
#include "model/ids.h"

struct request_names;

/* Call it after reading the rings, so that each answer in them has its request's name here. */
void request_names_read(struct request_names *names);
/* The reads up to that time can be claimed from now on. */
void request_names_advance(struct request_names *names, nanos time);
/* That of the socket's last read that gave one, unless it has been claimed; or 0. */
name_id request_names_claim(struct request_names *names, uint64_t inode);

#endif
