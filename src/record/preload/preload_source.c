/* The recorder's end of the preload library: it puts the library into a command that it starts, and
 * reads the notes that the library leaves in shared memory. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "record/libraries.h"
#include "record/preload/note_reader.h"
#include "record/source.h"

/* A thread that was killed never gave its chunk up. Each is checked once in this many rounds. */
#define ORPHAN_ROUNDS 64

struct chunk_reading {
    uint32_t offset;
    struct note_author author;
};

struct preload_host {
    struct source_context context;
    struct note_reader notes;
    char *path;
    int id;
    uint64_t cookie;
    uint64_t pid_namespace;
    struct shared *shared;
    uint32_t rounds;
    struct chunk_reading readings[CHUNK_COUNT];
};

static uint64_t pid_namespace_of(int32_t pid)
{
    struct stat status;
    return stat(label("/proc/%d/ns/pid", pid).text, &status) == 0 ? status.st_ino : 0;
}

static bool make_segment(struct preload_host *library, uid_t owner)
{
    struct shmid_ds segment = {0};
    library->id = shmget(IPC_PRIVATE, sizeof *library->shared, IPC_CREAT | SHM_NORESERVE | 0600);
    void *shared = library->id >= 0 ? shmat(library->id, NULL, 0) : (void *)-1;
    library->shared = (intptr_t)shared == -1 ? NULL : shared;
    bool made = library->shared && shmctl(library->id, IPC_STAT, &segment) == 0;
    segment.shm_perm.uid = owner;
    made = made && shmctl(library->id, IPC_SET, &segment) == 0;
    const int error_number = errno;
    shmctl(library->id, IPC_RMID, NULL);
    errno = error_number;
    return made && getrandom(&library->cookie, sizeof library->cookie, 0) > 0;
}

static void detach(void *state)
{
    struct preload_host *library = state;
    if (!library->shared)
        return;
    library->shared->control.recording = false;
    shmdt(library->shared);
}

static void close_source(void *state)
{
    struct preload_host *library = state;
    note_reader_stop(&library->notes);
    free(library->path);
    free(library);
}

static void *open_source(const struct source_context *context, struct source_opening *opening)
{
    const struct record_request *request = context->request;
    if (!request->command || request->no_preload)
        return NULL;
    struct preload_host *library = mem_alloc(1, sizeof *library);
    library->context = *context;
    library->path = libraries_find(PRELOAD_FILE);
    library->pid_namespace = pid_namespace_of(getpid());
    if (library->path && make_segment(library, request->user ? request->user->pw_uid : geteuid())) {
        library->shared->control.cookie = library->cookie;
        return library;
    }
    opening->is_unexpected = true;
    if (library->path)
        error_format(&opening->problem, "cannot share memory with the command: %s",
                     strerror(errno));
    else
        error_format(&opening->problem,
                     "cannot find " PRELOAD_FILE " beside whywait or in ../lib/whywait");
    detach(library);
    close_source(library);
    return NULL;
}

static bool is_32_bit(const char *path)
{
    unsigned char head[EI_NIDENT] = {0};
    const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    const bool known = fd >= 0 && read(fd, head, sizeof head) == sizeof head;
    if (fd >= 0)
        close(fd);
    return known && memcmp(head, ELFMAG, SELFMAG) == 0 && head[EI_CLASS] == ELFCLASS32;
}

/* Of the file that execvp will choose. */
static bool has_other_word_size(const char *name)
{
    if (strchr(name, '/'))
        return is_32_bit(name);
    for (const char *folder = getenv("PATH"); folder && *folder;) {
        const int length = (int)strcspn(folder, ":");
        const struct label path = label("%.*s%s%s", length, folder, length ? "/" : "", name);
        if (access(path.text, X_OK) == 0)
            return is_32_bit(path.text);
        folder += length + (folder[length] == ':');
    }
    return false;
}

static void prepend(const char *variable, const char *value)
{
    const char *old = getenv(variable);
    struct buffer both = {0};
    buffer_printf(&both, old && *old ? "%s:%s" : "%s", value, old);
    setenv(variable, both.items, true);
    VEC_FREE(&both);
}

static bool check_loadable(const struct preload_host *library, const char *program,
                           struct error *error)
{
    if (has_other_word_size(program))
        return FAIL(error, "%s is a 32-bit program, which cannot load the preload library",
                    program);
    if (strpbrk(library->path, " :"))
        return FAIL(error, "LD_PRELOAD cannot hold the space or colon in %s", library->path);
    if (access(library->path, R_OK) != 0)
        return FAIL(error, "the command's user cannot read %s", library->path);
    return true;
}

static void enter_command(void *state, char **argv, struct error *warning)
{
    const struct preload_host *library = state;
    if (!check_loadable(library, argv[0], warning))
        return;
    prepend("LD_PRELOAD", library->path);
    /* A program built with ASan otherwise refuses to start after another library. */
    prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
    /* Older kernels say only whether there is a filter. */
    const int32_t counted = proc_status_number(getpid(), "Seccomp_filters");
    const int32_t filters = counted ? counted : proc_status_number(getpid(), "Seccomp");
    const struct label invitation =
        label("%x:%" PRIx64 ":%x", (unsigned)library->id, library->cookie, (unsigned)filters);
    setenv(SHARED_VARIABLE, invitation.text, true);
}

/* With any other source of time, the vDSO may fall back on the system call. */
static bool clock_is_free(void)
{
    static const char *const SOURCES[] = {"tsc\n", "arch_sys_counter\n"};
    struct proc_text source;
    proc_read(&source, "/sys/devices/system/clocksource/clocksource0/current_clocksource");
    for (size_t i = 0; i < COUNT_OF(SOURCES); i++)
        if (strcmp(source.text, SOURCES[i]) == 0)
            return true;
    return false;
}

