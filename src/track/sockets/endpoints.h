/* The names of services and of peers. */
#ifndef WW_TRACK_SOCKETS_ENDPOINTS_H
#define WW_TRACK_SOCKETS_ENDPOINTS_H

#include "track/sockets/state.h"

/* The process is in the network namespace with this inode. */
void endpoints_note_network(struct sockets *sockets, process_id process, uint32_t inode);
void endpoints_inherit_network(struct sockets *sockets, const struct task *parent,
                               const struct task *child);
/* The address, as the task sees it; 0 if there is no host. */
endpoint_id endpoints_at(struct sockets *sockets, const struct task *task, name_id host,
                         uint16_t port);
/* The task serves at the socket's local address. */
endpoint_id endpoints_add_service(struct sockets *sockets, const struct task *task,
                                  const struct socket_facts *facts);
/* These give 0 if nothing is known to listen there. */
endpoint_id endpoints_service_at(struct sockets *sockets, const struct task *task,
                                 const struct socket_facts *facts);
/* The same, for a listener on that very address. */
endpoint_id endpoints_listener_at(const struct sockets *sockets, const struct task *task,
                                  const struct socket_facts *facts);
endpoint_id endpoints_service_on_port(const struct sockets *sockets, uint16_t port);
/* The connection's data has arrived at the host with this digest, which is 0 if unknown. */
void endpoints_note_host(struct sockets *sockets, const struct connection *served, uint16_t digest);
/* The service that has had a connection there; or 0. With no digest, the port alone decides. */
endpoint_id endpoints_service_on_host(const struct sockets *sockets, uint16_t digest,
                                      uint16_t port);
void endpoints_name_service(struct sockets *sockets, struct connection *connection,
                            endpoint_id service);
void endpoints_name_peer(struct sockets *sockets, struct connection *connection, endpoint_id peer);
/* The connection's service or peer, under a stand-in name if its own is unknown. */
endpoint_id endpoints_of(struct sockets *sockets, const struct task *task,
                         struct connection *connection);
/* The reason of a wait for the connection, which may be NULL; or 0. */
reason_id endpoints_reason(struct sockets *sockets, const struct connection *connection);
/* The service that those requests came to. `task` serves them, and is NULL if it is unknown. */
endpoint_id endpoints_of_count(struct sockets *sockets, const struct task *task,
                               const struct counted_requests *counted);
void endpoints_free(struct sockets *sockets);

#endif
