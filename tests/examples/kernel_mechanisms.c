/* Time that goes to the kernel's own mechanisms. The first argument chooses one, and a second
 * argument "fixed" does the same work in the way that whywait advises. */
#include <fcntl.h>
#include <linux/membarrier.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "example.h"

#define PAGE 4096
#define MEGABYTE ((size_t)1 << 20)
#define DESCRIPTORS 4000

static bool fixed;

static void check(bool succeeded)
{
    if (!succeeded)
        exit(EXIT_FAILURE);
}

static char *map_memory(size_t size, int advice)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(memory != MAP_FAILED);
    madvise(memory, size, advice);
    return memory;
}

APART static void touch_pages(volatile char *memory, size_t size)
{
    for (size_t at = 0; at < size; at += PAGE)
        memory[at] = 1;
}

static void *open_descriptors(void *unused)
{
    for (int i = 0; i < DESCRIPTORS - 10; i++)
        check(dup(STDERR_FILENO) >= 0);
    return unused;
}

/* Only a table that threads share has to wait. */
static void grow_descriptor_table(void)
{
    check(setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTORS, DESCRIPTORS}) == 0);
    if (fixed)
        close(dup2(STDERR_FILENO, DESCRIPTORS - 1));
    pthread_join(start("opener", -1, open_descriptors), NULL);
}

APART static void publish_changes(void)
{
    const int command = fixed ? MEMBARRIER_CMD_PRIVATE_EXPEDITED : MEMBARRIER_CMD_GLOBAL;
    check(syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0);
    for (int i = 0; i < 30; i++) {
        work(3000);
        check(syscall(SYS_membarrier, command, 0, 0) == 0);
    }
}

APART static void build_tables(void)
{
    const size_t size = 16 * MEGABYTE;
    char *memory = map_memory(size, MADV_NOHUGEPAGE);
    for (int i = 0; i < 100; i++) {
        touch_pages(memory, size);
        work(fixed ? 4000 : 500);
        if (!fixed)
            madvise(memory, size, MADV_DONTNEED);
    }
}

APART static void run_helper(void)
{
    char *const arguments[] = {"true", NULL};
    pid_t child = 0;
    if (fixed) {
        check(posix_spawnp(&child, *arguments, NULL, NULL, arguments, environ) == 0);
    } else if ((child = fork()) == 0) {
        execvp(*arguments, arguments);
        _exit(EXIT_FAILURE);
    }
    check(waitpid(child, NULL, 0) == child);
}

static void run_helpers(void)
{
    const size_t size = 256 * MEGABYTE;
    touch_pages(map_memory(size, MADV_NOHUGEPAGE), size);
    for (int i = 0; i < 200; i++) {
        run_helper();
        work(fixed ? 8000 : 0);
    }
}

/* Takes nearly all free memory, and gives back every other page of it. It is meant for a small
 * emulated machine, and refuses any other. */
static void fragment_memory(void)
{
    const size_t size = (size_t)sysconf(_SC_AVPHYS_PAGES) * PAGE - 40 * MEGABYTE;
    check(size < 1024 * MEGABYTE);
    char *memory = map_memory(size, MADV_NOHUGEPAGE);
    touch_pages(memory, size);
    for (size_t at = 0; at + PAGE < size; at += (size_t)2 * PAGE)
        madvise(memory + at, PAGE, MADV_DONTNEED);
    check(write(STDOUT_FILENO, "\n", 1) == 1);
    pause();
}

APART static void fill_heap(void)
{
    const size_t size = 128 * MEGABYTE;
    touch_pages(map_memory(size, fixed ? MADV_NOHUGEPAGE : MADV_HUGEPAGE), size);
}

/* The file "data" is read once, a page at a time. */
APART static void scan_mapped_file(void)
{
    const int file = open("data", O_RDONLY);
    const size_t size = (size_t)lseek(file, 0, SEEK_END);
    const volatile char *memory = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
    check(memory != MAP_FAILED);
    madvise((void *)memory, size, MADV_RANDOM);
    for (size_t at = 0; at < size; at += PAGE) {
        (void)memory[at];
        work(20);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } MECHANISMS[] = {{"descriptors", grow_descriptor_table},
                      {"rcu", publish_changes},
                      {"faults", build_tables},
                      {"fork", run_helpers},
                      {"fragment", fragment_memory},
                      {"huge", fill_heap},
                      {"mapped", scan_mapped_file}};
    fixed = is_fixed(argc - 1, argv + 1);
    use_cpus(1);
    for (size_t i = 0; argc > 1 && i < sizeof MECHANISMS / sizeof *MECHANISMS; i++)
        if (strcmp(argv[1], MECHANISMS[i].name) == 0)
            MECHANISMS[i].run();
}
