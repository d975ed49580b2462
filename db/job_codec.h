/* Jobs as bytes, which db/README.md describes. */
#ifndef WW_DB_JOB_CODEC_H
#define WW_DB_JOB_CODEC_H

#include "model/trace.h"

/* The one that is written. Codec 1 came with format 2, and is only read. */
#define JOB_CODEC 2

struct job_bytes {
    uint8_t *items;
    size_t count, capacity;
};

/* Appends the job. Its end is measured from `last_end`, which is 0 for the first in a block. */
void job_codec_pack(const struct job *job, nanos last_end, struct job_bytes *bytes);

/* Reads the jobs of one block after another. A zeroed one has none. */
struct job_unpacker {
    struct job_bytes bytes;
    size_t read;
    int64_t codec;
    struct segments segments; /* of the last job */
};

/* Copies a block. False if the codec is unknown. */
bool job_codec_load(struct job_unpacker *unpacker, int64_t codec, const void *bytes, size_t size);

static inline bool job_codec_has_more(const struct job_unpacker *unpacker)
{
    return unpacker->read < unpacker->bytes.count;
}

/* `job` comes with its kind, and with the end of the one before it. Its segments last until the
 * next call. False if it is damaged, and the rest of the block is then skipped. */
bool job_codec_unpack(struct job_unpacker *unpacker, const struct trace *trace, struct job *job);
void job_codec_free(struct job_unpacker *unpacker);

#endif
