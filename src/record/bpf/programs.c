#include "record/bpf/programs.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/label.h"

/* What clang made of kernel/programs.c. */
__asm__(".section .rodata\n"
        ".balign 8\n"
        ".globl BPF_OBJECT, BPF_OBJECT_END\n"
        ".hidden BPF_OBJECT, BPF_OBJECT_END\n"
        "BPF_OBJECT: .incbin \"" BPF_OBJECT_FOLDER "/programs.bpf\"\n"
        "BPF_OBJECT_END:\n"
        ".previous");
extern const char BPF_OBJECT[], BPF_OBJECT_END[];

/* They are attached from the top and detached from the bottom, so that no call is seen to begin and
 * never end, and nothing is read whose arrival could not have been seen. */
static const struct row {
    const char *name;
    enum hook hook;
    bool is_optional; /* older kernels lack its tracepoint */
    bool may_miss;    /* it fires in interrupts too, and its socket makes up for a firing lost */
} ROWS[] = {
    {"ww_fork", HOOK_FORKS, .is_optional = false},
    {"ww_switch", HOOK_SCHEDULER, .is_optional = false},
    {"ww_waking", HOOK_SCHEDULER, .is_optional = false},
    {"ww_exit", HOOK_SCHEDULER, .is_optional = false},
    {"ww_resume", HOOK_STACKS, .is_optional = true},
    {"ww_tcp_arrival", HOOK_TCP_ARRIVALS, .may_miss = true},
    {"ww_unix_arrival", HOOK_UNIX, .is_optional = true},
    {"ww_sent", HOOK_SENDS, .is_optional = true},
    {"ww_other_read", HOOK_OTHER_READS, .is_optional = true},
    {"ww_tcp_state", HOOK_TCP, .may_miss = true},
    {"ww_tcp_read", HOOK_TCP, .is_optional = false},
    {"ww_leave", HOOK_CALLS, .is_optional = false},
    {"ww_enter", HOOK_CALLS, .is_optional = false},
};

struct mapping {
    void *start;
    size_t bytes;
};

struct programs {
    struct bpf_object *object;
    struct bpf_program *loaded[COUNT_OF(ROWS)];
    struct bpf_link *links[COUNT_OF(ROWS)];
    uint32_t available;
    int look; /* the descriptor of that program */
    struct program_maps maps;
    VEC(struct mapping) mappings;
    struct ring_buffer *stacks;
    stack_taker *take_stack;
    void *stack_receiver;
};

/* Its words are for those who write BPF programs. WHYWAIT_BPF_LOG=1 shows them. */
static int print_log(enum libbpf_print_level level, const char *format, va_list arguments)
{
    return level == LIBBPF_WARN && getenv("WHYWAIT_BPF_LOG") ? vfprintf(stderr, format, arguments)
                                                             : 0;
}

void programs_quieten_library(void)
{
    libbpf_set_print(print_log);
}

static bool has_tracepoint(const struct btf *kernel, const struct bpf_program *program)
{
    const char *name = strchr(bpf_program__section_name(program), '/') + 1;
    return btf__find_by_name_kind(kernel, label("btf_trace_%s", name).text, BTF_KIND_TYPEDEF) > 0;
}

static bool choose_programs(struct programs *programs, const struct btf *kernel,
                            struct error *error)
{
    uint32_t lacking = 0;
    for (size_t i = 0; i < COUNT_OF(ROWS); i++) {
        struct bpf_program *program =
            mem_check(bpf_object__find_program_by_name(programs->object, ROWS[i].name));
        const bool is_there = has_tracepoint(kernel, program);
        if (!is_there && !ROWS[i].is_optional)
            return FAIL(error, "the kernel lacks %s", bpf_program__section_name(program));
        bpf_program__set_autoload(program, is_there);
        programs->loaded[i] = is_there ? program : NULL;
        programs->available |= ROWS[i].hook;
        lacking |= is_there ? 0 : ROWS[i].hook;
    }
    programs->available &= ~lacking;
    return true;
}

