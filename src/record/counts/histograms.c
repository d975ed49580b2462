/* Each doubling of the length has 64 bins, so the middle of one is within 0.8% of all that it
 * holds. The longest request stays out of the bins, and is reported exactly. */
#include "record/counts/histograms.h"

#define BIN_BITS 6
#define BINS_AN_OCTAVE (1 << BIN_BITS)
/* Lengths are counted in units of 2 to this power of nanoseconds. */
#define UNIT_BITS 4
/* The last bin ends at 18 minutes. Its width still fits in an event. */
#define OCTAVES 31
#define BINS (OCTAVES * BINS_AN_OCTAVE)
/* The usual length moves by this part of itself towards each request's, so it nears their median.
 */
#define USUAL_STEP_PARTS 64

struct histogram {
    struct service_address address;
    name_id name; /* 0 in a service's own, which counts the requests that have none */
    int32_t pid;
    nanos longest; /* 0 if there has been no request */
    nanos usual;
    uint32_t *bins; /* NULL likewise */
};

static uint32_t bin_of(nanos length)
{
    const uint64_t units = (uint64_t)length >> UNIT_BITS;
    const uint32_t shift = 63 - (uint32_t)__builtin_clzll(units | BINS_AN_OCTAVE) - BIN_BITS;
    return (uint32_t)MIN((shift << BIN_BITS) + (units >> shift), BINS - 1);
}

static nanos least_of(uint32_t bin)
{
    const uint32_t shift = MAX(bin >> BIN_BITS, 1) - 1;
    return (nanos)(bin - (shift << BIN_BITS)) << shift << UNIT_BITS;
}

uint32_t histograms_service(struct histograms *histograms, struct service_address address)
{
    const uint64_t key = (uint64_t)address.host << 16 | address.port;
    const struct histogram *service =
        MAP_ITEM(&histograms->by_address, address.network, key, &histograms->services,
                 (struct histogram){.address = address});
    return (uint32_t)(service - histograms->services.items) + 1;
}

static struct histogram *of_name(struct histograms *histograms, uint32_t service, name_id name)
{
    const struct service_address address = histograms->services.items[service - 1].address;
    return MAP_ITEM(&histograms->by_name, service, name, &histograms->services,
                    (struct histogram){address, .name = name});
}

void histograms_count(struct histograms *histograms, uint32_t service, int32_t pid, name_id name,
                      nanos length)
{
    struct histogram *histogram = &histograms->services.items[service - 1];
    length = MAX(length, 1);
    const nanos step = histogram->usual / USUAL_STEP_PARTS + MICROSECOND;
    histogram->usual += length > histogram->usual ? step : -MIN(step, histogram->usual);
    histogram = name ? of_name(histograms, service, name) : histogram;
    histogram->pid = pid;
    if (!histogram->bins)
        histogram->bins = mem_alloc(BINS, sizeof *histogram->bins);
    if (histogram->longest)
        histogram->bins[bin_of(MIN(length, histogram->longest))]++;
    histogram->longest = MAX(histogram->longest, length);
}

nanos histograms_usual(const struct histograms *histograms, uint32_t service)
{
    return histograms->services.items[service - 1].usual;
}

void histograms_report_open(const struct histograms *histograms, uint32_t service, nanos start,
                            nanos now, struct events *out)
{
    const struct service_address address = histograms->services.items[service - 1].address;
    events_add(out, EVENT_COUNTED, now, TID_UNKNOWN)->counted =
        (struct counted_requests){.least = now - start,
                                  .count = 1,
                                  .network = address.network,
                                  .host = address.host,
                                  .port = address.port,
                                  .is_open = true};
}

static void report(struct histogram *histogram, nanos since, nanos now, struct events *out)
{
    struct event event = {.time = now,
                          .tid = TID_UNKNOWN,
                          .pid = histogram->pid,
                          .cpu = CPU_UNKNOWN,
                          .kind = EVENT_COUNTED,
                          .counted = {.least = histogram->longest,
                                      .count = 1,
                                      .interval_us = (uint32_t)((now - since) / MICROSECOND),
                                      .network = histogram->address.network,
                                      .host = histogram->address.host,
                                      .name = histogram->name,
                                      .port = histogram->address.port}};
    VEC_PUSH(out, event);
    for (uint32_t bin = 0; bin <= bin_of(histogram->longest); bin++) {
        if (!histogram->bins[bin])
            continue;
        const nanos most = MIN(least_of(bin + 1) - 1, histogram->longest);
        event.counted.least = least_of(bin);
        event.counted.width_ns = (uint32_t)MIN(most - least_of(bin), UINT32_MAX);
        event.counted.count = histogram->bins[bin];
        VEC_PUSH(out, event);
    }
    free(histogram->bins);
    histogram->bins = NULL;
    histogram->longest = 0;
}

void histograms_report(struct histograms *histograms, nanos now, struct events *out)
{
    VEC_EACH (histogram, &histograms->services)
        if (histogram->longest)
            report(histogram, histograms->since, now, out);
    histograms->since = now;
}

void histograms_free(struct histograms *histograms)
{
    VEC_EACH (histogram, &histograms->services)
        free(histogram->bins);
    VEC_FREE(&histograms->services);
    map_free(&histograms->by_address);
    map_free(&histograms->by_name);
}
