/* Page faults on mapped files, from Linux 6.11 on. They tell which file a major fault is for. Only
 * a recording can turn an inode into a path, so text is passed over. */
#include "importers/tracepoints/table.h"

static enum verdict decode_file_fault(struct fields *fields, struct event *event)
{
    if (!fields->bytes)
        return VERDICT_IGNORED;
    event->file.inode = fields_hex(fields, 0);
    event->file.device = (uint32_t)fields_hex(fields, 1);
    return VERDICT_EVENT;
}

const struct tracepoint FAULT_TRACEPOINTS[] = {
    {"filemap", "mm_filemap_fault", EVENT_FILE_FAULT, RECORDED_ALWAYS, .decode = decode_file_fault,
     .fields = {{.name = "i_ino"}, {.name = "s_dev"}}},
    {0},
};
