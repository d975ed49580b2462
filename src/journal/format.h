/* The journal: all that a recorder saw, in a file that is valid wherever its writer stops.
 *
 *     journal = header frame*
 *     header  = the 16 bytes of JOURNAL_MAGIC, and the version
 *     frame   = the size of `facts`, the size of `events`, facts, events
 *
 * The version and the sizes are 32 bits, little-endian. `facts` and `events` are the two parts of a
 * frame. Each is one zstd frame that states its size and has a checksum, and needs no other to be
 * unpacked. `events` holds whole rounds of the recorder, as event_codec.h lays them out. `facts`
 * holds the names, stacks, mappings and counters that are new since the frame before, as facts.h
 * lays them out.
 *
 * A part is valid if all its bytes are there, its checksum is right, and it parses to its end. A
 * frame is valid if both its parts are, and so is every frame before it. A reader uses the valid
 * frames and ignores the rest, since a writer that dies leaves half a frame at most. Until the last
 * frame, the counter "cut_short" is CUT_UNFINISHED, so a journal that lacks its end says so.
 *
 * The parts are apart because they are read apart. Naming an address takes mappings that may have
 * been told later, and the tracker needs the final counters from its first event on. So a reader
 * goes through all the facts before any event.
 *
 * Nothing here depends on the layout of a struct or on the order of an enum. Kinds, fields and
 * values have numbers of their own, in lists that only ever grow at their ends. */
#ifndef WW_JOURNAL_FORMAT_H
#define WW_JOURNAL_FORMAT_H

#include <stdint.h>

#define JOURNAL_MAGIC "whywait-journal\n"
#define JOURNAL_MAGIC_BYTES 16
#define JOURNAL_VERSION 1

struct journal_header {
    char magic[JOURNAL_MAGIC_BYTES];
    uint32_t version;
};

struct journal_frame_sizes {
    uint32_t facts, events;
};

/* Of one part, packed or not. It is more than the kernel's buffers can give in one round. */
#define JOURNAL_PART_BYTES_MAX ((uint32_t)1 << 30)

#endif
