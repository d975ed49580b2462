#include "record/preload/preload_host.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"

/* A thread that was killed never gave its chunk up. Each is checked once in this many rounds. */
#define ORPHAN_ROUNDS 64

struct chunk_reading {
    uint32_t offset;
    struct note_author author;
};

struct preload_host {
    struct note_reader notes;
    char *path;
    int id;
    uint64_t cookie;
    uint64_t pid_namespace;
    struct shared *shared;
    uint32_t rounds;
    struct chunk_reading readings[CHUNK_COUNT];
};

char *preload_host_find_file(const char *name)
{
    static const char *const PLACES[] = {"", "../lib/whywait/"};
    char *program = realpath("/proc/self/exe", NULL);
    char *found = NULL;
    for (size_t i = 0; program && !found && i < COUNT_OF(PLACES); i++) {
        struct buffer path = {0};
        buffer_printf(&path, "%.*s%s%s", (int)(basename(program) - program), program, PLACES[i],
                      name);
        found = realpath(path.items, NULL);
        VEC_FREE(&path);
    }
    free(program);
    return found;
}

static uint64_t pid_namespace_of(int32_t pid)
{
    struct stat status;
    return stat(label("/proc/%d/ns/pid", pid).text, &status) == 0 ? status.st_ino : 0;
}

static bool make_segment(struct preload_host *library, uid_t owner)
{
    struct shmid_ds segment;
    library->id = shmget(IPC_PRIVATE, sizeof *library->shared, IPC_CREAT | SHM_NORESERVE | 0600);
    void *shared = library->id >= 0 ? shmat(library->id, NULL, 0) : (void *)-1;
    library->shared = (intptr_t)shared == -1 ? NULL : shared;
    const bool made = library->shared && shmctl(library->id, IPC_STAT, &segment) == 0 &&
                      (segment.shm_perm.uid = owner, shmctl(library->id, IPC_SET, &segment) == 0);
    const int error_number = errno;
    shmctl(library->id, IPC_RMID, NULL);
    errno = error_number;
    return made && getrandom(&library->cookie, sizeof library->cookie, 0) > 0;
}

struct preload_host *preload_host_open(uid_t owner, struct error *error)
{
    struct preload_host *library = mem_alloc(1, sizeof *library);
    library->path = preload_host_find_file(PRELOAD_FILE);
    library->pid_namespace = pid_namespace_of(getpid());
    if (library->path && make_segment(library, owner)) {
        library->shared->control.cookie = library->cookie;
        return library;
    }
    if (library->path)
        error_format(error, "cannot share memory with the command: %s", strerror(errno));
    else
        error_format(error, "cannot find " PRELOAD_FILE " beside whywait or in ../lib/whywait");
    preload_host_close(library);
    return NULL;
}

static void prepend(const char *variable, const char *value)
{
    const char *old = getenv(variable);
    struct buffer both = {0};
    buffer_printf(&both, old && *old ? "%s:%s" : "%s", value, old);
    setenv(variable, both.items, true);
    VEC_FREE(&both);
}

bool preload_host_inject(const struct preload_host *library, struct error *error)
{
    if (strpbrk(library->path, " :"))
        return FAIL(error, "LD_PRELOAD cannot hold the space or colon in %s", library->path);
    if (access(library->path, R_OK) != 0)
        return FAIL(error, "the command's user cannot read %s", library->path);
    prepend("LD_PRELOAD", library->path);
    /* A program built with ASan otherwise refuses to start after another library. */
    prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
    const int32_t filters = proc_status_number(getpid(), "Seccomp_filters");
    setenv(SHARED_VARIABLE,
           label("%x:%" PRIx64 ":%x", (unsigned)library->id, library->cookie,
                 (unsigned)(filters ? filters : proc_status_number(getpid(), "Seccomp")))
               .text,
           true);
    return true;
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

void preload_host_start(struct preload_host *library, struct note_context context, bool has_perf)
{
    struct shared_control *control = &library->shared->control;
    context.symbols->hidden_module = label("%s", PRELOAD_FILE);
    note_reader_start(&library->notes, context, library->shared, !has_perf);
    control->wraps_calls =
        context.trace->counters[COUNTER_CAPTURE_LEVEL] != CAPTURE_KERNEL || !has_perf;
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

uint64_t preload_host_drain(struct preload_host *library, nanos until, struct events *out)
{
    struct shared *shared = library->shared;
    const uint32_t touched = shared->control.chunks_touched;
    library->rounds++;
    note_reader_begin_round(&library->notes);
    for (uint32_t number = 0; number < MIN(touched, CHUNK_COUNT); number++) {
        struct chunk_head *head = &shared->buffers.heads[number];
        struct chunk_reading *reading = &library->readings[number];
        const uint32_t state = atomic_load_explicit(&head->state, memory_order_acquire);
        const bool orphaned = state == CHUNK_OWNED &&
                              (number + library->rounds) % ORPHAN_ROUNDS == 0 && reading->offset &&
                              reading->author.tid > 0 && !proc_is_alive(reading->author.tid);
        if (state != CHUNK_FREE && read_chunk(library, number, until, out) &&
            (state == CHUNK_DONE || orphaned)) {
            reading->offset = 0;
            head->used = 0;
            head->state = CHUNK_FREE;
        }
    }
    shared->control.next_chunk = 0;
    note_reader_end_round(&library->notes, until, out);
    library->notes.context.trace->counters[COUNTER_DROPPED_NOTES] =
        (int64_t)(shared->control.dropped & NANOS_MAX);
    return library->notes.futex_notes;
}

void preload_host_close(struct preload_host *library)
{
    if (!library)
        return;
    if (library->shared) {
        library->shared->control.recording = false;
        shmdt(library->shared);
    }
    note_reader_stop(&library->notes);
    free(library->path);
    free(library);
}
