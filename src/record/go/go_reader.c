#include "record/go/go_reader.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>

/* To copy a gap of this size is cheaper than to begin another piece. */
#define GAP_BYTES_MAX 2048
#define BATCH_BYTES 65536
#define BATCH_PIECES 128
#define BSS_BYTES_MAX (256 << 20)

/* The runtime's numbers, which it promises to keep. */
enum status {
    STATUS_IDLE,
    STATUS_RUNNABLE,
    STATUS_RUNNING,
    STATUS_SYSCALL,
    STATUS_WAITING,
    STATUS_DEAD = 6,
    STATUS_PREEMPTED = 9,
    STATUS_LEAKED,
    STATUS_DEAD_EXTRA,
    STATUS_BEING_SCANNED = 0x1000,
};

bool go_build_open(struct go_build *build, const struct go_table *table)
{
    *build = (struct go_build){.table = table};
    go_types_open(&build->types, table);
    if (go_layout_find(&build->types, &build->layout))
        return true;
    go_types_free(&build->types);
    return false;
}

void go_build_free(struct go_build *build)
{
    go_types_free(&build->types);
    VEC_FREE(&build->sites);
    VEC_FREE(&build->locks);
    map_free(&build->site_by_address);
    map_free(&build->lock_functions);
}

bool go_read(const struct go_reader *reader, uint64_t address, void *bytes, size_t size)
{
    const struct iovec to = {bytes, size};
    const struct iovec from = {(void *)address, size};
    errno = EFAULT;
    return address && process_vm_readv(reader->pid, &to, 1, &from, 1, 0) == (ssize_t)size;
}

uint64_t go_read_word(const struct go_reader *reader, uint64_t address)
{
    uint64_t word = 0;
    return go_read(reader, address, &word, sizeof word) ? word : 0;
}

static uint64_t field_of(const struct go_layout *layout, const uint8_t *bytes, enum go_offset field)
{
    uint64_t word = 0;
    if (go_layout_has(layout, field))
        memcpy(&word, bytes + layout->offsets[field], sizeof word);
    return word;
}

bool go_read_fields(const struct go_reader *reader, uint64_t address, enum go_offset first,
                    enum go_offset last, uint64_t values[static GO_OFFSET_COUNT])
{
    const struct go_layout *layout = &reader->build->layout;
    uint8_t bytes[GO_STRUCT_BYTES_MAX];
    size_t size = 0;
    for (enum go_offset field = first; field <= last; field++)
        size = MAX(size, layout->offsets[field] + sizeof(uint64_t));
    if (size > sizeof bytes || !go_read(reader, address, bytes, size))
        return false;
    for (enum go_offset field = first; field <= last; field++)
        values[field] = field_of(layout, bytes, field);
    return true;
}

static enum go_state state_of(uint32_t status, bool is_on_thread)
{
    switch (status & ~(uint32_t)STATUS_BEING_SCANNED) {
    case STATUS_IDLE:
    case STATUS_DEAD:
    case STATUS_DEAD_EXTRA:
        return GO_DEAD;
    case STATUS_RUNNABLE:
    case STATUS_PREEMPTED:
        return GO_READY;
    case STATUS_RUNNING:
        return GO_RUNNING;
    case STATUS_SYSCALL:
        return GO_IN_CALL;
    case STATUS_WAITING:
    case STATUS_LEAKED:
        /* One that works for the collector is said to wait, so that its stack may be scanned. */
        return is_on_thread ? GO_RUNNING : GO_WAITING;
    default:
        return GO_UNREADABLE;
    }
}

static void parse_header(const struct go_layout *layout, const uint8_t *bytes,
                         struct go_header *header)
{
    const uint64_t thread = field_of(layout, bytes, GO_G_THREAD);
    const enum go_state state = state_of((uint32_t)field_of(layout, bytes, GO_G_STATUS), thread);
    const bool is_in_call = state == GO_IN_CALL;
    const uint64_t id = field_of(layout, bytes, GO_G_ID);
    const bool is_sound = field_of(layout, bytes, GO_G_SELF) == header->address && id;
    *header = (struct go_header){.address = header->address,
                                 .id = id,
                                 .parent = field_of(layout, bytes, GO_G_PARENT),
                                 .start = field_of(layout, bytes, GO_G_START),
                                 .created_at = field_of(layout, bytes, GO_G_CREATED_AT),
                                 .thread = thread,
                                 .waiter = field_of(layout, bytes, GO_G_WAITER),
                                 .stack_high = field_of(layout, bytes, GO_G_STACK_HIGH),
                                 .sp = field_of(layout, bytes, is_in_call ? GO_G_CALL_SP : GO_G_SP),
                                 .pc = field_of(layout, bytes, is_in_call ? GO_G_CALL_PC : GO_G_PC),
                                 .link = is_in_call ? 0 : field_of(layout, bytes, GO_G_LINK),
                                 .state = is_sound ? state : GO_UNREADABLE,
                                 .turn = (uint8_t)field_of(layout, bytes, GO_G_TURN)};
}

