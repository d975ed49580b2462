/* What the recorder asks of the kernel for each CPU. On a large machine each CPU gets less, so that
 * the whole stays bounded. */
#ifndef WW_RECORD_SIZES_H
#define WW_RECORD_SIZES_H

#include <stdint.h>

#include "base/mem.h"
#include "base/nanos.h"

/* The kernel's memory for each tracefs instance, on all CPUs together, unless --buffer says. */
#define MAIN_BUFFERS_MB 256
#define UNFILTERED_BUFFERS_MB 64
/* Beside BPF they hold only rare events, and get one part in this many. */
#define BUFFER_PARTS_BESIDE_BPF 8
#define PERF_RING_BYTES_MIN ((size_t)1 << 16)

static inline size_t sizes_tracefs_buffer_kb(size_t total_mb, size_t cpus)
{
    const size_t least = 256;
    const size_t most = 8192;
    return CLAMP(total_mb * 1024 / cpus, least, most);
}

/* A ring holds a saturated CPU's records for a few tenths of a second. The flight recorder stays on
 * for days, and so takes less. */
static inline size_t sizes_bpf_ring_bytes(size_t cpus, bool stays_on)
{
    const size_t bytes = sizes_tracefs_buffer_kb(MAIN_BUFFERS_MB, cpus) * 1024;
    return stays_on ? bytes / 2 : bytes;
}

/* A power of two, for each of the three streams of perf events. */
static inline size_t sizes_perf_ring_bytes(size_t cpus)
{
    const size_t all_cpus_most = (size_t)64 << 20;
    size_t bytes = (size_t)2 << 20;
    while (bytes * cpus > all_cpus_most && bytes > PERF_RING_BYTES_MIN)
        bytes /= 2;
    return bytes;
}

/* Odd, so as not to beat with the program's own timers. */
static inline size_t sizes_samples_a_second(size_t cpus)
{
    const size_t all_cpus = 4000;
    const size_t least = 49;
    const size_t most = 249;
    return CLAMP(all_cpus / cpus, least, most) | 1;
}

/* Enough to say where a stall of that length ran. */
static inline size_t sizes_samples_for_stalls(nanos stall)
{
    const nanos each_stall = 10;
    const nanos least = 49;
    return (size_t)MAX(each_stall * SECOND / stall, least) | 1;
}

#endif
