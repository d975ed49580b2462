/* The BPF programs. They only read, and write to maps of their own. The recorder holds their links,
 * so the kernel removes them however the recorder ends. */
#include "record/bpf/kernel/forks.h"
#include "record/bpf/kernel/scheduler.h"
#include "record/bpf/kernel/sockets.h"

/* The kernel lets only programs under a licence that is compatible with its own read its memory. */
const char LICENCE[] SEC("license") = "Dual MIT/GPL";
