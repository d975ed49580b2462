#include "record/preload/log.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

struct shared *log_shared;
THREAD_LOCAL uint32_t log_chunk_serial;

/* On a page that any kind of fork leaves zeroed in the child. */
static struct identity {
    int32_t pid;
    uint64_t pid_namespace;
} * identity;

static THREAD_LOCAL struct {
    volatile bool busy;
    bool ended;
    int32_t pid;
    uint32_t used;
    struct chunk_head *head;
} self;

static pthread_key_t thread_end_key;

static int do_nothing(void)
{
    return 0;
}

void *real_find(struct real *real)
{
    /* An older dlsym allocates, and a replaced malloc may lock. No other thread exists so early. */
    static THREAD_LOCAL volatile bool finding;
    if (finding)
        return (void *)do_nothing;
    finding = true;
    if (strncmp(real->name, "pthread_cond_", strlen("pthread_cond_")) == 0)
        real->function = dlvsym(RTLD_NEXT, real->name, "GLIBC_2.3.2");
    if (!real->function)
        real->function = dlsym(RTLD_NEXT, real->name);
    finding = false;
    return real->function;
}

int64_t log_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void give_up_chunk(void)
{
    if (self.head)
        atomic_store_explicit(&self.head->state, CHUNK_DONE, memory_order_release);
    self.head = NULL;
}

static bool take_chunk(void)
{
    give_up_chunk();
    while (atomic_load(&log_shared->next_chunk) < CHUNK_COUNT) {
        const uint32_t number = atomic_fetch_add(&log_shared->next_chunk, 1);
        uint32_t state = CHUNK_FREE;
        if (number >= CHUNK_COUNT ||
            !atomic_compare_exchange_strong(&log_shared->heads[number].state, &state, CHUNK_OWNED))
            continue;
        uint32_t touched = atomic_load(&log_shared->chunks_touched);
        while (touched <= number &&
               !atomic_compare_exchange_weak(&log_shared->chunks_touched, &touched, number + 1))
            continue;
        self.head = &log_shared->heads[number];
        self.head->tid = gettid();
        self.head->pid = identity->pid;
        self.head->pid_namespace = identity->pid_namespace;
        self.used = 0;
        log_chunk_serial++;
        return true;
    }
    atomic_fetch_add(&log_shared->dropped, 1);
    return false;
}

static void append(const struct note *note, const void *extra)
{
    uint8_t *at = log_shared->chunks[self.head - log_shared->heads] + self.used;
    memcpy(at, note, sizeof *note);
    if (extra)
        memcpy(at + sizeof *note, extra, note->extra);
    self.used += NOTE_BYTES(note->extra);
    atomic_store_explicit(&self.head->used, self.used, memory_order_release);
}

static void append_stack(uint8_t slot, const uint64_t *addresses, size_t depth, int64_t time)
{
    append(&(struct note){.time = time,
                          .type = NOTE_STACK,
                          .slot = slot,
                          .extra = (uint16_t)(depth * sizeof *addresses)},
           addresses);
}

static struct note process_note(bool by_exec)
{
    cpu_set_t allowed[8];
    const bool known = sched_getaffinity(0, sizeof allowed, allowed) == 0;
    return (struct note){.time = log_now(),
                         .type = NOTE_PROCESS,
                         .slot = NO_STACK,
                         .other = (uint64_t)getppid(),
                         .value = known ? CPU_COUNT_S(sizeof allowed, allowed) : 0,
                         .flag = by_exec};
}

static void learn_identity(void)
{
    struct stat status;
    identity->pid_namespace = stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
    identity->pid = getpid();
}

/* Makes room for a note, its stack, and word of a fork. */
static bool enter(size_t extra)
{
    const bool forked = !identity->pid;
    if (forked)
        learn_identity();
    if (self.pid != identity->pid)
        self.head = NULL; /* the parent's */
    self.pid = identity->pid;
    const size_t room =
        NOTE_BYTES(extra) + NOTE_BYTES(NOTE_FRAMES * sizeof(uint64_t)) + NOTE_BYTES(0);
    if ((!self.head || self.used + room > CHUNK_BYTES) && !take_chunk())
        return false;
    if (forked) {
        const struct note note = process_note(false);
        append(&note, NULL);
    }
    return true;
}

