/* Remembers connections and calls after they are over, for those who ask about them only at the end
 * of the trace. It remembers nothing until it is opened. */
#ifndef WW_TRACK_SOCKETS_LEDGER_H
#define WW_TRACK_SOCKETS_LEDGER_H

#include "model/event.h"

struct sockets;

struct known_connection {
    int64_t number; /* as in `struct job`; 0 if it is not known */
    endpoint_id endpoint;
    enum socket_role role;
};

struct past_call {
    int64_t connection;
    nanos start, end;
    endpoint_id peer;
    thread_id answerer;
};

void ledger_open(struct sockets *sockets);
/* Call once the sockets have finished, and before any of the next three. */
void ledger_close(struct sockets *sockets);
/* The connection with those ports that was first read nearest to that time. If there is none, the
 * local port may still tell the service. */
struct known_connection ledger_recall(const struct sockets *sockets, struct task_socket socket,
                                      nanos time);
/* The first connection with those ports that was first read after `*time`, which it then sets to
 * that moment. Its number is 0 if there is none. */
struct known_connection ledger_next(const struct sockets *sockets, struct task_socket socket,
                                    nanos *time);
/* The connection's last call that began before that time; or NULL. */
const struct past_call *ledger_call_before(const struct sockets *sockets, int64_t connection,
                                           nanos time);

/* The rest is for this folder. */
struct connection;
struct known_connection ledger_known_of(const struct connection *connection);
void ledger_note_connection(struct sockets *sockets, const struct connection *connection);
/* Its latest call has been answered, or has had more of its answer. */
void ledger_note_call(struct sockets *sockets, const struct connection *connection);
void ledger_free(struct sockets *sockets);

#endif
