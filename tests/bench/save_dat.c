/* Usage: save_dat INSTANCE CPUS >FILE. Drains a tracefs instance into a version 6 trace.dat.
 * trace-cmd could, but it also changes the global tracer's settings. */
#include <fcntl.h>
#include <glob.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PUT(type, value) fwrite(&(type){value}, sizeof(type), 1, stdout)

static void put_word(const char *word)
{
    fwrite(word, strlen(word) + 1, 1, stdout);
}

static void put_file(const char *path)
{
    static char text[1 << 16];
    FILE *file = fopen(path, "r");
    if (!file)
        exit(EXIT_FAILURE);
    const size_t size = fread(text, 1, sizeof text, file);
    PUT(uint64_t, size);
    fwrite(text, 1, size, stdout);
    fclose(file);
}

static void put_formats(const char *system, const char *pattern)
{
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0)
        exit(EXIT_FAILURE);
    put_word(system);
    PUT(uint32_t, (uint32_t)found.gl_pathc);
    for (size_t i = 0; i < found.gl_pathc; i++)
        put_file(found.gl_pathv[i]);
    globfree(&found);
}

static uint64_t put_pages(long cpu, size_t page)
{
    static char bytes[1 << 16];
    uint64_t size = 0;
    snprintf(bytes, sizeof bytes, "per_cpu/cpu%ld/trace_pipe_raw", cpu);
    const int fd = open(bytes, O_RDONLY | O_NONBLOCK);
    while (read(fd, bytes, page) > 0)
        size += fwrite(bytes, 1, page, stdout);
    close(fd);
    return size;
}

int main(int argc, char **argv)
{
    if (argc != 3 || chdir(argv[1]) != 0)
        return 2;
    const long cpus = atol(argv[2]);
    const long page = sysconf(_SC_PAGESIZE);
    put_word("\x17\x08\x44tracing6");
    PUT(uint8_t, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    PUT(uint8_t, sizeof(long));
    PUT(uint32_t, (uint32_t)page);
    put_word("header_page");
    put_file("events/header_page");
    put_word("header_event");
    put_file("events/header_event");
    PUT(uint32_t, 0); /* ftrace's own events */
    PUT(uint32_t, 2);
    put_formats("sched", "events/sched/sched_[sw][wa]*/format");
    put_formats("syscalls", "events/syscalls/sys_*_futex/format");
    PUT(uint32_t, 0); /* kallsyms */
    PUT(uint32_t, 0); /* printk formats */
    PUT(uint64_t, 0); /* task names */
    PUT(uint32_t, (uint32_t)cpus);
    put_word("flyrecord");
    const long places = ftell(stdout);
    uint64_t place[2] = {(uint64_t)((places + cpus * (long)sizeof place) / page + 1) * page, 0};
    for (long cpu = 0; cpu < cpus; cpu++, place[0] += place[1]) {
        fseek(stdout, (long)place[0], SEEK_SET);
        place[1] = put_pages(cpu, (size_t)page);
        fseek(stdout, places + cpu * (long)sizeof place, SEEK_SET);
        fwrite(place, sizeof place, 1, stdout);
    }
    return fclose(stdout) != 0;
}
