/* A file or standard input, unpacked if need be. Its head is kept for recognising it. */
#ifndef WW_IMPORTERS_INPUT_H
#define WW_IMPORTERS_INPUT_H

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

#define CTF_ADVICE                                                                                 \
    "it is a CTF trace, as LTTng writes, and nothing converts that; record again with: sudo "      \
    "whywait record"

#define PERF_MAGIC "PERFILE2"

struct input {
    int fd;
    int folder;              /* that holds it, if it is a plain file; or -1 */
    struct archive *archive; /* NULL once `fd` is known to be a plain file */
    uint64_t size;           /* of `fd`; 0 if unknown */
    uint64_t position;       /* of the next byte, once unpacked */
    bool cut;                /* it ended early, in the middle of a compressed stream */
    int failure;             /* the errno of a read of `fd` that failed while unpacking */
    struct buffer head;
};

/* Whether the path is a folder as perf record --threads or --kcore writes, which is one trace. */
bool input_is_perf_folder(const char *path);
/* "-" is standard input. Fails on an empty input. Close it whether or not this succeeds. */
bool input_open(struct input *input, const char *path, struct error *error);
/* The same for a descriptor, which the input then owns. */
bool input_adopt(struct input *input, int fd, struct error *error);
/* Moves on to an archive's next file. False if there is none. */
bool input_next_member(struct input *input);
/* Of text: a newline, or a carriage return if there is none. */
char input_line_end(const struct input *input);
/* Fills `bytes` unless the input ends first. Reports progress, and fails if cancelled. */
bool input_read(struct input *input, void *bytes, size_t room, size_t *got, struct error *error);
/* Before any read: makes `fd` a plain file of `size`, so that `position` may be set at will. */
bool input_make_seekable(struct input *input, struct error *error);
/* Fails if so many bytes come from so few that the input can only be meant to fill a disk. */
bool input_check_ratio(uint64_t unpacked, uint64_t packed, struct error *error);
/* Reads all of a plain file, to tell a failing disk from a damaged file. */
bool input_check_readable(const struct input *input, struct error *error);
void input_close(struct input *input);

#endif
