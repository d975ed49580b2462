#include "model/reason.h"

#include <string.h>

const char *const WHAT_NAMES[] = {"unknown", "running",   "sleep",       "peer",
                                  "disk",    "memory",    "kernel-lock", "cpu",
                                  "quota",   "collector", "kernel",      "network"};

static const char LOCK_LESS_OFTEN[] =
    "Take the lock less often: do more each time, or give each thread data of its own.";

const struct reason_kind_info REASON_KINDS[] = {
    [REASON_NONE] = {"none", WHAT_UNKNOWN, FINDING_UNEXPLAINED, false, false, "", "", ""},
    [REASON_CLIENT] = {"client", WHAT_PEER, FINDING_IO, true, true, "for its client", " on ", ""},
    [REASON_PEER] = {"peer", WHAT_PEER, FINDING_IO, false, false, "for an answer", " from ",
                     "Look at that peer next: record it too, and the calls are followed into it."},
    [REASON_DNS] = {"dns", WHAT_PEER, FINDING_IO, false, true, "for a DNS look-up", " by ",
                    "Look names up less often (cache addresses, keep connections open), and check "
                    "that name server and the search list in resolv.conf."},
    [REASON_HOUSEKEEPING] = {"housekeeping", WHAT_SLEEP, FINDING_SLEEP, true, false, "for work",
                             " in ", ""},
    [REASON_UNSEEN] = {"unseen", WHAT_UNKNOWN, FINDING_UNEXPLAINED, true, true,
                       "for tasks whose own waits are not seen", " in ", ""},
    [REASON_COLLECTOR] = {"collector", WHAT_COLLECTOR, FINDING_COLLECTOR, false, true,
                          "for the garbage collector (GC)", " of ",
                          "Allocate less, or give the collector a larger heap."},
    [REASON_SPIN] = {"spin", WHAT_RUNNING, FINDING_SPINNING, false, false, "by spinning", " on ",
                     ""},
    [REASON_KERNEL_LOCK] = {"kernel-lock", WHAT_KERNEL_LOCK, FINDING_CONTENTION, false, false,
                            "for a kernel lock", ", ", ""},
    [REASON_DISK] = {"disk", WHAT_DISK, FINDING_IO, false, true, "for the disk", ", on ", ""},
    [REASON_DISK_READ] = {"disk-read", WHAT_DISK, FINDING_IO, false, true,
                          "for the disk, in a read that missed the page cache", ", of ",
                          "Keep that data in memory, read ahead, or read in larger pieces."},
    [REASON_DISK_SYNC] = {"disk-sync", WHAT_DISK, FINDING_IO, false, true,
                          "for the disk to make writes durable", " in ",
                          "Sync less often, by sharing one sync among several writes."},
    [REASON_JOURNAL] = {"journal", WHAT_DISK, FINDING_IO, false, true,
                        "for the file system's journal", ", to change ",
                        "Change files less often, or give the journal more room or a faster disk."},
    [REASON_METADATA] = {"metadata", WHAT_DISK, FINDING_IO, false, true,
                         "for the disk, to get the file system's metadata", ", for ",
                         "Touch fewer files, walk directories in several threads, or leave memory "
                         "free to cache their inodes."},
    [REASON_RESERVATION] = {"reservation", WHAT_DISK, FINDING_IO, false, true,
                            "for the disk, while Btrfs flushes to make room for a reservation",
                            ", to change ",
                            "Give the file system more unallocated space (see btrfs filesystem "
                            "usage), or change fewer files at once."},
    [REASON_DIRTY_PAGES] = {"dirty-pages", WHAT_DISK, FINDING_IO, false, true,
                            "for the disk, throttled for having too many dirty pages", ", writing ",
                            "Write less, or to a faster disk."},
    [REASON_MAJOR_FAULT] = {"major-fault", WHAT_DISK, FINDING_IO, false, true,
                            "for the disk, in a major page fault", " on ",
                            "Keep that data in memory, or have it read ahead (madvise)."},
    [REASON_SWAP] = {"swap", WHAT_MEMORY, FINDING_MEMORY, false, true,
                     "for memory that was swapped out", " to ", "Use less memory, or add some."},
    [REASON_RECLAIM] = {"reclaim", WHAT_MEMORY, FINDING_MEMORY, false, true,
                        "for the kernel to reclaim memory", " in ",
                        "Use less memory, or add some."},
    [REASON_COMPACTION] = {"compaction", WHAT_MEMORY, FINDING_MEMORY, false, true,
                           "for the kernel to compact memory", " for ",
                           "Memory is fragmented. For huge pages, set defrag to defer in "
                           "/sys/kernel/mm/transparent_hugepage, or do without them."},
    [REASON_MIGRATION] = {"page-migration", WHAT_MEMORY, FINDING_MEMORY, false, true,
                          "for a page that the kernel is moving in memory", " in ",
                          "See in /proc/vmstat whether compaction (compact_*) or NUMA balancing "
                          "(numa_pages_migrated) moves them."},
    [REASON_RCU] = {"rcu", WHAT_KERNEL, FINDING_KERNEL, false, true, "for an RCU grace period",
                    ", in the kernel's ",
                    "Each such call takes milliseconds, however idle the machine is. Make it less "
                    "often, or in a thread that nothing waits for."},
    [REASON_DESCRIPTOR_TABLE] = {"descriptor-table", WHAT_KERNEL, FINDING_KERNEL, false, true,
                                 "for RCU while the table of file descriptors grows", " in ",
                                 "Grow it once, before any thread starts: dup2 onto the highest "
                                 "descriptor that will be needed, and close that."},
    [REASON_KERNEL] = {"kernel", WHAT_KERNEL, FINDING_KERNEL, false, true, "in the kernel", ", in ",
                       ""},
    [REASON_MEMORY_LIMIT] = {"memory-limit", WHAT_MEMORY, FINDING_MEMORY, false, true,
                             "for memory, at its cgroup's limit", ", in ",
                             "Raise the cgroup's memory limit, or use less."},
    [REASON_QUOTA] = {"quota", WHAT_QUOTA, FINDING_QUOTA, false, true,
                      "for its CPU quota, throttled", " in cgroup ",
                      "Raise the cgroup's CPU limit, or use less CPU."},
    [REASON_INTERRUPTS] = {"interrupts", WHAT_CPU, FINDING_OVERSUBSCRIPTION, false, true,
                           "for a CPU that is handling interrupts", " of ",
                           "Steer interrupts to other CPUs, or spread them."},
    [REASON_STEAL] = {"steal", WHAT_CPU, FINDING_OVERSUBSCRIPTION, false, true,
                      "for a CPU that the hypervisor has taken (steal time)", " ",
                      "Ask for dedicated CPUs, or move to a quieter host."},
    [REASON_IDLE_CPU] = {"idle-cpu", WHAT_CPU, FINDING_OVERSUBSCRIPTION, false, true,
                         "for its CPU while another that it may use is idle", " ",
                         "Pin busy threads to CPUs of their own."},
    [REASON_SUSPEND] = {"suspend", WHAT_SLEEP, FINDING_SUSPEND, false, true,
                        "while the machine is suspended", " ", ""},
    [REASON_STOPPED] = {"stopped", WHAT_SLEEP, FINDING_SUSPEND, false, true,
                        "while its process is stopped by a signal or a debugger", " ", ""},
    [REASON_NAGLE] = {"nagle", WHAT_NETWORK, FINDING_NETWORK, false, true,
                      "for an ACK, with its last write held back by Nagle's algorithm",
                      ", on the way to ",
                      "Set TCP_NODELAY on the socket, or send each message in one write."},
    [REASON_RECEIVE_WINDOW] = {"receive-window", WHAT_NETWORK, FINDING_NETWORK, false, true,
                               "for room in the receiver's window", ", to send to ",
                               "The receiver reads too slowly, or its receive buffer is too small. "
                               "Look there, or send less."},
    [REASON_SEND_BUFFER] = {"send-buffer", WHAT_NETWORK, FINDING_NETWORK, false, true,
                            "for room in its full send buffer", ", to send to ",
                            "Unless the link is full, give the socket a larger buffer: leave "
                            "SO_SNDBUF unset, or raise net.ipv4.tcp_wmem."},
    [REASON_CONGESTION] =
        {"congestion", WHAT_NETWORK, FINDING_NETWORK, false, true,
         "for the network to carry its data (TCP's congestion window, or a full link)", ", to ",
         "Send less, compress it, or keep connections open and busy, so that TCP need not start "
         "slowly."},
    [REASON_UNSENT] =
        {"unsent", WHAT_NETWORK, FINDING_NETWORK, false, true, "for its send buffer to drain",
         ", to ",
         "Either the client reads slowly, or the path to it is slow. Send less, or compress it."},
    [REASON_RETRANSMISSION] = {"retransmission", WHAT_NETWORK, FINDING_NETWORK, false, true,
                               "for TCP to retransmit lost packets", ", between it and ",
                               "Find where the packets are lost: interfaces (ip -s link), queues "
                               "(tc -s qdisc), firewalls, conntrack, or the path (mtr)."},
    [REASON_ROUND_TRIP] =
        {"round-trip", WHAT_NETWORK, FINDING_NETWORK, false, true, "for the network's round trip",
         " to ",
         "Make fewer calls one after another, cache the answers, or move the two closer together."},
    [REASON_LISTEN_QUEUE] =
        {"listen-queue", WHAT_NETWORK, FINDING_NETWORK, false, true,
         "in the listen queue, to be accepted", " on ",
         "Accept sooner: raise the server's limit on connections, or add workers."},
    [REASON_CONNECT] = {"connect", WHAT_NETWORK, FINDING_NETWORK, false, true,
                        "for a new connection's handshake", " with ",
                        "Keep connections open and use them again (keep-alive, or a pool)."},
    [REASON_CONNECT_UNANSWERED] =
        {"connect-unanswered", WHAT_NETWORK, FINDING_NETWORK, false, true,
         "for a connect whose SYN gets no answer", ", to ",
         "See whether that host is up, whether its listen queue overflows (nstat ListenOverflows "
         "there), and whether a firewall drops the SYN."},
    [REASON_CONNECT_REFUSED] = {"connect-refused", WHAT_NETWORK, FINDING_NETWORK, false, true,
                                "to try again after a refused connect", " to ",
                                "Nothing accepts connections there: start it, or take it off the "
                                "list. Try another address at once, with no pause."},
    [REASON_POLLED_LOCK] = {"polled-lock", WHAT_PEER, FINDING_CONTENTION, false, false,
                            "for a lock on a file, sleeping between tries", " ",
                            "Hold the lock less, or let one thread do all that needs it. A call "
                            "that waits for the lock would at least not oversleep."},
    [REASON_FUSE] = {"fuse", WHAT_PEER, FINDING_IO, false, false,
                     "for the daemon of a FUSE file system", ", on ",
                     "Look at that daemon next: record it too, and the waits are followed into it. "
                     "Or keep the data on a local disk."},
    [REASON_NETWORK_FS] =
        {"network-fs", WHAT_PEER, FINDING_IO, false, true,
         "for the server of a network file system", ", on ",
         "Look at that server and at the way to it, or keep the data on a local disk."},
    [REASON_LOCK_CALLS] = {"lock-calls", WHAT_RUNNING, FINDING_CONTENTION, false, false,
                           "in lock calls", " of ", LOCK_LESS_OFTEN},
    [REASON_RWLOCK_CALLS] = {"rwlock-calls", WHAT_RUNNING, FINDING_CONTENTION, false, false,
                             "in calls of a read-write lock", " of ",
                             "Readers too write to such a lock, and so slow each other down. Take "
                             "it less often, or give each thread a copy of the data."},
    [REASON_CONTENDED_LOCK] = {"contended-lock", WHAT_RUNNING, FINDING_CONTENTION, false, false,
                               "in calls of a contended lock", " of ", LOCK_LESS_OFTEN},
    [REASON_SWITCHING] = {"switching", WHAT_RUNNING, FINDING_OVERHEAD, false, false,
                          "in wakes and switches", " of ", ""},
    [REASON_BROADCAST] = {"broadcast", WHAT_RUNNING, FINDING_OVERHEAD, false, false,
                          "in a call that wakes all waiters", " of ", ""},
    [REASON_HANDING_OVER] = {"handing-over", WHAT_RUNNING, FINDING_OVERHEAD, false, false,
                             "in code that hands tasks over", " of ", ""},
    [REASON_PAGE_FAULTS] = {"page-faults", WHAT_RUNNING, FINDING_PAGE_FAULTS, false, false,
                            "in page faults", " of ",
                            "Keep memory and use it again, instead of getting it anew each time; "
                            "for memory that is used once, try huge pages."},
    [REASON_FORK] = {"fork", WHAT_RUNNING, FINDING_KERNEL, false, false, "on page tables",
                     ", which the kernel ",
                     "This grows with the memory of the process that forks. Start programs with "
                     "posix_spawn or vfork, or from a small helper process; or fork less often."},
};

