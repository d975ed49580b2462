#include "record/bpf/first_bytes.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

#include "record/bpf/programs.h"

/* What clang made of kernel/first_bytes.c. */
__asm__(".section .rodata\n"
        ".balign 8\n"
        ".globl NAMES_OBJECT, NAMES_OBJECT_END\n"
        ".hidden NAMES_OBJECT, NAMES_OBJECT_END\n"
        "NAMES_OBJECT: .incbin \"" BPF_OBJECT_FOLDER "/first_bytes.bpf\"\n"
        "NAMES_OBJECT_END:\n"
        ".previous");
extern const char NAMES_OBJECT[], NAMES_OBJECT_END[];

struct first_bytes_reader {
    struct first_bytes_sink sink;
    struct bpf_object *object;
    struct bpf_program *on_reads;
    struct bpf_program *on_answers; /* NULL where the other sees them too */
    struct bpf_link *forks, *reads, *answers;
    struct tables *tables;
    struct ring_buffer *ring;
};

static struct bpf_program *program_named(const struct first_bytes_reader *reader, const char *name)
{
    return mem_check(bpf_object__find_program_by_name(reader->object, name));
}

static struct bpf_map *map_named(const struct first_bytes_reader *reader, const char *name)
{
    return mem_check(bpf_object__find_map_by_name(reader->object, name));
}

/* WHYWAIT_NAMES_BY_CALLS=1 lets a test on a new kernel try the program for older ones. */
static bool choose_programs(struct first_bytes_reader *reader, struct error *error)
{
    struct btf *kernel = btf__parse_raw("/sys/kernel/btf/vmlinux");
    if (!kernel)
        return FAIL(error, "the kernel has no BTF");
    const char *by_calls = getenv("WHYWAIT_NAMES_BY_CALLS");
    const bool has_socket_hooks =
        btf__find_by_name_kind(kernel, "btf_trace_sock_recv_length", BTF_KIND_TYPEDEF) > 0 &&
        !(by_calls && strcmp(by_calls, "1") == 0);
    btf__free(kernel);
    bpf_program__set_autoload(program_named(reader, "ww_name_read"), has_socket_hooks);
    bpf_program__set_autoload(program_named(reader, "ww_name_answer"), has_socket_hooks);
    bpf_program__set_autoload(program_named(reader, "ww_name_call"), !has_socket_hooks);
    reader->on_reads = program_named(reader, has_socket_hooks ? "ww_name_read" : "ww_name_call");
    reader->on_answers = has_socket_hooks ? program_named(reader, "ww_name_answer") : NULL;
    return true;
}

static int pass_on(void *state, void *record, size_t size)
{
    const struct first_bytes_sink *sink = &((const struct first_bytes_reader *)state)->sink;
    const struct first_bytes *head = record;
    if (size >= sizeof *head)
        sink->take(sink->receiver, head, (const char *)(head + 1), size - sizeof *head);
    return 0;
}

static bool open_maps(struct first_bytes_reader *reader)
{
    void *tables = mmap(NULL, sizeof *reader->tables, PROT_READ | PROT_WRITE, MAP_SHARED,
                        bpf_map__fd(map_named(reader, "ww_tables")), 0);
    if (tables == MAP_FAILED)
        return false;
    reader->tables = tables;
    reader->ring =
        ring_buffer__new(bpf_map__fd(map_named(reader, "ww_first_bytes")), pass_on, reader, NULL);
    return reader->ring != NULL;
}

static bool load(struct first_bytes_reader *reader, bool is_whole_machine)
{
    const struct settings settings = {.is_whole_machine = is_whole_machine};
    bpf_map__set_initial_value(map_named(reader, ".rodata"), &settings, sizeof settings);
    if (bpf_object__load(reader->object) != 0 || !open_maps(reader))
        return false;
    reader->forks = bpf_program__attach(program_named(reader, "ww_fork"));
    reader->reads = reader->forks ? bpf_program__attach(reader->on_reads) : NULL;
    return reader->reads != NULL;
}

struct first_bytes_reader *first_bytes_open(bool is_whole_machine, struct first_bytes_sink sink,
                                            struct error *error)
{
    struct first_bytes_reader *reader = mem_alloc(1, sizeof *reader);
    programs_quieten_library();
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "ww_names");
    reader->sink = sink;
    reader->object = mem_check(
        bpf_object__open_mem(NAMES_OBJECT, (size_t)(NAMES_OBJECT_END - NAMES_OBJECT), &options));
    const bool is_ready = choose_programs(reader, error) &&
                          (load(reader, is_whole_machine) ||
                           FAIL(error, "the kernel refuses BPF: %s", strerror(errno)));
    malloc_trim(0); /* The kernel's description of itself took megabytes. */
    if (!is_ready) {
        first_bytes_close(reader);
        return NULL;
    }
    first_bytes_watch_answers(reader, true);
    return reader;
}

void first_bytes_list(struct first_bytes_reader *reader, int32_t pid)
{
    if (pid >= 0 && pid < PID_LIMIT)
        __atomic_fetch_or(&reader->tables->members[pid / 64], UINT64_C(1) << pid % 64,
                          __ATOMIC_RELAXED);
}

void first_bytes_watch_answers(struct first_bytes_reader *reader, bool is_wanted)
{
    if (is_wanted && !reader->answers && reader->on_answers) {
        reader->answers = bpf_program__attach(reader->on_answers);
    } else if (!is_wanted) {
        bpf_link__destroy(reader->answers);
        reader->answers = NULL;
    }
}

void first_bytes_read(struct first_bytes_reader *reader)
{
    ring_buffer__consume(reader->ring);
}

void first_bytes_close(struct first_bytes_reader *reader)
{
    if (!reader)
        return;
    bpf_link__destroy(reader->answers);
    bpf_link__destroy(reader->reads);
    bpf_link__destroy(reader->forks);
    ring_buffer__free(reader->ring);
    if (reader->tables)
        munmap(reader->tables, sizeof *reader->tables);
    bpf_object__close(reader->object);
    free(reader);
}
