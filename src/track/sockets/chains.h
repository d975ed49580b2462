/* Ties calls to the requests that waited for them, where only the order of events tells. */
#ifndef WW_TRACK_SOCKETS_CHAINS_H
#define WW_TRACK_SOCKETS_CHAINS_H

#include "track/sockets/state.h"

/* The chain that the thread's next call belongs to. The caller holds it. */
struct call_chain *chains_for_next_call(struct socket_thread *thread);
/* The same, for the first call on a connection whose connect has just been noted as answered. */
struct call_chain *chains_for_call_after_connect(struct socket_thread *thread);
/* What chains_for_next_call was last asked for has turned out to be no call. */
void chains_withdraw_call(struct socket_thread *thread, const struct call_chain *chain);
/* Takes NULL too. */
void chains_release(struct call_chain *chain);
void chains_add(struct sockets *sockets, struct call_chain *chain, const struct segment *segment);
/* The thread has read the answer to the chain's last call. */
void chains_note_answer(struct socket_thread *thread, struct call_chain *chain, nanos last_send,
                        nanos now);
/* The thread goes to sleep, so it has done all that its answers called for. */
void chains_forget_answers(struct socket_thread *thread);
/* Moves to the request all of the chain that came after the request was read. */
void chains_give(struct call_chain *chain, nanos last_send, struct request *request);
/* The thread is answering the request, which is given the calls that it must have waited for. */
void chains_claim(struct sockets *sockets, struct socket_thread *thread, struct request *request);
/* The thread sends on the connection of `latest`. If it has just read the answer to a chain that an
 * earlier request there began, moves the chain to `segments`, and returns when that request was
 * read. Otherwise returns 0. */
nanos chains_claim_overtaken(struct socket_thread *thread, const struct job *latest,
                             struct segments *segments);

#endif