static void start(void *state, struct round *first)
{
    struct preload_host *library = state;
    const struct source_context *context = &library->context;
    struct shared_control *control = &library->shared->control;
    const struct note_context notes = {context->trace, context->symbols, context->descriptors,
                                       context->command_lines};
    (void)first;
    context->symbols->hidden_module = label("%s", PRELOAD_FILE);
    note_reader_start(&library->notes, notes, library->shared,
                      !trace_saw(context->trace, CAPABILITY_MAPPINGS));
    control->wraps_calls = !trace_saw(context->trace, CAPABILITY_SYSTEM_CALLS) ||
                           !trace_saw(context->trace, CAPABILITY_SWITCH_STACKS);
    control->clock_is_free = clock_is_free();
    control->recording = true;
}

static void learn_container(struct preload_host *library, uint32_t namespace)
{
    struct ids pids = {0};
    struct ids tids = {0};
    proc_list_processes(&pids);
    VEC_EACH (pid, &pids)
        if (pid_namespace_of(*pid) == namespace)
            proc_list_threads(*pid, &tids);
    VEC_EACH (tid, &tids)
        map_put(&library->notes.outer_tids, namespace, (uint64_t)proc_status_number(*tid, "NSpid"),
                (uint32_t)*tid);
    VEC_FREE(&pids);
    VEC_FREE(&tids);
}

static struct note_author author_of(struct preload_host *library, const struct chunk_head *head)
{
    const struct chunk_head copy = {
        .tid = head->tid, .pid = head->pid, .pid_namespace = head->pid_namespace};
    struct note_author author = {.inner_pid = copy.pid,
                                 .container = copy.pid_namespace == library->pid_namespace
                                                  ? 0
                                                  : (uint32_t)copy.pid_namespace};
    if (!note_reader_outer_tid(&library->notes, &author, copy.tid))
        learn_container(library, author.container);
    author.tid = note_reader_outer_tid(&library->notes, &author, copy.tid);
    author.pid = note_reader_outer_tid(&library->notes, &author, copy.pid);
    return author;
}

/* Returns whether nothing is left in it. */
static bool read_chunk(struct preload_host *library, uint32_t number, nanos until,
                       struct events *out)
{
    struct chunk_reading *reading = &library->readings[number];
    const uint32_t used =
        atomic_load_explicit(&library->shared->buffers.heads[number].used, memory_order_acquire);
    if (used > CHUNK_BYTES || used <= reading->offset)
        return true;
    if (reading->offset == 0)
        reading->author = author_of(library, &library->shared->buffers.heads[number]);
    _Alignas(8) uint8_t copy[CHUNK_BYTES];
    const uint32_t size = used - reading->offset;
    memcpy(copy, library->shared->buffers.chunks[number] + reading->offset, size);
    for (uint32_t at = 0; size - at >= sizeof(struct note);) {
        const struct note *note = (const void *)(copy + at);
        if (NOTE_BYTES(note->text_bytes) > size - at)
            break;
        /* Its stack may need a mapping that is not yet known. A time far ahead comes from
         * another time namespace. */
        if (note->time >= until && note->time - until < SECOND)
            return false;
        if (reading->author.tid > 0 && note->time < until && note->time > 0)
            note_reader_read(&library->notes, &reading->author, note, out);
        at += NOTE_BYTES(note->text_bytes);
        reading->offset += NOTE_BYTES(note->text_bytes);
    }
    reading->offset = used;
    return true;
}

/* `number` is that of a chunk which a thread still owns. */
static bool is_orphaned(const struct preload_host *library, uint32_t number)
{
    const struct chunk_reading *reading = &library->readings[number];
    const bool is_check_due = (number + library->rounds) % ORPHAN_ROUNDS == 0;
    const bool is_author_known = reading->offset && reading->author.tid > 0;
    return is_check_due && is_author_known && !proc_is_alive(reading->author.tid);
}

static void read_round(void *state, struct round *round)
{
    struct preload_host *library = state;
    struct shared *shared = library->shared;
    const uint32_t touched = shared->control.chunks_touched;
    library->rounds++;
    note_reader_begin_round(&library->notes);
    for (uint32_t number = 0; number < MIN(touched, CHUNK_COUNT); number++) {
        struct chunk_head *head = &shared->buffers.heads[number];
        struct chunk_reading *reading = &library->readings[number];
        const uint32_t use = atomic_load_explicit(&head->state, memory_order_acquire);
        if (use == CHUNK_FREE)
            continue;
        const bool is_given_up =
            use == CHUNK_DONE || (use == CHUNK_OWNED && is_orphaned(library, number));
        if (read_chunk(library, number, round->until, round->events) && is_given_up) {
            reading->offset = 0;
            head->used = 0;
            head->state = CHUNK_FREE;
        }
    }
    shared->control.next_chunk = 0;
    note_reader_end_round(&library->notes, round->until, round->events);
    library->context.trace->counters[COUNTER_DROPPED_NOTES] =
        (int64_t)(shared->control.dropped & NANOS_MAX);
    round->futex_notes += library->notes.futex_notes;
}

const struct source PRELOAD_SOURCE = {
    .gives = CAPABILITY_LIBRARY_CALLS | CAPABILITY_DESCRIPTORS,
    .opens_early = true,
    .open = open_source,
    .enter_command = enter_command,
    .start = start,
    .read = read_round,
    .detach = detach,
    .close = close_source,
};
