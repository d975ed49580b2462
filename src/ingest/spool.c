#include "ingest/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/progress.h"

#define FREE_EVERY (64 << 10)
/* A store is smaller than its spool, but for its empty tables and its names. */
#define STORE_OVERHEAD_BYTES (1 << 20)
#define FLOOR_MAX ((uint64_t)256 << 20)

static uint64_t free_in(bool known, const struct statvfs *disk)
{
    return known && disk->f_blocks ? (uint64_t)disk->f_bavail * disk->f_frsize : UINT64_MAX;
}

static uint64_t free_bytes(const struct spool *spool)
{
    struct statvfs disk;
    return free_in(fstatvfs(spool->fd, &disk) == 0, &disk);
}

bool spool_open(struct spool *spool, const char *beside, struct error *error)
{
    struct buffer name = {0};
    buffer_printf(&name, "%s.spool-XXXXXX", beside);
    *spool = (struct spool){.fd = mkostemp(name.items, O_CLOEXEC)};
    if (spool->fd >= 0)
        unlink(name.items);
    VEC_FREE(&name);
    if (spool->fd < 0)
        return FAIL(error, "cannot write %s: %s; choose another place with -o", beside,
                    strerror(errno));
    const uint64_t room = free_bytes(spool);
    spool->floor = MIN(room / 2, FLOOR_MAX);
    return true;
}

bool spool_add(struct spool *spool, const struct events *events)
{
    struct buffer *round = &spool->round;
    events_pack(events, round);
    const struct iovec parts[] = {{&round->count, sizeof round->count},
                                  {round->items, round->count}};
    const size_t size = sizeof round->count + round->count;
    /* A round is in no order, so a part of one is of no use. */
    errno = ENOSPC;
    if (free_bytes(spool) < spool->floor + size ||
        pwritev(spool->fd, parts, COUNT_OF(parts), spool->size) != (ssize_t)size)
        return false;
    spool->size += (off_t)size;
    return true;
}

bool spool_leaves_room(const struct spool *spool, const char *folder)
{
    struct statvfs disk;
    const uint64_t needed = (uint64_t)spool->size + STORE_OVERHEAD_BYTES;
    return folder ? free_in(statvfs(folder, &disk) == 0, &disk) >= needed
                  : free_bytes(spool) >= needed + spool->floor;
}

static bool read_round(struct spool *spool, off_t *at)
{
    struct buffer *round = &spool->round;
    if (pread(spool->fd, &round->count, sizeof round->count, *at) != sizeof round->count ||
        round->count > round->capacity)
        return false;
    *at += (off_t)(sizeof round->count + round->count);
    return pread(spool->fd, round->items, round->count, *at - (off_t)round->count) ==
           (ssize_t)round->count;
}

bool spool_read(struct spool *spool, struct event_sink sink, struct error *error)
{
    struct events events = {0};
    bool going = true;
    for (off_t at = 0, freed = 0; going && at < spool->size;) {
        going = read_round(spool, &at) ||
                FAIL(error, "cannot read the recording back: %s", strerror(errno));
        if (spool->consumed && (at - freed >= FREE_EVERY || at == spool->size)) {
            fallocate(spool->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, freed, at - freed);
            freed = at / FREE_EVERY * FREE_EVERY;
        }
        progress_step("Saving", (uint64_t)at, (uint64_t)spool->size);
        if (going)
            events_unpack(&spool->round, &events);
        going = going && sink.take(sink.receiver, events.items, events.count);
    }
    VEC_FREE(&events);
    return going;
}

void spool_close(struct spool *spool)
{
    if (spool->fd >= 0)
        close(spool->fd);
    spool->fd = -1;
    VEC_FREE(&spool->round);
}
