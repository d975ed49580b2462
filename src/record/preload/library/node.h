#ifndef WW_RECORD_PRELOAD_NODE_H
#define WW_RECORD_PRELOAD_NODE_H

#include <stdbool.h>

/* Whether this program is Node, or embeds it. */
bool node_is_here(void);
/* Call before V8 starts, and only if a recorder is there to remove the map that V8 will write. */
void node_ask_for_names(void);

#endif
