/* The words of findings about the network. */
#ifndef WW_PRESENT_WORDING_NETWORK_H
#define WW_PRESENT_WORDING_NETWORK_H

#include "base/buffer.h"
#include "explain/analysis.h"

/* What follows "Requests wait " in a headline, for a cause that is WHAT_NETWORK. */
void network_add_headline(struct buffer *out, const struct cause *cause);
/* For one of the network's kinds of fact. */
void network_add_fact(struct buffer *out, const struct analysis *analysis, const struct fact *fact);
/* What the clients of a service see on top of its figures; "" if that is little or unknown. */
struct label network_clients_note(const struct analysis *analysis,
                                  const struct service_total *total);

#endif
