/* Usage: attach PROTOCOL ADDRESS CONNECTIONS A_SECOND SERVER_PID SECONDS RECORDER...
 *
 * Measures what a recorder costs a server. The load never stops; A_SECOND is 0 to saturate. Slices
 * with the recorder and with a placebo come in random order, and each is compared with the slice
 * just after it, which has neither. A virtual machine's speed drifts, so no other is near enough.
 * SLICE_US in the environment makes them longer. It prints one line of JSON.
 *
 * With no recorder, it only puts the load on, and prints what its clients measured. */
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "saturate.h"

#define SLICE_US 100000
/* For the recorder to find what it can afford, and for the kernel to clear up after it. */
#define SETTLE_US 400000
#define CLEAR_UP_US 10000
#define SLICES_MAX 1024
#define LENGTHS_MAX 20000000

struct slice {
    double cpu_a_request, requests_a_second, getppid_ns;
    double recorder_cpu; /* as a part of one CPU */
};

struct comparisons {
    double cpu[SLICES_MAX], rate[SLICES_MAX], getppid[SLICES_MAX], recorder[SLICES_MAX];
    size_t count;
};

static cpu_set_t all_cpus;

static int64_t cpu_of_process(pid_t pid)
{
    clockid_t clock = 0;
    struct timespec used = {0};
    if (clock_getcpuclockid(pid, &clock) == 0)
        clock_gettime(clock, &used);
    return used.tv_sec * 1000000000 + used.tv_nsec;
}

/* With its children's. */
static int64_t cpu_of_family(pid_t pid)
{
    char text[4096];
    snprintf(text, sizeof text, "/proc/%d/task/%d/children", pid, pid);
    FILE *children = fopen(text, "re");
    int64_t used = cpu_of_process(pid);
    char *at = children ? fgets(text, sizeof text, children) : NULL;
    for (pid_t child; at && (child = (pid_t)strtol(at, &at, 10));)
        used += cpu_of_process(child);
    if (children)
        fclose(children);
    return used;
}

/* The least of a few short bursts, which are too short for a recorder to react to. */
static double time_getppid(void)
{
    enum {
        BURSTS = 5,
        CALLS = 100
    };
    double least = INFINITY;
    for (int burst = 0; burst < BURSTS; burst++) {
        const int64_t began = now_ns();
        for (int call = 0; call < CALLS; call++)
            syscall(SYS_getppid);
        least = fmin(least, (double)(now_ns() - began) / CALLS);
    }
    return least;
}

static struct slice measure(const struct load *load, pid_t server, pid_t recorder)
{
    const int64_t own = recorder ? cpu_of_family(recorder) : 0;
    const int64_t cpu = cpu_of_family(server);
    const int64_t answers = load->answers;
    const int64_t began = now_ns();
    const char *chosen = getenv("SLICE_US");
    usleep(chosen ? (useconds_t)atoi(chosen) : SLICE_US);
    const double used = (double)(cpu_of_family(server) - cpu);
    const double answered = (double)(load->answers - answers);
    const double length = (double)(now_ns() - began);
    return (struct slice){used / answered, answered * 1e9 / length, time_getppid(),
                          recorder ? (double)(cpu_of_family(recorder) - own) / length : 0};
}

/* Returns once it has said that it records. */
static pid_t start_recorder(char **command, FILE **messages)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        err(1, "pipe");
    const pid_t pid = fork();
    if (!pid) {
        sched_setaffinity(0, sizeof all_cpus, &all_cpus);
        dup2(ends[1], STDERR_FILENO);
        execvp(*command, command);
        _exit(1);
    }
    close(ends[1]);
    *messages = fdopen(ends[0], "r");
    for (char line[1024] = ""; !strstr(line, "Ctrl-C");)
        if (!fgets(line, sizeof line, *messages))
            errx(1, "%s did not record: %s", *command, line);
    return pid;
}

/* It is killed, since to save its recording would only take time from the next slice. */
static struct slice measure_with(const struct load *load, pid_t server, char **command)
{
    FILE *messages = NULL;
    const pid_t recorder = start_recorder(command, &messages);
    usleep(SETTLE_US);
    const struct slice slice = measure(load, server, recorder);
    kill(recorder, SIGKILL);
    waitpid(recorder, NULL, 0);
    fclose(messages);
    usleep(CLEAR_UP_US);
    return slice;
}

