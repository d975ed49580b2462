/* A file or standard input, read once from the front. Its head is kept for recognising it. */
#ifndef WW_IMPORTERS_INPUT_H
#define WW_IMPORTERS_INPUT_H

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

struct input {
    int fd;
    uint64_t size;     /* 0 if unknown */
    uint64_t position; /* bytes handed out so far */
    struct buffer head;
};

/* "-" is standard input. Fails on an empty input. Close it whether or not this succeeds. */
bool input_open(struct input *input, const char *path, struct error *error);
/* Fills `bytes` unless the input ends first. Reports progress, and fails if cancelled. */
bool input_read(struct input *input, void *bytes, size_t room, size_t *got, struct error *error);
void input_close(struct input *input);

#endif