/* -1 if it is not listed. */
static int64_t offset_among_symbols(const char *name)
{
    const struct label ending = label(" %s\n", name);
    FILE *file = fopen("/proc/kallsyms", "re");
    int64_t offset = -1;
    for (char line[256]; offset < 0 && file && fgets(line, sizeof line, file);)
        if (strstr(line, ending.text))
            offset = (int64_t)strtoull(line, NULL, 16);
    if (file)
        fclose(file);
    return offset;
}

/* Among the variables of which each CPU has its own; -1 if the kernel does not tell. The BTF of
 * Debian's 5.10 leaves them out. */
static int64_t offset_of_variable(const struct btf *kernel, const char *name)
{
    const int32_t id = btf__find_by_name_kind(kernel, ".data..percpu", BTF_KIND_DATASEC);
    if (id <= 0)
        return offset_among_symbols(name);
    const struct btf_type *section = btf__type_by_id(kernel, (uint32_t)id);
    for (uint16_t i = 0; i < btf_vlen(section); i++) {
        const struct btf_var_secinfo *place = &btf_var_secinfos(section)[i];
        const struct btf_type *variable = btf__type_by_id(kernel, place->type);
        if (strcmp(btf__name_by_offset(kernel, variable->name_off), name) == 0)
            return place->offset;
    }
    return -1;
}

/* From Linux 6.2 to 6.14 it is a member of pcpu_hot, directly after the pointer to the current
 * task. If it is found in the wrong place or not at all, the self-check fails. */
static int64_t preempt_count_from_queue(const struct btf *kernel)
{
    const int64_t alone = offset_of_variable(kernel, "__preempt_count");
    const int64_t count =
        alone >= 0 ? alone : offset_of_variable(kernel, "pcpu_hot") + (int64_t)sizeof(void *);
    return count - offset_of_variable(kernel, "runqueues");
}

static struct bpf_map *map_named(const struct programs *programs, const char *name)
{
    return mem_check(bpf_object__find_map_by_name(programs->object, name));
}

static void configure(struct programs *programs, struct programs_plan plan,
                      const struct btf *kernel)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    const struct settings settings = {.preempt_count_from_queue = preempt_count_from_queue(kernel),
                                      .ring_bits = plan.ring_bits,
                                      .tick_ns = (uint32_t)tick.tv_nsec,
                                      .is_whole_machine = plan.is_whole_machine};
    const uint32_t cpus = (uint32_t)MAX(libbpf_num_possible_cpus(), 1);
    programs->maps = (struct program_maps){.cpu_count = cpus, .ring_bits = plan.ring_bits};
    bpf_map__set_initial_value(map_named(programs, ".rodata"), &settings, sizeof settings);
    bpf_map__set_max_entries(map_named(programs, "ww_cpus"), cpus);
    bpf_map__set_max_entries(map_named(programs, "ww_records"), cpus << plan.ring_bits);
}

/* NULL on failure. */
static void *map_memory(struct programs *programs, const char *name, int protection)
{
    const struct bpf_map *map = map_named(programs, name);
    const size_t bytes = (size_t)bpf_map__value_size(map) * bpf_map__max_entries(map);
    void *start = mmap(NULL, bytes, protection, MAP_SHARED, bpf_map__fd(map), 0);
    if (start == MAP_FAILED)
        return NULL;
    /* A child that saves a recording must not keep the maps alive. */
    madvise(start, bytes, MADV_DONTFORK);
    VEC_PUSH(&programs->mappings, (struct mapping){start, bytes});
    return start;
}

static int pass_stack_on(void *state, void *stack, size_t size)
{
    const struct programs *programs = state;
    if (size >= sizeof(struct sleeper_stack))
        programs->take_stack(programs->stack_receiver, stack);
    return 0;
}

static bool open_maps(struct programs *programs)
{
    struct program_maps *maps = &programs->maps;
    maps->records = map_memory(programs, "ww_records", PROT_READ);
    maps->cpus = map_memory(programs, "ww_cpus", PROT_READ);
    maps->tables = map_memory(programs, "ww_tables", PROT_READ | PROT_WRITE);
    programs->stacks = ring_buffer__new(bpf_map__fd(map_named(programs, "ww_stacks")),
                                        pass_stack_on, programs, NULL);
    programs->look = bpf_program__fd(bpf_object__find_program_by_name(programs->object, "ww_look"));
    return maps->records && maps->cpus && maps->tables && programs->stacks;
}

