/* A file written under a temporary name, which takes its real one only when it is whole. A draft
 * that is still open when the process exits is removed. There is one at a time. */
#ifndef WW_INGEST_DRAFT_H
#define WW_INGEST_DRAFT_H

#include "base/error.h"

/* Creates an empty file of mode 0600 beside `target`. Returns its name, valid until the end. */
const char *draft_begin(const char *target, struct error *error);
/* The bytes reach the disk before the name does. */
bool draft_publish(const char *target, struct error *error);
/* Does nothing after draft_publish. */
void draft_discard(void);

#endif
