/* The requests and spans of a store. */
#ifndef WW_DB_JOBS_H
#define WW_DB_JOBS_H

#include "db/store.h"
#include "model/job.h"

struct job_writer;

struct job_writer *job_writer_open(struct store *store);
struct job_sink job_writer_sink(struct job_writer *writer);
/* The jobs can be read only after this. */
void job_writer_close(struct job_writer *writer);

struct job_reader;

/* Reads every job of the kind that touches [from, to), in the order in which they were written.
 * Slices may be read meanwhile. */
struct job_reader *job_reader_open(struct store *store, enum job_kind kind, nanos from, nanos to);
/* Valid until the next call. NULL after the last, and once the work is cancelled. */
const struct job *job_reader_next(struct job_reader *reader);
/* The place of that job among all of its kind, from 1. It does not depend on the range. */
int64_t job_reader_id(const struct job_reader *reader);
/* Takes NULL too. */
void job_reader_close(struct job_reader *reader);

/* Sends all that a reader would give. */
void store_each_job(struct store *store, enum job_kind kind, nanos from, nanos to,
                    struct job_sink sink);

#endif
