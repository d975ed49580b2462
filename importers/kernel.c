#include "importers/kernel.h"

#include <arpa/inet.h>
#include <linux/futex.h>
#include <sched.h>
#include <string.h>

#define HOSTS_KEPT 64

static bool looks_like_futex(const uint64_t *arguments)
{
    const uint64_t op = arguments[1] & ~(uint64_t)FUTEX_CLOCK_REALTIME;
    return arguments[0] > 0xffff && arguments[0] % 4 == 0 && op >= FUTEX_WAIT_PRIVATE &&
           op <= FUTEX_WAKE_BITSET_PRIVATE;
}

static void vote_by_futex(struct abi_votes *votes, int64_t number, uint64_t op)
{
    for (enum call_abi abi = 0; abi < ABI_COUNT; abi++) {
        const struct call *call = call_by_number(abi, number);
        votes->futexes[abi] += call && call->family == CALL_FUTEX;
    }
    if (op == FUTEX_WAKE_PRIVATE)
        votes->wake_number = number;
    else if (op == FUTEX_WAIT_PRIVATE || op == FUTEX_WAIT_BITSET_PRIVATE)
        votes->wait_number = number;
}

void abi_vote(struct abi_votes *votes, int64_t number, const uint64_t *arguments)
{
    if (looks_like_futex(arguments))
        vote_by_futex(votes, number, arguments[1] & ~(uint64_t)FUTEX_CLOCK_REALTIME);
    /* Each architecture maps stacks and libraries at its own end of the address space. */
    bool wide = false;
    for (size_t i = 0; i < CALL_ARGUMENTS; i++) {
        votes->addresses[ABI_X86_64] += arguments[i] >> 40 == 0x7f;
        votes->addresses[ABI_GENERIC] += arguments[i] >> 32 == 0xffff || arguments[i] >> 32 == 0x7f;
        votes->addresses[ABI_S390X] += arguments[i] >> 32 == 0x3ff;
        wide |= arguments[i] > UINT32_MAX;
    }
    votes->calls++;
    votes->wide_calls += wide;
}

static enum call_abi most_voted(const uint64_t *votes)
{
    enum call_abi winner = ABI_X86_64;
    for (enum call_abi abi = 0; abi < ABI_COUNT; abi++)
        if (votes[abi] > votes[winner])
            winner = abi;
    return winner;
}

/* Futexes decide before addresses do, since POWER has the addresses of x86-64. */
enum call_abi abi_winner(const struct abi_votes *votes)
{
    const enum call_abi by_futexes = most_voted(votes->futexes);
    if (votes->futexes[by_futexes])
        return by_futexes;
    const bool has_foreign_futex = votes->wait_number && votes->wait_number == votes->wake_number;
    if (has_foreign_futex)
        return ABI_UNKNOWN;
    return votes->calls >= 20 && !votes->wide_calls ? ABI_32_BIT : most_voted(votes->addresses);
}

struct call_identity kernel_call_identity(struct names *names, const char *name)
{
    const struct call *call = call_by_name(name);
    if (!call)
        return (struct call_identity){.name = names_intern(names, name)};
    return (struct call_identity){names_intern(names, call->name), call->family, call->action};
}

void kernel_call_named(struct call_namer *namer, struct names *names, name_id name,
                       struct event *event)
{
    uint32_t number = map_get(&namer->by_name, 0, name);
    if (!number) {
        VEC_PUSH(&namer->named, kernel_call_identity(names, names_text(names, name)));
        number = (uint32_t)namer->named.count;
        map_put(&namer->by_name, 0, name, number);
    }
    event_identify_call(event, namer->named.items[number - 1]);
}

void kernel_call_numbered(struct call_namer *namer, struct names *names, int64_t number,
                          struct event *event)
{
    struct call_identity rare = {0};
    const bool usual = number >= 0 && number < CALL_NUMBER_LIMIT;
    struct call_identity *known = usual ? &namer->by_number[number] : &rare;
    if (!known->name) {
        const struct call *call = call_by_number(namer->abi, number);
        const char *name = call ? call->name : call_name_in_headers(namer->abi, number);
        *known = kernel_call_identity(names, name ? name : label("syscall %d", (int)number).text);
    }
    event_identify_call(event, *known);
}

void call_namer_free(struct call_namer *namer)
{
    map_free(&namer->by_name);
    VEC_FREE(&namer->named);
}

void kernel_call_arguments(const struct names *names, const uint64_t *arguments,
                           struct event *event)
{
    const enum call_action action = event->call.action;
    int32_t limit_ms = 0;
    event->call.first = arguments[0];
    if (event->call.family == CALL_FUTEX) {
        event->call.futex_op = (uint16_t)arguments[1];
        event->call.value = (uint32_t)arguments[2];
        event->call.timed = arguments[3] != 0;
    } else if (action == ACTION_REPLACE) {
        event->call.first = arguments[1];
        event->call.other = (int32_t)arguments[0];
    } else if (action == ACTION_SPLICE) {
        event->call.other = (int32_t)arguments[2];
    } else if (action == ACTION_CONTROL || action == ACTION_CLOSE_RANGE) {
        event->call.other = (int32_t)arguments[1];
    } else if (event->call.family == CALL_POLL) {
        if (strcmp(names_text(names, event->call.name), "poll") == 0)
            limit_ms = (int32_t)arguments[2];
    } else if (event->call.family == CALL_EPOLL) {
        if (strcmp(names_text(names, event->call.name), "epoll_pwait2") != 0)
            limit_ms = (int32_t)arguments[3];
    }
    if (limit_ms > 0)
        event->call.value = (uint32_t)limit_ms;
}

