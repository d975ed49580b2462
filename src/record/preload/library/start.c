/* Joins the recording when a program starts, and again in each child of fork. If anything is
 * missing or in doubt, the library stays off, and its wrappers only pass calls on. */
#include <errno.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include "record/preload/library/confinement.h"
#include "record/preload/library/files.h"
#include "record/preload/library/layout.h"
#include "record/preload/library/log.h"
#include "record/preload/library/node.h"
#include "record/preload/library/strings.h"
#include "record/preload/library/threads.h"

/* The kernel keeps other mappings at least this far below the first thread's stack. */
#define STACK_GAP_MIN ((uintptr_t)128 << 20)

struct invitation {
    uint64_t segment, cookie, filters;
};

/* Moves `text` past the number and the character after it. */
static uint64_t read_number(const char **text, unsigned base)
{
    uint64_t number = 0;
    for (; (**text >= '0' && **text <= '9') || (**text >= 'a' && **text <= 'f'); ++*text)
        number = number * base + (uint64_t)(**text <= '9' ? **text - '0' : **text - 'a' + 10);
    *text += **text != '\0';
    return number;
}

static bool read_invitation(struct invitation *invitation)
{
    const char *text = NULL;
    for (char **entry = environ; entry && *entry && !text; entry++)
        text = string_after(*entry, SHARED_VARIABLE "=");
    if (!text)
        return false;
    invitation->segment = read_number(&text, 16);
    invitation->cookie = read_number(&text, 16);
    invitation->filters = read_number(&text, 16);
    return true;
}

/* The recorder made the same system calls under its own filters, so only further ones are a danger.
 * Before Linux 5.9 there is no count, and the mode stands in for it. */
static bool may_make_calls(const struct invitation *invitation)
{
    char status[4096];
    const long length = file_read_start("/proc/self/status", status, sizeof status - 1);
    uint64_t filters = 0;
    status[length > 0 ? length : 0] = '\0';
    for (const char *at = status; *at; at++) {
        const char *number = string_after(at, "\nSeccomp:\t");
        number = number ? number : string_after(at, "\nSeccomp_filters:\t");
        filters = number ? read_number(&number, 10) : filters;
    }
    confinement.sandboxed = filters > invitation->filters;
    return length > 0 && length < (long)sizeof status - 1 && !confinement.sandboxed;
}

static struct shared *attach(const struct invitation *invitation)
{
    struct shmid_ds segment = {0};
    if (confinement_lacks_addresses() ||
        LIBC(syscall)(SYS_shmctl, invitation->segment, (long)IPC_STAT, &segment) != 0 ||
        segment.shm_segsz != sizeof(struct shared))
        return NULL;
    struct shared *shared = (void *)LIBC(syscall)(SYS_shmat, invitation->segment, NULL, 0L);
    if ((intptr_t)shared == -1)
        return NULL;
    /* In another IPC namespace the id is somebody else's. */
    if (shared->control.cookie != invitation->cookie) {
        LIBC(syscall)(SYS_shmdt, shared);
        return NULL;
    }
    LIBC(syscall)(SYS_madvise, shared, sizeof *shared, (long)MADV_DONTDUMP);
    return shared;
}

/* A recorder that was killed has not said that the recording is over. One in another pid namespace
 * has the pid 0 here, and is taken on trust. */
static bool recorder_lives(const struct invitation *invitation)
{
    struct shmid_ds segment = {0};
    LIBC(syscall)(SYS_shmctl, invitation->segment, (long)IPC_STAT, &segment);
    return !segment.shm_cpid || LIBC(syscall)(SYS_kill, (long)segment.shm_cpid, 0L) == 0 ||
           errno != ESRCH;
}

static struct log_process *map_process_page(void)
{
    const size_t size = sizeof(struct log_process);
    const long page = LIBC(syscall)(SYS_mmap, NULL, size, (long)(PROT_READ | PROT_WRITE),
                                    (long)(MAP_PRIVATE | MAP_ANONYMOUS), -1L, 0L);
    return page != -1 && LIBC(syscall)(SYS_madvise, page, size, (long)MADV_WIPEONFORK) == 0
               ? (void *)page
               : NULL;
}

/* The vDSO's own, so that a library that fakes the time does not fake ours. */
static bool find_clock(void)
{
    log_state.read_clock = real_look_up("__vdso_clock_gettime", SCOPE_VDSO);
    if (!log_state.read_clock)
        log_state.read_clock = real_look_up("__kernel_clock_gettime", SCOPE_VDSO);
    return log_state.read_clock;
}

static uint64_t namespace_at(const char *path)
{
    struct stat status = {0};
    LIBC(syscall)(SYS_newfstatat, (long)AT_FDCWD, path, &status, 0L);
    return status.st_ino;
}

/* The environment's pointers lie just above the first frame, unless a constructor has moved them.
 */
static void bound_first_stack(void)
{
    const uintptr_t here = (uintptr_t)__builtin_dwarf_cfa();
    const uintptr_t higher = LIBC(getauxval)(AT_RANDOM);
    const uintptr_t top =
        (uintptr_t)environ > here && (uintptr_t)environ < higher ? (uintptr_t)environ : higher;
    const rlim_t limit = confinement_limit(RLIMIT_STACK);
    const uintptr_t size = limit < STACK_GAP_MIN / 2 ? limit : STACK_GAP_MIN / 2;
    if (top - here < size)
        stack_set_bounds(top - size, top);
}

