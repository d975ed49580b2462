/* Turns the records of sockets into events. */
#ifndef WW_RECORD_BPF_SOCKET_EVENTS_H
#define WW_RECORD_BPF_SOCKET_EVENTS_H

#include "record/bpf/known_sockets.h"
#include "record/bpf/shown_calls.h"

/* `thread` is the current one if that is the program's and its call is known; or else NULL. */
void socket_events_add(struct shown_calls *calls, struct thread_state *thread,
                       struct known_socket *socket, const struct entry *entry);
/* For a record that is left out. */
void socket_events_skip(struct known_socket *socket);

enum context context_of_record(enum record_context context);
/* For RECORD_DATAGRAM_SENT and RECORD_DATAGRAM_READ. */
void socket_events_add_datagram(struct shown_calls *calls, struct thread_state *thread,
                                const struct entry *entry);

#endif
