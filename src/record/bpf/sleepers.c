#include "record/bpf/sleepers.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define STACK_TERMS ((struct allowance_terms){.share = 200, .burst = 20 * MILLISECOND})
#define PATH_TERMS ((struct allowance_terms){.share = 500, .burst = 5 * MILLISECOND})
/* Most sleeps that are younger than this end before their stack could be read. */
#define SLEEP_AGE_MIN (2 * MILLISECOND)
/* Sleeps that are shorter than this leave half of the allowance to the longer ones. */
#define SHORT_SLEEP_MAX (40 * MILLISECOND)
/* This bounds the memory of a long recording. */
#define PATHS_MAX 4096

struct sleeper {
    int32_t tid, pid;
    nanos since; /* 0 if it is awake, or has been looked at */
};

void sleepers_take_stack(void *state, const struct sleeper_stack *stack)
{
    const struct sleepers *sleepers = state;
    struct symbols *symbols = sleepers->snapshot.symbols;
    const size_t offset = stack->sp % STACK_PAGE_BYTES;
    const size_t bytes = MIN(stack->user_bytes, sizeof stack->user);
    const struct stack_copy copy = {stack->pc,
                                    stack->sp,
                                    stack->fp,
                                    stack->link,
                                    stack->user + offset,
                                    bytes - MIN(offset, bytes)};
    const struct space space = {stack->pid, (nanos)stack->slept_at};
    const stack_id user = stack->pc ? symbols_unwind(symbols, space, &copy) : 0;
    const size_t frames = MIN(stack->kernel_bytes, sizeof stack->kernel) / sizeof *stack->kernel;
    const stack_id whole = symbols_raw_kernel(symbols, user, (const void *)stack->kernel, frames);
    conversion_note_stack(sleepers->conversion, stack->tid, (nanos)stack->slept_at, whole);
}

void sleepers_on_switch(struct sleepers *sleepers, const struct record *record)
{
    const uint32_t next = map_get(&sleepers->by_tid, 0, (uint64_t)record->leaving.next);
    if (next)
        sleepers->asleep.items[next - 1].since = 0;
    const enum record_state state = record->leaving.state;
    const bool sleeps = state == RECORD_ASLEEP || state == RECORD_UNINTERRUPTIBLE;
    if (sleeps && record->leaving.is_member && record->tid > TID_IDLE)
        *MAP_ITEM(&sleepers->by_tid, 0, (uint64_t)record->tid, &sleepers->asleep,
                  (struct sleeper){0}) =
            (struct sleeper){record->tid, record->leaving.pid, (nanos)record->time};
}

static bool may_read(const struct sleepers *sleepers, nanos age, nanos now)
{
    const nanos reserve = age < SHORT_SLEEP_MAX ? STACK_TERMS.burst * STACK_TERMS.share / 2 : 0;
    return age >= SLEEP_AGE_MIN && !allowance_is_spent(sleepers->for_stacks, now - reserve);
}

void sleepers_read_stacks(struct sleepers *sleepers, struct events *out)
{
    size_t kept = 0;
    nanos now = nanos_now();
    map_free(&sleepers->by_tid);
    VEC_EACH (sleeper, &sleepers->asleep) {
        if (sleeper->since && may_read(sleepers, now - sleeper->since, now)) {
            const nanos began = now;
            proc_snapshot_find_thread(&sleepers->snapshot, sleeper->pid, sleeper->tid, true, out);
            now = nanos_now();
            allowance_charge(&sleepers->for_stacks, STACK_TERMS, began,
                             MIN(now - began, MILLISECOND));
        } else if (sleeper->since) {
            sleepers->asleep.items[kept++] = *sleeper;
            map_put(&sleepers->by_tid, 0, (uint64_t)sleeper->tid, (uint32_t)kept);
        }
    }
    sleepers->asleep.count = kept;
}

/* The descriptor may lead to another file by now. */
static name_id read_path(struct names *names, const struct record *record)
{
    const struct label link = label("/proc/%d/fd/%d", record->tid, record->file.descriptor);
    char path[NAME_MAX_BYTES] = "";
    if (readlink(link.text, path, sizeof path - 1) <= 0 || *path != '/')
        return 0;
    /* Without the flag, this would wait on a file system that hangs. */
    struct statx status;
    const bool is_same = statx(AT_FDCWD, link.text, AT_STATX_DONT_SYNC, STATX_INO, &status) == 0 &&
                         status.stx_ino == record->file.inode;
    return is_same ? names_intern(names, path) : 0;
}

name_id sleepers_find_path(struct sleepers *sleepers, const struct record *record)
{
    const uint64_t key = record->file.inode ^ (uint64_t)record->file.generation << 32;
    name_id path = map_get(&sleepers->paths, record->file.device, key);
    const nanos began = nanos_now();
    if (path || allowance_is_spent(sleepers->for_paths, began))
        return path;
    path = read_path(&sleepers->snapshot.trace->names, record);
    allowance_charge(&sleepers->for_paths, PATH_TERMS, began,
                     MIN(nanos_now() - began, MILLISECOND));
    if (sleepers->paths.count >= PATHS_MAX)
        map_free(&sleepers->paths);
    if (path)
        map_put(&sleepers->paths, record->file.device, key, path);
    return path;
}

void sleepers_free(struct sleepers *sleepers)
{
    call_namer_free(&sleepers->snapshot.calls);
    VEC_FREE(&sleepers->asleep);
    map_free(&sleepers->by_tid);
    map_free(&sleepers->paths);
}
