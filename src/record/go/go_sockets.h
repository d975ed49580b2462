/* Finds the socket behind a connection, by following the program's own types through whatever wraps
 * it, such as TLS. Only descriptors and addresses are read, and never a buffer. */
#ifndef WW_RECORD_GO_SOCKETS_H
#define WW_RECORD_GO_SOCKETS_H

#include <netinet/in.h>

#include "model/task_note.h"
#include "record/go/go_stack.h"

struct go_socket {
    struct task_socket known_by;
    struct in6_addr remote_host;
};

/* Each of these leaves `socket` as it is if it returns false. */

/* The one that the frame's receiver uses, or else its first argument. */
bool go_socket_of_frame(const struct go_reader *reader, const struct go_stack *stack,
                        const struct go_frame *frame, struct go_socket *socket);
/* The same, by a slower search for the receiver. */
bool go_socket_among_variables(const struct go_reader *reader, const struct go_stack *stack,
                               const struct go_frame *frame, struct go_socket *socket);
/* The one that `goroutine`, whose stack this is, waits for in the poller. A pipe has no ports. */
bool go_socket_awaited(const struct go_reader *reader, const struct go_stack *stack,
                       uint64_t goroutine, struct go_socket *socket);

#endif
