/* Linux itself, which has every frame that is marked as the kernel's. */
#include "model/runtimes/runtimes.h"

static const struct frame_rule RULES[] = {
    {"balance_dirty_pages*", .reason = REASON_DIRTY_PAGES},
    {"jbd2_log_wait_commit", .reason = REASON_JOURNAL},
    {"vfs_fsync*", .reason = REASON_DISK_SYNC},
    {"filemap_fault", .reason = REASON_MAJOR_FAULT},
    {0},
};

const struct runtime KERNEL_RUNTIME = {.name = "Linux", .rules = RULES};
