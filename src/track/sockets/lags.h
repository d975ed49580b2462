/* How many rounds a loop takes to act on what it has read. */
#ifndef WW_TRACK_SOCKETS_LAGS_H
#define WW_TRACK_SOCKETS_LAGS_H

#include "track/sockets/state.h"

/* The thread has begun to read a request, or has gone to sleep. */
void lags_on_request(struct socket_thread *thread);
void lags_on_sleep(struct socket_thread *thread);
/* The thread makes a call, or answers a request that it read in `round`. */
void lags_on_call(struct socket_thread *thread);
void lags_on_answer(struct socket_thread *thread, uint64_t round);

/* Whether the thread acts on an answer only in the round after it has read it. */
bool lags_puts_off_answers(const struct socket_thread *thread);
/* Whether a new request is due to make its first call in this round. It then counts as having made
 * it. */
bool lags_take_due_request(struct socket_thread *thread);

#endif
