/* What a perf.data says about itself: in sections of a file, or in the first records of a pipe. */
#ifndef WW_IMPORTERS_PERF_HEADER_H
#define WW_IMPORTERS_PERF_HEADER_H

#include "importers/bytes.h"
#include "importers/input.h"
#include "importers/perf/records.h"

/* perf's own records, beyond the kernel's. */
enum {
    RECORD_ATTR = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_AUXTRACE = 71,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83,
};

static inline bool record_is_perfs_own(uint32_t type)
{
    return type >= RECORD_ATTR;
}

/* A zeroed one is empty. */
struct perf_header {
    bool piped;
    bool in_folder;     /* more records are in other files beside it */
    bool is_whole;      /* it has all the sections that it lists */
    bool by_simpleperf; /* Android's profiler, which uses the same container */
    uint8_t foreign_pc; /* as in struct perf_decoder */
    uint64_t data_start, data_end;
    VEC(struct perf_event_attr) attrs;
    struct map attr_by_id;
    struct tep_handle *formats; /* NULL if there are none */
    VEC(struct build_id { uint8_t bytes[BUILD_ID_BYTES]; }) build_ids;
    struct map build_id_by_path;
    enum call_abi abi;
    uint32_t cpus;
    int failure; /* the errno of a read that failed */
};

/* `input` is seekable. */
bool perf_header_read(struct perf_header *header, const struct input *input, struct error *error);
/* For a pipe. `payload` is where any bytes that follow the record begin. */
void perf_header_add(struct perf_header *header, const struct input *input,
                     const struct perf_event_header *record, uint64_t payload);
/* NULL if the record belongs to no event. */
const struct perf_event_attr *perf_header_attr(const struct perf_header *header,
                                               const struct perf_event_header *record);
/* As a perf_decoder's `build_id_of`. */
const uint8_t *perf_header_build_id(void *header, const char *path);
void perf_header_free(struct perf_header *header);

#endif
