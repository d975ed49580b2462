/* The reader of goroutines. The sample is a real Go process, ./waiting, which run.sh builds from
 * tests/languages/goroutines.go. The input damages what is read from it, and its file's descriptors
 * of types. The process itself is never written to. */
#include <err.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "patch.h"
#include "record/go/go_process.h"

#define SAMPLE "./waiting"
#define POLLS 3
#define READS_MAX 1024
#define DESCRIPTOR_BYTES 2048

struct __attribute__((packed)) change {
    uint16_t read; /* which of them; those from READS_MAX on stand for types */
    uint16_t offset;
    uint8_t byte;
};

static const char *const TYPES[] = {"runtime.g",     "runtime.sudog",       "runtime.hchan",
                                    "net.netFD",     "net.TCPConn",         "net.TCPAddr",
                                    "net/http.conn", "net/http.persistConn"};

static struct {
    const struct change *changes;
    size_t count;
    uint32_t reads;
} input;

static uint32_t target_of(const struct change *change)
{
    return change->read % (READS_MAX + READS_MAX / 8);
}

/* This takes the place of the C library's. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t process_vm_readv(pid_t pid, const struct iovec *to, unsigned long to_count,
                         const struct iovec *from, unsigned long from_count, unsigned long flags)
{
    /* The sanitizer does not see the kernel write. */
    memset(to->iov_base, 0, to->iov_len);
    const ssize_t size = syscall(SYS_process_vm_readv, pid, to, to_count, from, from_count, flags);
    for (size_t i = 0; size > 0 && i < input.count; i++)
        if (target_of(&input.changes[i]) == input.reads % READS_MAX)
            ((uint8_t *)to->iov_base)[input.changes[i].offset % size] = input.changes[i].byte;
    input.reads++;
    return size;
}

/* It ends when we do, since its input does. */
static pid_t start_sample(void)
{
    int in[2];
    int out[2];
    if (pipe2(in, O_CLOEXEC) != 0 || pipe2(out, O_CLOEXEC) != 0)
        err(1, "ERROR: pipe");
    const pid_t pid = fork();
    if (!pid) {
        dup2(in[0], STDIN_FILENO);
        dup2(out[1], STDOUT_FILENO);
        execl(SAMPLE, SAMPLE, NULL);
        _exit(1);
    }
    close(out[1]);
    if (read(out[0], &(char){0}, 1) != 1)
        errx(1, "ERROR: %s did not start", SAMPLE);
    sleep(1);
    return pid;
}

/* To do so twice undoes it. */
static void flip_types(const struct go_types *types, const go_type *descriptors)
{
    for (const struct change *change = input.changes; change < input.changes + input.count;
         change++) {
        const uint64_t offset = descriptors[change->read % COUNT_OF(TYPES)] - types->start +
                                change->offset % DESCRIPTOR_BYTES;
        if (target_of(change) >= READS_MAX && offset < types->size)
            ((uint8_t *)types->bytes)[offset] ^= change->byte;
    }
}

static size_t count_holders(struct go_reader reader, uint64_t list, struct symbols *symbols)
{
    static struct go_recording recording;
    struct trace trace = {0};
    struct events events = {0};
    trace_init(&trace);
    recording = (struct go_recording){&trace, symbols, &events, .wants_brief = true,
                                      .shares_percent = INT32_MAX};
    struct go_process process = {reader, &recording, .list = list};
    for (int poll = 0; poll < POLLS; poll++)
        go_poll(&process);
    go_restate(&process, 1);
    size_t count = 0;
    VEC_EACH (event, &events)
        count += event->note.step == TASK_HOLDER && event->time != 1;
    go_process_free(&process);
    VEC_FREE(&recording.headers);
    VEC_FREE(&events);
    trace_free(&trace);
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static struct go_build build;
    static struct go_reader reader = {.build = &build};
    static struct symbols symbols;
    static go_type descriptors[COUNT_OF(TYPES)];
    static struct module *module;
    static uint64_t list;
    if (!module) {
        reader.pid = start_sample();
        module = module_from_file(SAMPLE, open(SAMPLE, O_RDONLY | O_CLOEXEC));
        if (!module || !module->go || !go_build_open(&build, module->go) ||
            !(list = go_find_goroutines(&reader)))
            errx(1, "ERROR: the layout of %s was not understood", SAMPLE);
        for (size_t i = 0; i < COUNT_OF(TYPES); i++)
            descriptors[i] = go_types_find(&build.types, TYPES[i]);
    }
    input = (__typeof__(input)){(const struct change *)bytes, size / sizeof(struct change), 0};
    /* The code is read only while it is new, and that is slow. */
    if (!size || size % 8 == 1) {
        map_free(&build.site_by_address);
        build.sites.count = build.locks.count = 0;
    }
    if (size % 8 == 2)
        go_find_goroutines(&reader);
    flip_types(&build.types, descriptors);
    const size_t holders =
        go_layout_find(&build.types, &build.layout) ? count_holders(reader, list, &symbols) : 0;
    flip_types(&build.types, descriptors);
    go_layout_find(&build.types, &build.layout);
    /* Those of the mutex, the RWMutex and the two accounts. */
    if (!size && holders != 4)
        errx(1, "ERROR: the sample has %zu holders, and not 4", holders);
    return 0;
}
