#include "importers/perf/header.h"

#include <errno.h>
#include <unistd.h>

#include "importers/event_format.h"

#define PIPE_HEADER_BYTES 16
#define SECTION_MAX_BYTES ((uint64_t)128 << 20)
#define ATTRS_MAX 65536

enum feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID = 2,
    FEATURE_ARCH = 6,
    FEATURE_CPUS = 7,
    FEATURE_FOLDER = 24,
};

/* The later sections can be large, and hold nothing that is needed. */
static bool is_section_read(int feature)
{
    return feature <= FEATURE_CPUS;
}

struct section {
    uint64_t offset, size;
};

/* Empty if it is not all in the file. The reader lasts as long as `bytes` is unchanged. */
static struct reader read_section(struct perf_header *header, const struct input *input,
                                  struct section section, struct buffer *bytes)
{
    const bool inside = section.size <= SECTION_MAX_BYTES && section.offset <= input->size &&
                        section.size <= input->size - section.offset;
    VEC_RESERVE(bytes, (inside ? section.size : 0) + 1);
    const ssize_t count =
        inside ? pread(input->fd, bytes->items, section.size, (off_t)section.offset) : 0;
    const bool whole = inside && count == (ssize_t)section.size;
    header->failure = count < 0 ? errno : header->failure;
    return (struct reader){(uint8_t *)bytes->items,
                           (uint8_t *)bytes->items + (whole ? section.size : 0), false};
}

/* A newer perf's are longer, and an older one's shorter. */
static void add_attr(struct perf_header *header, struct reader *reader, uint64_t size)
{
    struct perf_event_attr attr = {0};
    const uint8_t *bytes = skip(reader, size);
    if (!reader->overrun)
        memcpy(&attr, bytes, MIN(size, sizeof attr));
    if (header->attrs.count < ATTRS_MAX)
        VEC_PUSH(&header->attrs, attr);
}

static void add_ids(struct perf_header *header, struct reader ids)
{
    while (ids.at < ids.end)
        map_put(&header->attr_by_id, 0, TAKE(&ids, uint64_t), (uint32_t)header->attrs.count);
}

static void read_formats(struct perf_header *header, struct reader *reader, const char *system)
{
    for (uint32_t count = TAKE(reader, uint32_t); count && !reader->overrun; count--) {
        const uint64_t size = TAKE(reader, uint64_t);
        const char *format = (const char *)skip(reader, size);
        if (!reader->overrun)
            event_format_learn(header->formats, system, format, size);
    }
}