/* Reads as many of the headers as one system call can, and returns how many that was. */
static size_t read_batch(const struct go_reader *reader, struct go_header *headers, size_t count)
{
    const struct go_layout *layout = &reader->build->layout;
    uint8_t bytes[BATCH_BYTES];
    struct iovec pieces[BATCH_PIECES] = {0};
    uint32_t places[BATCH_BYTES / 128];
    size_t piece_count = 0;
    size_t size = 0;
    size_t taken = 0;
    for (uint64_t end = 0; taken < MIN(count, COUNT_OF(places)); taken++) {
        const uint64_t address = headers[taken].address;
        const bool joins = piece_count && address >= end && address - end <= GAP_BYTES_MAX;
        const size_t more = layout->header_bytes + (joins ? address - end : 0);
        if (size + more > sizeof bytes || (!joins && piece_count == COUNT_OF(pieces)))
            break;
        if (!joins)
            pieces[piece_count++] = (struct iovec){(void *)address, 0};
        pieces[piece_count - 1].iov_len += more;
        size += more;
        places[taken] = (uint32_t)(size - layout->header_bytes);
        end = address + layout->header_bytes;
    }
    const ssize_t got =
        process_vm_readv(reader->pid, &(struct iovec){bytes, size}, 1, pieces, piece_count, 0);
    for (size_t i = 0; i < taken; i++) {
        if (got < (ssize_t)places[i] + layout->header_bytes) {
            headers[i] = (struct go_header){headers[i].address, .state = GO_UNREADABLE};
            return i + 1;
        }
        parse_header(layout, bytes + places[i], &headers[i]);
    }
    return taken;
}

void go_read_headers(const struct go_reader *reader, struct go_header *headers, size_t count)
{
    for (size_t done = 0; done < count;)
        done += read_batch(reader, headers + done, count - done);
}

bool go_is_unchanged(const struct go_reader *reader, const struct go_header *header)
{
    struct go_header now = {.address = header->address};
    go_read_headers(reader, &now, 1);
    return now.state == header->state && now.id == header->id && now.turn == header->turn &&
           now.stack_high == header->stack_high && now.sp == header->sp && now.pc == header->pc;
}

static bool points_to_goroutine(const struct go_reader *reader, uint64_t address)
{
    struct go_header header = {.address = go_read_word(reader, address), .state = GO_UNREADABLE};
    if (header.address)
        go_read_headers(reader, &header, 1);
    return header.state != GO_UNREADABLE;
}

/* `words` might be a slice: a pointer, a length and a capacity. Its first item is not enough to go
 * by, since a saved stack pointer and program counter can pass for a slice with one such. */
static bool lists_goroutines(const struct go_reader *reader, const uint64_t *words)
{
    const bool is_slice = words[0] % sizeof *words == 0 && words[1] > 1 && words[1] <= words[2] &&
                          words[2] <= UINT32_MAX;
    return is_slice && points_to_goroutine(reader, words[0]) &&
           points_to_goroutine(reader, words[0] + (words[1] - 1) * sizeof *words);
}

uint64_t go_find_goroutines(const struct go_reader *reader)
{
    const struct go_regions regions = go_table_regions(reader->build->table);
    const uint64_t size = regions.bss_end - regions.bss;
    const size_t slice_words = 3;
    uint64_t words[BATCH_BYTES / sizeof(uint64_t)];
    uint64_t found = 0;
    for (uint64_t done = 0; done < MIN(size, BSS_BYTES_MAX);
         done += sizeof words - (slice_words - 1) * sizeof *words) {
        const uint64_t address = reader->bias + regions.bss + done;
        const size_t count = MIN(size - done, sizeof words) / sizeof *words;
        if (!go_read(reader, address, words, count * sizeof *words))
            return 0;
        for (size_t i = 0; i + slice_words <= count; i++) {
            if (!lists_goroutines(reader, words + i))
                continue;
            if (found)
                return 0;
            found = address + i * sizeof *words;
        }
    }
    errno = 0;
    return found;
}
