/* Loads the programs of kernel/first_bytes.c, and reads their ring. They keep a list of members of
 * their own, so they work beside tracefs as well as beside the other programs. */
#ifndef WW_RECORD_BPF_FIRST_BYTES_H
#define WW_RECORD_BPF_FIRST_BYTES_H

#include "base/error.h"
#include "base/mem.h"
#include "record/bpf/kernel/first_bytes_shared.h"

#include <stdint.h>

struct first_bytes_sink {
    /* The bytes last until it returns. */
    void (*take)(void *receiver, const struct first_bytes *head, const char *bytes, size_t count);
    void *receiver;
};

struct first_bytes_reader;

/* They are on their hooks at once, with no process listed. NULL on failure. */
struct first_bytes_reader *first_bytes_open(bool is_whole_machine, struct first_bytes_sink sink,
                                            struct error *error);
/* As programs_list does. */
void first_bytes_list(struct first_bytes_reader *reader, int32_t pid);
/* They are watched at first. */
void first_bytes_watch_answers(struct first_bytes_reader *reader, bool is_wanted);
/* Gives the sink what has been written so far. */
void first_bytes_read(struct first_bytes_reader *reader);
void first_bytes_close(struct first_bytes_reader *reader);

#endif
