/* The kernel's own locks, from Linux 5.19 on, and the locks that programs take on files. */
#include <errno.h>
#include <fcntl.h>

#include "importers/tracepoints/table.h"

enum lock_field {
    LOCK_ADDRESS,
    LOCK_FLAGS
};

#define FLAG_SPIN 1

static enum verdict decode_contention(struct fields *fields, struct event *event)
{
    static const struct field_symbol FLAGS[] = {{"SPIN", FLAG_SPIN}, {0}};
    /* The kernel prints the address first, with no key. */
    event->kernel_lock = fields->bytes || fields_has(fields, LOCK_ADDRESS)
                             ? fields_hex(fields, LOCK_ADDRESS)
                             : strtoull(fields->at, NULL, 16);
    const bool never_sleeps = fields_symbolic(fields, LOCK_FLAGS, FLAGS) & FLAG_SPIN;
    return event->kernel_lock && !never_sleeps ? VERDICT_EVENT : VERDICT_IGNORED;
}

enum file_lock_field {
    FILE_INODE,
    FILE_DEVICE,
    FILE_OWNER,
    FILE_TYPE,
    FILE_FIRST,
    FILE_LAST,
    FILE_RESULT,
    FILE_OLD_OWNER,
    FILE_OLD_TYPE,
};

/* Linux 6.9 renamed two of the fields, but prints them as before. */
#define FILE_LOCK_FIELDS                                                                           \
    {                                                                                              \
        {.name = "i_ino", .key = "ino"}, {.name = "s_dev", .key = "dev"},                          \
            {.name = "owner", .key = "fl_owner"}, {.name = "type", .key = "fl_type"},              \
            {.name = "fl_start"}, {.name = "fl_end"}, {.name = "ret"}, {.name = "fl_owner"},       \
        {                                                                                          \
            .name = "fl_type"                                                                      \
        }                                                                                          \
    }

/* A call that sleeps for its lock is an ordinary wait, and is told again when it gets the lock. */
static enum verdict decode_file_lock(struct fields *fields, struct event *event)
{
    static const struct field_symbol TYPES[] = {{"F_WRLCK", F_WRLCK}, {"F_UNLCK", F_UNLCK}, {0}};
    const bool is_old = !fields_has(fields, FILE_TYPE);
    const int64_t type = fields_symbolic(fields, is_old ? FILE_OLD_TYPE : FILE_TYPE, TYPES);
    const uint64_t owner = fields_hex(fields, is_old ? FILE_OLD_OWNER : FILE_OWNER);
    const int64_t result = fields_number(fields, FILE_RESULT);
    const enum file_lock_outcome granted = type == F_UNLCK ? FILE_LOCK_RELEASED : FILE_LOCK_TAKEN;
    event->file_lock = (struct file_lock){.inode = fields_hex(fields, FILE_INODE),
                                          .first = (uint64_t)fields_number(fields, FILE_FIRST),
                                          .last = (uint64_t)fields_number(fields, FILE_LAST),
                                          .owner = (uint32_t)map_hash(&owner, sizeof owner),
                                          .device = (uint32_t)fields_hex(fields, FILE_DEVICE),
                                          .outcome = result ? FILE_LOCK_REFUSED : granted,
                                          .is_exclusive = type == F_WRLCK};
    return !result || result == -EAGAIN ? VERDICT_EVENT : VERDICT_IGNORED;
}

static enum verdict decode_flock(struct fields *fields, struct event *event)
{
    const enum verdict verdict = decode_file_lock(fields, event);
    event->file_lock.is_flock = true;
    return verdict;
}

const struct tracepoint LOCK_TRACEPOINTS[] = {
    {"lock", "contention_begin", EVENT_CONTENTION, RECORDED_ALWAYS, .gives = EVIDENCE_KERNEL_LOCKS,
     .decode = decode_contention, .fields = {{.name = "lock_addr"}, {.name = "flags"}}},
    {"lock", "contention_end", EVENT_CONTENTION_END, RECORDED_ALWAYS, .decode = decode_contention,
     .fields = {{.name = "lock_addr"}}},
    {"filelock", "posix_lock_inode", EVENT_FILE_LOCK, RECORDED_ALWAYS, .decode = decode_file_lock,
     .fields = FILE_LOCK_FIELDS},
    {"filelock", "flock_lock_inode", EVENT_FILE_LOCK, RECORDED_ALWAYS, .decode = decode_flock,
     .fields = FILE_LOCK_FIELDS},
    {0},
};
