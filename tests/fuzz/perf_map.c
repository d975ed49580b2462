/* The reader of perf maps, which anybody can put in /tmp. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fuzz.h"
#include "symbols/perf_map.h"
#include "symbols/perf_map_mark.h"

/* Above any real one, so that the map is of no process. */
#define PID_BASE 5000000

static void name_each_line(const struct perf_map *map, const uint8_t *bytes, size_t size)
{
    struct names names = {0};
    for (size_t at = 0; at < size; at++) {
        if (at && bytes[at - 1] != '\n')
            continue;
        const struct label start = label("%.*s", (int)MIN(size - at, 16), bytes + at);
        const uint32_t line = perf_map_find(map, strtoull(start.text, NULL, 16));
        if (line)
            perf_map_name(map, line, &names, &(struct frame){0});
    }
    names_free(&names);
}

/* The file is read while it is still being written, as in a recording. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const int32_t pid = PID_BASE + getpid();
    const int fd = open(label("/tmp/perf-%d.map", pid).text, O_WRONLY | O_CREAT | O_EXCL,
                        S_IRUSR | S_IWUSR | PERF_MAP_MARK);
    struct perf_map *map = perf_map_new(pid);
    const size_t ends[] = {0, size / 2, size};
    for (size_t i = 1; i < COUNT_OF(ends); i++) {
        if (write(fd, bytes + ends[i - 1], ends[i] - ends[i - 1]) < 0)
            abort();
        perf_map_read(map);
    }
    close(fd);
    perf_map_remove_marked(pid, true);
    name_each_line(map, bytes, size);
    perf_map_free(map);
    return 0;
}