static int ascending(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static double quantile(double *values, size_t count, double part)
{
    qsort(values, count, sizeof *values, ascending);
    const double place = (double)(count - 1) * part;
    return (values[(size_t)floor(place)] + values[(size_t)ceil(place)]) / 2;
}

/* The error is that of a median, reckoned from the quartiles. */
static void print_medians(const char *name, struct comparisons *all)
{
    const double spread =
        quantile(all->cpu, all->count, 0.75) - quantile(all->cpu, all->count, 0.25);
    printf(
        "\"%s\": {\"slices\": %zu, \"cpu_percent\": %.1f, \"error\": %.1f, \"rate_percent\": %.1f, "
        "\"getppid_ns\": %.0f, \"own_cpu_percent\": %.1f}, ",
        name, all->count, quantile(all->cpu, all->count, 0.5),
        0.93 * spread / sqrt((double)all->count), quantile(all->rate, all->count, 0.5),
        quantile(all->getppid, all->count, 0.5), quantile(all->recorder, all->count, 0.5));
}

static void compare(const struct load *load, pid_t server, int64_t until, char **command)
{
    static char *placebo[] = {"sh", "-c", "echo Ctrl-C >&2; exec sleep 60", NULL};
    static struct comparisons real, fake;
    struct slice after = {0};
    usleep(SETTLE_US);
    while ((now_ns() < until || !real.count || !fake.count) &&
           real.count + fake.count < SLICES_MAX) {
        const bool is_real = random() % 3;
        const struct slice with = measure_with(load, server, is_real ? command : placebo);
        after = measure(load, server, 0);
        struct comparisons *all = is_real ? &real : &fake;
        all->cpu[all->count] = 100 * (with.cpu_a_request / after.cpu_a_request - 1);
        all->rate[all->count] = 100 * (with.requests_a_second / after.requests_a_second - 1);
        all->getppid[all->count] = with.getppid_ns - after.getppid_ns;
        all->recorder[all->count++] = 100 * with.recorder_cpu;
    }
    printf("{");
    print_medians("recorded", &real);
    print_medians("placebo", &fake);
    printf("\"requests_a_second\": %.0f, \"cpu_ns\": %.0f}\n", after.requests_a_second,
           after.cpu_a_request);
}

static int shorter_first(const void *left, const void *right)
{
    return (*(const int64_t *)left > *(const int64_t *)right) -
           (*(const int64_t *)left < *(const int64_t *)right);
}

static void print_lengths(struct load *load)
{
    const int64_t count = load->answers < load->lengths_max ? load->answers : load->lengths_max;
    qsort(load->lengths, (size_t)count, sizeof *load->lengths, shorter_first);
    printf("{\"requests\": %ld, \"p50_ns\": %ld, \"p99_ns\": %ld, \"max_ns\": %ld}\n",
           (long)load->answers, load->lengths[count / 2], load->lengths[count * 99 / 100],
           load->lengths[count - 1]);
}

/* The server is on the first CPU, so the load takes the last. The recorder may run anywhere.
 * We share the server's, since the kernel brings its account up to date when we take its place. */
int main(int count, char **words)
{
    if (count < 7 || atoi(words[3]) < 1 || atoi(words[3]) > CONNECTIONS_MAX)
        errx(2,
             "usage: attach PROTOCOL ADDRESS CONNECTIONS A_SECOND SERVER_PID SECONDS RECORDER...");
    static struct load load;
    load = (struct load){words[1], words[2], atoi(words[3]),
                         .pause_ns = atoi(words[4]) ? 1000000000 / atoi(words[4]) : 0};
    if (!words[7]) {
        load.lengths_max = LENGTHS_MAX;
        load.lengths = calloc(LENGTHS_MAX, sizeof *load.lengths);
    }
    srandom((unsigned)now_ns());
    cpu_set_t last = {0};
    CPU_SET((size_t)sysconf(_SC_NPROCESSORS_ONLN) - 1, &last);
    pthread_t client;
    pthread_create(&client, NULL, run_load, &load);
    pthread_setaffinity_np(client, sizeof last, &last);
    cpu_set_t first = {0};
    CPU_SET(0, &first);
    sched_getaffinity(0, sizeof all_cpus, &all_cpus);
    sched_setaffinity(0, sizeof first, &first);
    const int64_t length = (int64_t)(strtod(words[6], NULL) * 1e9);
    if (words[7])
        compare(&load, atoi(words[5]), now_ns() + length, words + 7);
    else
        usleep((useconds_t)(length / 1000));
    load.should_stop = true;
    pthread_join(client, NULL);
    if (!words[7])
        print_lengths(&load);
    return 0;
}
