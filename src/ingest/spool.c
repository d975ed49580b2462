#include "ingest/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/progress.h"

#define FLOOR_MAX ((uint64_t)256 << 20)
#define BATCH_EVENTS 4096

static uint64_t free_bytes(const struct spool *spool)
{
    struct statvfs disk;
    return fstatvfs(spool->fd, &disk) == 0 && disk.f_blocks
               ? (uint64_t)disk.f_bavail * disk.f_frsize
               : UINT64_MAX;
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
    spool->floor = LESSER(room / 4, FLOOR_MAX);
    return true;
}

bool spool_add(struct spool *spool, const struct events *events)
{
    const uint64_t room = free_bytes(spool);
    const size_t size = events->count * sizeof *events->items;
    /* A round is in no order, so a part of one is of no use. */
    if (room < spool->floor + size ||
        pwrite(spool->fd, events->items, size, spool->size) != (ssize_t)size)
        return false;
    spool->size += (off_t)size;
    return true;
}

bool spool_read(struct spool *spool, struct event_sink sink, struct error *error)
{
    struct event *events = mem_alloc(BATCH_EVENTS, sizeof *events);
    bool going = ftruncate(spool->fd, spool->size) == 0;
    for (off_t at = 0, size = 0; going && at < spool->size; at += size) {
        size = LESSER(spool->size - at, (off_t)(BATCH_EVENTS * sizeof *events));
        going = pread(spool->fd, events, (size_t)size, at) == size ||
                FAIL(error, "cannot read the recording back: %s", strerror(errno));
        fallocate(spool->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, at, size);
        progress_step("Saving", (uint64_t)at, (uint64_t)spool->size);
        going = going && sink.take(sink.receiver, events, (size_t)size / sizeof *events);
    }
    free(events);
    return going;
}

void spool_close(struct spool *spool)
{
    if (spool->fd >= 0)
        close(spool->fd);
}
