/* Searching the whole trace. The matches are first the threads that have the name or the command,
 * and then the moments at which a function, an object, a peer, a span or a title has it. */
#ifndef WW_UI_SEARCH_H
#define WW_UI_SEARCH_H

#include "ui/navigation.h"

/* Shows the next match of the query on the timeline, or the one before, going round the end. False
 * if there is none. It looks among the program's threads, and among those in `also`. */
bool search_step(struct navigation *nav, const struct thread_set *also, bool forward);
/* Whether the query is in the thread's name or in its process's command, or is its tid or a glob.
 */
bool search_finds_thread(const struct analysis *analysis, thread_id thread, const char *query);

#endif
