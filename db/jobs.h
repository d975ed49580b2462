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

/* Sends every job of the kind that touches [from, to), in the order in which they were written.
 * It stops early if the work is cancelled. The sink may read slices. */
void store_each_job(struct store *store, enum job_kind kind, nanos from, nanos to,
                    struct job_sink sink);

#endif