static void read_tracing_data(struct perf_header *header, struct reader reader)
{
    take_string(&reader); /* the magic and the version */
    skip(&reader, 1);
    const uint8_t long_size = TAKE(&reader, uint8_t);
    skip(&reader, sizeof(uint32_t));
    for (int part = 0; part < 2; part++) { /* the layout of ring buffers, which perf does not use */
        take_string(&reader);
        skip(&reader, TAKE(&reader, uint64_t));
    }
    if (reader.overrun)
        return;
    header->formats = header->formats ? header->formats : mem_check(tep_alloc());
    tep_set_file_bigendian(header->formats,
                           tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_long_size(header->formats, long_size == 4 ? 4 : 8);
    read_formats(header, &reader, "ftrace");
    for (uint32_t systems = TAKE(&reader, uint32_t); systems && !reader.overrun; systems--) {
        const char *system = take_string(&reader);
        read_formats(header, &reader, system);
    }
}

static void read_build_ids(struct perf_header *header, struct reader all)
{
    while (all.at < all.end) {
        const uint8_t *start = skip(&all, sizeof(uint32_t) + sizeof(uint16_t));
        const uint16_t size = TAKE(&all, uint16_t);
        skip(&all, size - (uint64_t)(all.at - start));
        struct reader entry = {start, all.at, all.overrun};
        skip(&entry, sizeof(struct perf_event_header) + sizeof(int32_t));
        const uint8_t *id = skip(&entry, 24);
        const char *path = take_string(&entry);
        if (entry.overrun)
            return;
        VEC_PUSH(&header->build_ids, (struct build_id){{0}});
        memcpy(VEC_LAST(&header->build_ids), id, BUILD_ID_BYTES);
        map_put(&header->build_id_by_path, 0, map_hash(path, strlen(path)),
                (uint32_t)header->build_ids.count);
    }
}

static uint8_t foreign_pc_of(const char *machine)
{
    static const struct {
        const char *prefix;
        uint8_t pc;
    } MACHINES[] = {{"x86_64", 8}, {"i686", 8},  {"aarch64", 32}, {"arm64", 32},   {"arm", 15},
                    {"ppc", 32},   {"s390", 33}, {"riscv", 0},    {"loongarch", 0}};
    for (size_t i = 0; i < COUNT_OF(MACHINES); i++)
        if (strncmp(machine, MACHINES[i].prefix, strlen(MACHINES[i].prefix)) == 0)
            return strcmp(machine, OWN_MACHINE) == 0 ? 0 : MACHINES[i].pc + 1;
    return *machine ? UINT8_MAX : 0;
}

static void read_feature(struct perf_header *header, uint64_t feature, struct reader reader)
{
    if (feature == FEATURE_TRACING_DATA) {
        read_tracing_data(header, reader);
    } else if (feature == FEATURE_BUILD_ID) {
        read_build_ids(header, reader);
    } else if (feature == FEATURE_ARCH) {
        skip(&reader, sizeof(uint32_t));
        const char *machine = take_string(&reader);
        header->abi = kernel_abi_of_machine(machine);
        header->foreign_pc = foreign_pc_of(machine);
    } else if (feature == FEATURE_CPUS) {
        skip(&reader, sizeof(uint32_t));
        header->cpus = TAKE(&reader, uint32_t);
    }
}

static struct section take_section(struct reader *reader)
{
    const uint64_t offset = TAKE(reader, uint64_t);
    return (struct section){offset, TAKE(reader, uint64_t)};
}

bool perf_header_read(struct perf_header *header, const struct input *input, struct error *error)
{
    struct reader start = {(uint8_t *)input->head.items,
                           (uint8_t *)input->head.items + input->head.count, false};
    skip(&start, sizeof(uint64_t));
    *header = (struct perf_header){.piped = TAKE(&start, uint64_t) == PIPE_HEADER_BYTES,
                                   .data_start = PIPE_HEADER_BYTES,
                                   .data_end = input->size};
    if (header->piped)
        return true;
    const uint64_t attr_size = TAKE(&start, uint64_t);
    const struct section attrs = take_section(&start);
    const struct section data = take_section(&start);
    take_section(&start);
    const uint64_t features = data.size ? TAKE(&start, uint64_t) : 0;
    skip(&start, sizeof(uint64_t));
    header->by_simpleperf = features && TAKE(&start, uint64_t); /* it numbers its own from 128 */
    header->in_folder = features >> FEATURE_FOLDER & 1;
    header->is_whole = features;
    struct buffer list = {0};
    struct buffer bytes = {0};
    for (struct reader reader = read_section(header, input, attrs, &list);
         reader.at < reader.end && header->attrs.count < ATTRS_MAX;) {
        add_attr(header, &reader, attr_size - sizeof(struct section));
        add_ids(header, read_section(header, input, take_section(&reader), &bytes));
    }
    /* The features' places follow the data, in the order of their bits. */
    struct reader places = read_section(
        header, input,
        (struct section){data.offset + data.size,
                         sizeof(struct section) * (size_t)__builtin_popcountll(features)},
        &list);
    for (uint64_t left = features; left; left &= left - 1) {
        const struct section place = take_section(&places);
        header->is_whole &= !places.overrun && place.offset <= input->size &&
                            place.size <= input->size - place.offset;
        if (is_section_read(__builtin_ctzll(left)))
            read_feature(header, (uint64_t)__builtin_ctzll(left),
                         read_section(header, input, place, &bytes));
    }
    VEC_FREE(&list);
    VEC_FREE(&bytes);
    header->data_start = MIN(data.offset, input->size);
    /* A perf that was killed never wrote the size. */
    header->data_end = data.size ? header->data_start + MIN(data.size, input->size) : input->size;
    if (header->failure)
        return FAIL(error, "cannot read it: %s", strerror(header->failure));
    return header->attrs.count ||
           FAIL(error, "it is a perf.data whose header is cut short or damaged");
}

void perf_header_add(struct perf_header *header, const struct input *input,
                     const struct perf_event_header *record, uint64_t payload)
{
    struct reader reader = perf_record_body(record);
    struct buffer bytes = {0};
    if (record->type == RECORD_ATTR) {
        struct reader size = reader;
        skip(&size, sizeof(uint32_t));
        add_attr(header, &reader, TAKE(&size, uint32_t));
        add_ids(header, reader);
    } else if (record->type == RECORD_TRACING_DATA) {
        read_tracing_data(header,
                          read_section(header, input,
                                       (struct section){payload, TAKE(&reader, uint32_t)}, &bytes));
    } else if (record->type == RECORD_BUILD_ID) {
        read_build_ids(header, (struct reader){(const uint8_t *)record, reader.end, false});
    } else if (record->type == RECORD_FEATURE) {
        const uint64_t feature = TAKE(&reader, uint64_t);
        read_feature(header, feature, reader);
    }
    VEC_FREE(&bytes);
}

/* perf sees to it that every event keeps its id in the same place. */
const struct perf_event_attr *perf_header_attr(const struct perf_header *header,
                                               const struct perf_event_header *record)
{
    if (header->attrs.count <= 1)
        return header->attrs.items;
    const uint64_t fields = header->attrs.items->sample_type;
    const size_t words = (record->size - sizeof *record) / sizeof(uint64_t);
    const bool sample = record->type == PERF_RECORD_SAMPLE;
    const uint64_t others =
        sample ? PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR
               : PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    size_t place = 0;
    for (uint64_t rest = fields & PERF_SAMPLE_IDENTIFIER ? 0 : fields & others; rest;
         rest &= rest - 1)
        place++;
    const uint32_t number =
        place < words
            ? map_get(&header->attr_by_id, 0,
                      ((const uint64_t *)(record + 1))[sample ? place : words - 1 - place])
            : 0;
    /* The records that perf makes up for tasks that already exist have no id. */
    return number ? &header->attrs.items[number - 1] : sample ? NULL : header->attrs.items;
}

const uint8_t *perf_header_build_id(void *header, const char *path)
{
    const struct perf_header *known = header;
    const uint32_t number = map_get(&known->build_id_by_path, 0, map_hash(path, strlen(path)));
    return number ? known->build_ids.items[number - 1].bytes : NULL;
}

void perf_header_free(struct perf_header *header)
{
    tep_free(header->formats);
    VEC_FREE(&header->attrs);
    VEC_FREE(&header->build_ids);
    map_free(&header->attr_by_id);
    map_free(&header->build_id_by_path);
}