bool log_note(struct note note, struct caller caller, const void *extra)
{
    if (self.busy || !log_is_on())
        return false;
    self.busy = true;
    const int saved = errno;
    const bool ready = enter(note.extra);
    note.slot = NO_STACK;
    struct known_stack *stack = ready && caller.address ? stack_of(caller, &note.slot) : NULL;
    note.time = note.time ? note.time : log_now();
    if (stack && stack->chunk != log_chunk_serial) {
        stack->chunk = log_chunk_serial;
        append_stack(note.slot, stack->addresses, stack->depth, note.time);
    }
    if (ready)
        append(&note, extra);
    if (self.ended) /* a later destructor's note */
        give_up_chunk();
    errno = saved;
    self.busy = false;
    return ready;
}

bool log_text(struct note note, const char *text)
{
    const size_t length = strlen(text);
    const size_t most = note.type == NOTE_MARK ? 200 : NOTE_TEXT_BYTES;
    note.extra = (uint16_t)(length < most ? length : most);
    return log_note(note, NO_CALLER, text);
}

void log_done(enum wrapped call, int64_t result)
{
    log_note((struct note){.type = NOTE_DONE,
                           .kind = call,
                           .value = result > INT32_MAX ? INT32_MAX : (int32_t)result},
             NO_CALLER, NULL);
}

void log_thread_start(int32_t creator, const uint64_t *stack, size_t depth)
{
    pthread_setspecific(thread_end_key, &self);
    self.busy = true;
    if (log_is_on() && enter(0)) {
        const struct note note = {.time = log_now(), .type = NOTE_THREAD, .value = creator};
        append_stack(0, stack, depth, note.time);
        append(&note, NULL);
    }
    self.busy = false;
}

static uint64_t nanos_of(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_usec * 1000;
}

static void end_thread(void *unused)
{
    (void)unused;
    struct rusage usage = {0};
    char name[17] = "";
    getrusage(RUSAGE_THREAD, &usage);
    prctl(PR_GET_NAME, name);
    struct sched_param policy = {0};
    sched_getparam(0, &policy);
    self.ended = true;
    log_text((struct note){.type = NOTE_THREAD_END,
                           .value = policy.sched_priority ? 99 - policy.sched_priority
                                                          : 120 + getpriority(PRIO_PROCESS, 0),
                           .address = (uintptr_t)pthread_self(),
                           .other = nanos_of(usage.ru_utime),
                           .site = nanos_of(usage.ru_stime)},
             name);
}

__attribute__((destructor)) static void end_process(void)
{
    if (log_is_on())
        end_thread(NULL);
}

static struct shared *attach(void)
{
    const char *variable = getenv(SHARED_VARIABLE);
    char *colon = NULL;
    const int id = variable ? (int)strtol(variable, &colon, 10) : -1;
    struct shmid_ds segment;
    if (!colon || *colon != ':' || shmctl(id, IPC_STAT, &segment) != 0 ||
        segment.shm_segsz != sizeof(struct shared))
        return NULL;
    struct shared *shared = shmat(id, NULL, 0);
    if ((intptr_t)shared == -1)
        return NULL;
    /* In another IPC namespace the id is somebody else's. */
    if (shared->cookie != strtoull(colon + 1, NULL, 16)) {
        shmdt(shared);
        return NULL;
    }
    madvise(shared, sizeof *shared, MADV_DONTDUMP);
    return shared;
}

static void note_arguments(int argc, char **argv)
{
    char text[NOTE_TEXT_BYTES + 1] = "";
    size_t used = 0;
    for (int i = 0; i < argc && used + 1 < NOTE_TEXT_BYTES; i++) {
        const size_t length = strnlen(argv[i], NOTE_TEXT_BYTES - used - 1);
        if (i)
            text[used++] = ' ';
        memcpy(text + used, argv[i], length);
        used += length;
    }
    log_text(process_note(true), text);
}

__attribute__((constructor)) static void start(int argc, char **argv)
{
    extern struct real __start_ww_real[];
    extern struct real __stop_ww_real[];
    const int saved = errno;
    for (struct real *real = __start_ww_real; real != __stop_ww_real; real++)
        real_find(real);
    dlerror();
    identity =
        mmap(NULL, sizeof *identity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (identity != MAP_FAILED && madvise(identity, sizeof *identity, MADV_WIPEONFORK) == 0 &&
        pthread_key_create(&thread_end_key, end_thread) == 0) {
        uint8_t slot = 0;
        stack_of(CALLER, &slot); /* the unwinder sets itself up now, and not under some lock */
        learn_identity();
        log_shared = attach();
        note_arguments(argc, argv);
    }
    errno = saved;
}
