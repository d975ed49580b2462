/* Writes slices to tracks. Several writers may work at once, on different tracks. */
#ifndef WW_DB_WRITER_H
#define WW_DB_WRITER_H

#include "db/store.h"

struct track_writer;

/* A `backward` one takes each track's slices latest first. */
struct track_writer *writer_open(struct store *store, bool backward);
struct slice_sink writer_sink(struct track_writer *writer);
/* The slices can be read only after this. */
void writer_close(struct track_writer *writer);

#endif