enum leaving kernel_state_number(uint64_t state)
{
    const uint64_t preempted = 256 | 1024 | 2048 | 4096;
    const uint64_t old_idle = 1024 | 2;
    if (state == old_idle || state == 128 || state == 1)
        return LEAVING_ASLEEP;
    if (state == 0 || (state & preempted))
        return LEAVING_RUNNABLE;
    if (state == 2 || state == (128 | 2))
        return LEAVING_UNINTERRUPTIBLE;
    if (state == 4)
        return LEAVING_STOPPED;
    /* 16 and 32 swapped meanings in 4.14, so neither shows who led a process. */
    return state == 16 || state == 32 ? LEAVING_DEAD : LEAVING_DEAD_OR_IDLE;
}

enum leaving kernel_shifted_state_number(uint64_t state)
{
    const uint64_t first_mark = 256;
    return state >= first_mark ? LEAVING_RUNNABLE_OR_IDLE : kernel_state_number(state >> 1);
}

enum leaving kernel_state_letters(const char *letters, bool shifted)
{
    static const char ORDER[] = "RSDTtXZPI";
    char letter = letters[0];
    const char *place = letter ? strchr(ORDER + 1, letter) : NULL;
    if (shifted && place)
        letter = place[-1];
    if (shifted && letters[0] == 'R') /* the idle state is shifted into the mark of preemption */
        return LEAVING_RUNNABLE_OR_IDLE;
    if (letter && letters[1] == '+')
        return LEAVING_RUNNABLE;
    if (letter && letters[1] == '|' && letters[2] != 'K')
        return LEAVING_DEAD_OR_IDLE;
    switch (letter) {
    case 'R':
        return LEAVING_RUNNABLE;
    case 'S':
    case 'I':
        return LEAVING_ASLEEP;
    case 'D':
        return LEAVING_UNINTERRUPTIBLE;
    case 'T':
        return LEAVING_STOPPED;
    case 'X':
    case 'x':
        return LEAVING_DEAD;
    case 'Z':
        return LEAVING_ZOMBIE;
    default:
        return LEAVING_DEAD_OR_IDLE;
    }
}

enum wake_source kernel_softirq_source(uint64_t vector)
{
    static const enum wake_source SOURCES[] = {WAKE_INTERRUPT, WAKE_TIMER,     WAKE_NETWORK,
                                               WAKE_NETWORK,   WAKE_DISK,      WAKE_DISK,
                                               WAKE_INTERRUPT, WAKE_INTERRUPT, WAKE_TIMER};
    return vector < COUNT_OF(SOURCES) ? SOURCES[vector] : WAKE_INTERRUPT;
}

enum wake_source kernel_irq_source(const char *device)
{
    static const struct {
        const char *part;
        enum wake_source source;
    } DEVICES[] = {
        {"nvme", WAKE_DISK},    {"ahci", WAKE_DISK},       {"ata_", WAKE_DISK},
        {"-req", WAKE_DISK},    {"mmc", WAKE_DISK},        {"ufshcd", WAKE_DISK},
        {"eth", WAKE_NETWORK},  {"TxRx", WAKE_NETWORK},    {"Tx-Rx", WAKE_NETWORK},
        {"mlx", WAKE_NETWORK},  {"-input.", WAKE_NETWORK}, {"-output.", WAKE_NETWORK},
        {"wlan", WAKE_NETWORK}, {"timer", WAKE_TIMER},
    };
    for (size_t i = 0; i < COUNT_OF(DEVICES); i++)
        if (strstr(device, DEVICES[i].part))
            return DEVICES[i].source;
    return WAKE_INTERRUPT;
}

enum fork_kind kernel_fork_kind(uint64_t clone_flags)
{
    return clone_flags & CLONE_THREAD ? FORK_THREAD : FORK_PROCESS;
}

name_id kernel_host_name(struct names *names, const struct in6_addr *host)
{
    /* Each read of a server names two hosts, mostly the same few, and formatting is slow. */
    static _Thread_local struct host_text {
        struct in6_addr host;
        char text[INET6_ADDRSTRLEN];
    } recent[HOSTS_KEPT];
    struct host_text *known = &recent[map_hash(host, sizeof *host) % HOSTS_KEPT];
    if (!*known->text || !IN6_ARE_ADDR_EQUAL(&known->host, host)) {
        const bool mapped = IN6_IS_ADDR_V4MAPPED(host);
        known->host = *host;
        inet_ntop(mapped ? AF_INET : AF_INET6, &host->s6_addr32[mapped ? 3 : 0], known->text,
                  sizeof known->text);
    }
    return names_intern(names, known->text);
}

enum call_abi kernel_abi_of_machine(const char *uname)
{
    static const struct {
        const char *start;
        enum call_abi abi;
    } MACHINES[] = {
        {"aarch64", ABI_GENERIC},   {"arm64", ABI_GENERIC}, {"riscv", ABI_GENERIC},
        {"loongarch", ABI_GENERIC}, {"i686", ABI_32_BIT},   {"armv", ABI_32_BIT},
        {"ppc", ABI_POWER},         {"s390x", ABI_S390X},   {"mips", ABI_UNKNOWN},
        {"sparc", ABI_UNKNOWN},
    };
    /* The machine is the last word. The host's name before it may be anything. */
    const char *blank = uname ? strrchr(uname, ' ') : NULL;
    const char *machine = blank ? blank + 1 : uname;
    for (size_t i = 0; machine && i < COUNT_OF(MACHINES); i++)
        if (strncmp(machine, MACHINES[i].start, strlen(MACHINES[i].start)) == 0)
            return MACHINES[i].abi;
    return ABI_X86_64;
}
