/* Names the files that page faults are for, by the mappings of the process that faults. */
#ifndef WW_RECORD_MAPPED_FILES_H
#define WW_RECORD_MAPPED_FILES_H

#include "model/event.h"

/* A zeroed one is ready. */
struct mapped_files {
    struct map paths; /* from a device and an inode to 1 + a name */
    struct map
        layered; /* likewise from a thread and an inode, for files that may be on overlayfs */
    nanos next_reading;
    nanos kept_since;
};

/* Fills in the path of each EVENT_FILE_FAULT, as far as it can be found. */
void mapped_files_name(struct mapped_files *files, struct names *names, struct events *events);
void mapped_files_free(struct mapped_files *files);

#endif