static bool prepare(struct programs *programs, struct programs_plan plan, struct error *error)
{
    struct btf *kernel = btf__parse_raw("/sys/kernel/btf/vmlinux");
    if (!kernel)
        return FAIL(error, "the kernel has no BTF");
    const bool is_chosen = choose_programs(programs, kernel, error);
    configure(programs, plan, kernel);
    btf__free(kernel);
    return is_chosen;
}

struct programs *programs_load(struct programs_plan plan, struct error *error)
{
    struct programs *programs = mem_alloc(1, sizeof *programs);
    programs_quieten_library();
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "whywait");
    programs->object = mem_check(
        bpf_object__open_mem(BPF_OBJECT, (size_t)(BPF_OBJECT_END - BPF_OBJECT), &options));
    bool is_ready = prepare(programs, plan, error);
    if (is_ready && (bpf_object__load(programs->object) != 0 || !open_maps(programs)))
        is_ready = FAIL(error, "the kernel refuses BPF: %s", strerror(errno));
    malloc_trim(0); /* The kernel's description of itself took megabytes. */
    if (is_ready)
        return programs;
    programs_close(programs);
    return NULL;
}

const struct program_maps *programs_maps(const struct programs *programs)
{
    return &programs->maps;
}

uint32_t programs_available(const struct programs *programs)
{
    return programs->available;
}

uint32_t programs_attach(struct programs *programs, uint32_t hooks)
{
    uint32_t attached = hooks & programs->available;
    for (size_t i = 0; i < COUNT_OF(ROWS); i++) {
        if (!(attached & ROWS[i].hook) || programs->links[i])
            continue;
        programs->links[i] = bpf_program__attach(programs->loaded[i]);
        attached &= programs->links[i] ? UINT32_MAX : ~(uint32_t)ROWS[i].hook;
    }
    for (size_t i = COUNT_OF(ROWS); i-- > 0;) {
        if (attached & ROWS[i].hook)
            continue;
        bpf_link__destroy(programs->links[i]);
        programs->links[i] = NULL;
    }
    return attached;
}

void programs_list(struct programs *programs, int32_t pid, bool is_listed)
{
    if (pid < 0 || pid >= PID_LIMIT)
        return;
    __u64 *word = &programs->maps.tables->members[pid / 64];
    const uint64_t bit = UINT64_C(1) << pid % 64;
    if (is_listed)
        __atomic_fetch_or(word, bit, __ATOMIC_RELAXED);
    else
        __atomic_fetch_and(word, ~bit, __ATOMIC_RELAXED);
}

void programs_look(struct programs *programs, const struct socket_to_look_at *sockets, size_t count)
{
    struct tables *tables = programs->maps.tables;
    for (size_t done = 0; done < count; done += LOOKS_AT_ONCE) {
        memset(tables->looks, 0, sizeof tables->looks);
        memcpy(tables->looks, sockets + done, MIN(count - done, LOOKS_AT_ONCE) * sizeof *sockets);
        LIBBPF_OPTS(bpf_test_run_opts, options);
        bpf_prog_test_run_opts(programs->look, &options);
    }
}

void programs_take_stacks(struct programs *programs, stack_taker *take, void *receiver)
{
    programs->take_stack = take;
    programs->stack_receiver = receiver;
    ring_buffer__consume(programs->stacks);
}

uint64_t programs_misses(const struct programs *programs)
{
    uint64_t misses = 0;
    for (size_t i = 0; i < COUNT_OF(ROWS); i++) {
        struct bpf_prog_info info = {0};
        uint32_t size = sizeof info;
        if (programs->loaded[i] && !ROWS[i].may_miss &&
            bpf_obj_get_info_by_fd(bpf_program__fd(programs->loaded[i]), &info, &size) == 0)
            misses += info.recursion_misses;
    }
    return misses;
}

void programs_close(struct programs *programs)
{
    if (!programs)
        return;
    programs_attach(programs, 0);
    ring_buffer__free(programs->stacks);
    VEC_EACH (mapping, &programs->mappings)
        munmap(mapping->start, mapping->bytes);
    VEC_FREE(&programs->mappings);
    bpf_object__close(programs->object);
    free(programs);
}