static void note_program(void)
{
    cpu_set_t allowed[8];
    char text[NOTE_ARGUMENTS_BYTES];
    struct note mask = {.type = NOTE_AFFINITY};
    struct note note = {.type = NOTE_PROCESS,
                        .process = {(int32_t)LIBC(syscall)(SYS_getppid), .by_exec = true}};
    const long mask_bytes = LIBC(syscall)(SYS_sched_getaffinity, 0L, sizeof allowed, allowed);
    for (long cpu = 0; cpu < mask_bytes * 8; cpu++)
        note.process.cpus += CPU_ISSET_S(cpu, sizeof allowed, allowed);
    const long length = file_read_start("/proc/self/cmdline", text, sizeof text);
    note.text_bytes = length > 0 ? (uint16_t)length : 0;
    log_note(&note, NULL, text);
    if (mask_bytes > 0) {
        string_copy((char *)mask.affinity, (const char *)allowed,
                    (size_t)mask_bytes < sizeof mask.affinity ? (size_t)mask_bytes
                                                              : sizeof mask.affinity);
        log_note(&mask, NULL, NULL);
    }
    if (LIBC(syscall)(SYS_prctl, (long)PR_GET_NAME, text) == 0)
        threads_note_name(log_own_tid(), text);
}

/* A short command in a pipeline is gone before the recorder can look at its descriptors. */
static void note_standard_descriptors(void)
{
    char link[] = "/proc/self/fd/0";
    char target[NOTE_TEXT_BYTES];
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        link[sizeof link - 2] = (char)('0' + fd);
        const long length =
            LIBC(syscall)(SYS_readlinkat, (long)AT_FDCWD, link, target, sizeof target);
        if (length > 0)
            log_note(&(struct note){.type = NOTE_DESCRIPTOR,
                                    .text_bytes = (uint16_t)length,
                                    .call.descriptor = fd},
                     NULL, target);
    }
}

/* The child's page is zeroed, so its parent's pid is kept here. */
static int32_t last_pid;

static void turn_on(void)
{
    last_pid = log_state.process->pid = log_own_tid();
    log_resume();
}

static void start_in_child(void)
{
    struct note note = {.type = NOTE_PROCESS, .process.parent = last_pid};
    log_forget_thread();
    log_state.stopped |= confinement.children_apart || log_state.paused;
    turn_on();
    log_note(&note, NULL, NULL);
}

/* glibc's pthread_atfork is linked into each program, and calls the first of these. */
static bool follow_forks(void)
{
    int (*add_handlers)(void (*)(void), void (*)(void), void (*)(void), void *) =
        real_look_up("__register_atfork", SCOPE_LIBC);
    if (!add_handlers)
        add_handlers = real_look_up("pthread_atfork", SCOPE_LIBC);
    return add_handlers && add_handlers(NULL, NULL, start_in_child, NULL) == 0;
}

static void join_recording(void)
{
    struct invitation invitation;
    if (!real_find_all() || !read_invitation(&invitation) || !may_make_calls(&invitation) ||
        !find_clock() || log_own_tid() != LIBC(syscall)(SYS_getpid))
        return;
    struct log_process *page = map_process_page();
    struct shared *shared = page ? attach(&invitation) : NULL;
    if (!shared || !threads_start() || !follow_forks())
        return;
    log_state.control = &shared->control;
    log_state.buffers = &shared->buffers;
    log_state.process = page;
    log_state.pid_namespace = namespace_at("/proc/self/ns/pid");
    confinement.children_apart =
        namespace_at("/proc/self/ns/pid_for_children") != log_state.pid_namespace;
    layout_learn(log_own_tid());
    stack_set_image((uint64_t)log_now() << 16 ^ (uint64_t)log_own_tid() << 40);
    bound_first_stack();
    turn_on();
    note_program();
    if (node_is_here() && log_is_on() && recorder_lives(&invitation))
        node_ask_for_names();
    if (shared->control.wraps_calls)
        note_standard_descriptors();
}

__attribute__((constructor)) static void start(void)
{
    /* A program may use the loader and no C library, as Go's position-independent ones do. */
    if (!__errno_location)
        return;
    const int saved = errno;
    join_recording();
    errno = saved;
}

/* Where no kernel events tell of exits, this is all that says which child ended a parent's wait. */
__attribute__((destructor)) static void note_exit(void)
{
    if (log_is_on() && log_state.control->wraps_calls)
        log_note(&(struct note){.type = NOTE_EXIT}, NULL, NULL);
}

/* Shells end in this way. So does a child of vfork whose exec failed, which shares our memory with
 * its parent and must not pass for that. */
EXPORT void _exit(int status)
{
    const bool may_ask = log_is_on() && log_state.control->wraps_calls && !confinement.sandboxed;
    if (may_ask && LIBC(syscall)(SYS_getpid) == log_state.process->pid)
        note_exit();
    REAL(_exit)(status);
    __builtin_unreachable();
}

/* A program built with ASan refuses to start after another library, unless it is told this. The
 * recorder also puts it in ASAN_OPTIONS, for programs that have defaults of their own. */
EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    const char *(*next)(void) = real_look_up("__asan_default_options", SCOPE_NEXT);
    return next && *next() ? next() : "verify_asan_link_order=0";
}
