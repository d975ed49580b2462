/* Reads the memory of a Go process, which goes on running. Nothing that is read is trusted. */
#ifndef WW_RECORD_GO_READER_H
#define WW_RECORD_GO_READER_H

#include "record/go/go_layout.h"

/* What is known of one file, which all of its processes share. */
struct go_build {
    const struct go_table *table;
    struct go_types types;
    struct go_layout layout;
    VEC(struct go_site) sites;
    struct map site_by_address;
    VEC(struct go_lock) locks; /* that the sites hold */
    struct map lock_functions; /* from where a call leads to 1 + its place in their table */
};

struct go_reader {
    int32_t pid;
    uint64_t bias; /* what the process's addresses have more than the file's */
    struct go_build *build;
};

enum __attribute__((packed)) go_state {
    GO_DEAD, /* its record waits to be used again, and keeps the id until then */
    GO_READY,
    GO_RUNNING,
    GO_IN_CALL, /* of the system, or of C */
    GO_WAITING,
    GO_UNREADABLE, /* its stack is being moved, or the record makes no sense */
};

/* What a goroutine's record says at one moment. */
struct go_header {
    uint64_t address;
    uint64_t id, parent;
    uint64_t start, created_at; /* its function, and the `go` statement */
    uint64_t thread;            /* the record of the one that it is on; or 0 */
    uint64_t waiter;            /* its first sudog, if it waits for channels */
    uint64_t stack_high, sp, pc, link;
    enum go_state state;
    uint8_t turn; /* goes up each time that it stops running */
};

/* False, with nothing to free, if the file's layout does not check out. */
bool go_build_open(struct go_build *build, const struct go_table *table);
void go_build_free(struct go_build *build);

/* False, with errno set, if not all of it can be read. */
bool go_read(const struct go_reader *reader, uint64_t address, void *bytes, size_t size);
/* 0 if it cannot be read. */
uint64_t go_read_word(const struct go_reader *reader, uint64_t address);
/* Some fields of the struct at `address`, with one system call. False if one of them is absent. */
bool go_read_fields(const struct go_reader *reader, uint64_t address, enum go_offset first,
                    enum go_offset last, uint64_t values[static GO_OFFSET_COUNT]);
/* The address of the runtime's slice of all goroutines; 0 if there is not exactly one such. */
uint64_t go_find_goroutines(const struct go_reader *reader);
/* Fills in each header from its `address`. Those that lie close together and in order cost least.
 */
void go_read_headers(const struct go_reader *reader, struct go_header *headers, size_t count);
/* Whether the goroutine has stood still since `header` was read, and its stack has not moved. */
bool go_is_unchanged(const struct go_reader *reader, const struct go_header *header);

#endif
