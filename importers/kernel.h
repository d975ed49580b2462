/* What the kernel's numbers and names mean, whichever file format carries them. */
#ifndef WW_IMPORTERS_KERNEL_H
#define WW_IMPORTERS_KERNEL_H

#include <netinet/in.h>

#include "model/event.h"
#include "model/names.h"

#define CALL_ARGUMENTS 6

/* Traces do not say which architecture numbered their system calls, so the calls vote. */
struct abi_votes {
    uint64_t futexes[ABI_COUNT];   /* calls with its futex's number and a futex's arguments */
    uint64_t addresses[ABI_COUNT]; /* arguments that point to where it maps things */
    uint64_t calls, wide_calls;
    /* The last numbers of calls that looked like a futex's wait and its wake. */
    int64_t wait_number, wake_number;
};

/* What an event says of a call, whatever its arguments. */
struct call_identity {
    name_id name;
    enum call_family family;
    enum call_action action;
};

/* Names system calls without searching the table for each event. Zeroed, it is for x86-64. */
struct call_namer {
    enum call_abi abi;
    struct map by_name; /* to 1 + a place in `named` */
    VEC(struct call_identity) named;
    struct call_identity by_number[CALL_NUMBER_LIMIT];
};

void abi_vote(struct abi_votes *votes, int64_t number, const uint64_t *arguments);
enum call_abi abi_winner(const struct abi_votes *votes);

/* A call that tracefs spells otherwise gets the name that programmers know. */
struct call_identity kernel_call_identity(struct names *names, const char *name);

static inline void event_identify_call(struct event *event, struct call_identity identity)
{
    event->call.name = identity.name;
    event->call.family = identity.family;
    event->call.action = identity.action;
}

/* These identify `event->call`. */
void kernel_call_named(struct call_namer *namer, struct names *names, name_id name,
                       struct event *event);
void kernel_call_numbered(struct call_namer *namer, struct names *names, int64_t number,
                          struct event *event);
void call_namer_free(struct call_namer *namer);
/* Keeps what matters of a call that is already named. Never a buffer's contents. */
void kernel_call_arguments(const struct names *names, const uint64_t *arguments,
                           struct event *event);

/* From a record's common_flags. */
static inline enum context kernel_context_of_flags(uint64_t flags)
{
    const uint64_t hardirq = 0x08;
    const uint64_t softirq = 0x10;
    if (flags & hardirq)
        return CONTEXT_HARDIRQ;
    return flags & softirq ? CONTEXT_SOFTIRQ : CONTEXT_TASK;
}

enum leaving kernel_state_number(uint64_t state);
/* `shifted`: some 4.14 to 4.19 kernels print each state as the next one's letter. */
enum leaving kernel_state_letters(const char *letters, bool shifted);
enum leaving kernel_shifted_state_number(uint64_t state);
enum wake_source kernel_softirq_source(uint64_t vector);
enum wake_source kernel_irq_source(const char *device);
enum fork_kind kernel_fork_kind(uint64_t clone_flags);
/* "127.0.0.1" for an IPv4 address in its mapped form, and otherwise "::1". */
name_id kernel_host_name(struct names *names, const struct in6_addr *host);

/* Only the last word of an address counts, so an IPv4 address has one digest in either form. */
static inline uint16_t kernel_host_digest(uint32_t last_word)
{
    return (uint16_t)(1 + ntohl(last_word) % UINT16_MAX);
}

/* Older kernels count cookies in each network namespace apart, so the ports are mixed in. */
static inline uint64_t kernel_tcp_key(uint64_t cookie, uint16_t local_port, uint16_t remote_port)
{
    return cookie ^ (uint64_t)local_port << 48 ^ (uint64_t)remote_port << 32;
}

/* From what uname says; x86-64 if that is NULL or says nothing. */
enum call_abi kernel_abi_of_machine(const char *uname);

#endif