enum reason_kind reason_of_answer_from(const char *address)
{
    /* Plain DNS, over TLS and by multicast. systemd-resolved also has a Unix socket. */
    const char *colon = strrchr(address, ':');
    const unsigned long port = colon ? strtoul(colon + 1, NULL, 10) : 0;
    const bool resolves =
        port == 53 || port == 853 || port == 5353 || strstr(address, "/io.systemd.Resolve");
    return resolves ? REASON_DNS : REASON_PEER;
}

reason_id reasons_add(struct reasons *reasons, struct reason reason)
{
    if (reason.kind == REASON_NONE)
        return 0;
    const uint32_t scope = (uint32_t)reason.kind << 1 | reason.inferred;
    const uint64_t key = (uint64_t)reason.subject << 32 | reason.detail;
    reason_id id = map_get(&reasons->by_value, scope, key);
    if (!id) {
        VEC_PUSH(&reasons->all, reason);
        id = (reason_id)reasons->all.count;
        map_put(&reasons->by_value, scope, key, id);
    }
    return id;
}

struct reason reasons_get(const struct reasons *reasons, reason_id id)
{
    return id ? reasons->all.items[id - 1] : (struct reason){0};
}

void reasons_free(struct reasons *reasons)
{
    VEC_FREE(&reasons->all);
    map_free(&reasons->by_value);
}

enum reason_kind reason_kind_named(const char *name)
{
    enum reason_kind kind = REASON_KIND_COUNT - 1;
    while (kind > REASON_NONE && strcmp(REASON_KINDS[kind].name, name) != 0)
        kind--;
    return kind;
}
