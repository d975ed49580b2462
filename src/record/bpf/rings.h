/* Reads the rings of all CPUs, and puts their records in the order of time. */
#ifndef WW_RECORD_BPF_RINGS_H
#define WW_RECORD_BPF_RINGS_H

#include "model/event.h"
#include "record/bpf/programs.h"

/* A record, and what the recorder has learnt about it. */
struct entry {
    struct record record;
    uint32_t socket; /* its number among the known sockets; or 0 */
    union {
        int32_t bytes; /* that it read or sent; or minus an error number. Of a close, 1 if the end
                          was read */
        name_id path;  /* RECORD_FILE; 0 if unknown */
    };
    uint16_t cpu;
    bool is_inferred; /* a send that no hook saw */
};

struct entries {
    struct entry *items;
    size_t count, capacity;
};

struct ring_place {
    uint64_t next, end; /* positions */
    nanos last;         /* the time of the last record read */
    nanos stuck_since;  /* when the record at `next` was first found unfinished; or 0 */
};

struct rings {
    struct program_maps maps;
    struct ring_place *places; /* by CPU */
};

/* Reading begins with what is written from now on. */
void rings_open(struct rings *rings, const struct program_maps *maps);
/* Appends what has been written so far. Where records were overwritten before they could be read,
 * it adds an EVENT_LOST to `losses` and returns false. */
bool rings_read(struct rings *rings, struct entries *out, struct events *losses);
void rings_close(struct rings *rings);

#endif
