/* Usage: fragile NAME. Programs that a careless library would harm. Each prints the same and exits
 * with 0, whether or not it is recorded. */
#include <alloca.h>
#include <errno.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <semaphore.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "example.h"

#define PAGE 4096
#define ON_CALL(name, verdict)                                                                     \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET | BPF_K, verdict)
#define ALLOW(name) ON_CALL(name, SECCOMP_RET_ALLOW)
#define LOAD_NUMBER BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))
#define PROGRAM(rules) (&(struct sock_fprog){sizeof(rules) / sizeof *(rules), rules})

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void say(const char *line)
{
    if (write(STDOUT_FILENO, line, strlen(line)) < 0)
        abort();
}

static void *contend(void *unused)
{
    for (int i = 0; i < 3; i++) {
        pthread_mutex_lock(&lock); /* sandboxed */
        usleep(2000);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

/* It allows only what the C library needs to run a thread, to sleep and to write. */
static void in_filter(void (*install)(const struct sock_fprog *))
{
    struct sock_filter rules[] = {LOAD_NUMBER,
                                  ALLOW(write),
                                  ALLOW(futex),
                                  ALLOW(clock_nanosleep),
                                  ALLOW(clock_gettime),
                                  ALLOW(clone),
                                  ALLOW(clone3),
                                  ALLOW(rseq),
                                  ALLOW(set_robust_list),
                                  ALLOW(rt_sigprocmask),
                                  ALLOW(madvise),
                                  ALLOW(exit),
                                  ALLOW(exit_group),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    pthread_t thread;
    run_team("first", 1, contend); /* It leaves a stack for the next. */
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    install(PROGRAM(rules));
    pthread_create(&thread, NULL, contend, NULL);
    contend(NULL);
    pthread_join(thread, NULL);
    say("ok\n");
}

static void install_by_prctl(const struct sock_fprog *program)
{
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program) != 0)
        abort();
}

/* No wrapper can see this. */
static void install_by_instruction(const struct sock_fprog *program)
{
#ifdef __x86_64__
    long result = SYS_seccomp;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"((long)SECCOMP_SET_MODE_FILTER), "S"(0L), "d"(program)
                     : "rcx", "r11", "memory");
    if (result != 0)
        abort();
#else
    install_by_prctl(program);
#endif
}

static void filter(void)
{
    in_filter(install_by_prctl);
}

static void unseen_filter(void)
{
    in_filter(install_by_instruction);
}

static void inherited_filter(void)
{
    struct sock_filter rules[] = {LOAD_NUMBER, ON_CALL(shmctl, SECCOMP_RET_KILL_PROCESS),
                                  ON_CALL(shmat, SECCOMP_RET_KILL_PROCESS),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    install_by_instruction(PROGRAM(rules));
    execlp("echo", "echo", "ok", NULL);
}

static void strict(void)
{
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
    say("ok\n");
    syscall(SYS_exit, 0);
}

APART static void nap(int pages)
{
    volatile char *room = alloca(pages * PAGE + 16);
    *room = 0;
    usleep(1);
    *room = 1;
}

static void run_coroutine(char *stack, size_t size, int pages)
{
    static ucontext_t outer;
    static ucontext_t inner;
    getcontext(&inner);
    inner.uc_stack = (stack_t){stack, 0, size};
    inner.uc_link = &outer;
    makecontext(&inner, (void (*)(void))nap, 1, pages);
    swapcontext(&outer, &inner);
}

/* Their stacks are unmapped and mapped again, smaller. The last is a part of the thread's own. */
static void coroutines(void)
{
    char *stack = mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int pages = 8; pages >= 0; pages--) {
        const size_t size = (size_t)(pages + 8) * PAGE;
        mprotect(stack, size, PROT_READ | PROT_WRITE);
        run_coroutine(stack, size, pages);
        mprotect(stack, size, PROT_NONE);
    }
    _Alignas(PAGE) char carved[5 * PAGE];
    mprotect(carved + 4 * PAGE, PAGE, PROT_NONE);
    run_coroutine(carved, 4 * PAGE, 0);
    mprotect(carved + 4 * PAGE, PAGE, PROT_READ | PROT_WRITE);
    say("ok\n");
}

static void *take_and_tell(void *unused)
{
    puts(strerror(pthread_mutex_lock(&lock)));
    return unused;
}

/* A robust mutex that is not recoverable must refuse every later lock. */
static void robust(void)
{
    pthread_mutexattr_t how;
    pthread_mutexattr_init(&how);
    pthread_mutexattr_setrobust(&how, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&lock, &how);
    run_team("dying", 1, take_and_tell);
    take_and_tell(NULL);
    pthread_mutex_unlock(&lock);
    take_and_tell(NULL);
    run_team("later", 1, take_and_tell);
    take_and_tell(NULL);
}

static void *fill_stack(void *unused)
{
    const size_t size = 11000;
    volatile char *bytes = alloca(size);
    for (size_t i = size; i-- > 0;)
        bytes[i] = 0;
    say("ok\n");
    return unused;
}

static void tiny_stack(void)
{
    pthread_t thread;
    pthread_attr_t how;
    say(""); /* Binding a function takes far more stack than calling it. */
    pthread_attr_init(&how);
    pthread_attr_setstacksize(&how, PTHREAD_STACK_MIN);
    if (pthread_create(&thread, &how, fill_stack, NULL) == 0)
        pthread_join(thread, NULL);
}

static void locked_memory(void)
{
    puts(mlockall(MCL_CURRENT | MCL_FUTURE) == 0 ? "locked" : strerror(errno));
    usleep(30000); /* locked */
    FILE *status = fopen("/proc/self/status", "re");
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (strncmp(line, "VmLck:", strlen("VmLck:")) == 0)
            puts(atoi(line + strlen("VmLck:")) < 8192 ? "under 8 MB" : line);
}

/* Each way to set the limit has a child of its own. */
static void address_limit(void)
{
    const struct rlimit limit = {64 << 20, 64 << 20};
    for (int way = 0; way < 3; way++) {
        if (fork() == 0) {
            if (way == 0)
                setrlimit(RLIMIT_AS, &limit);
            else if (way == 1)
                prlimit(getpid(), RLIMIT_AS, &limit, NULL);
            else
                syscall(SYS_prlimit64, 0, RLIMIT_AS, &limit, NULL);
            usleep(1000);
            const void *room = mmap(NULL, 32 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            say(room == MAP_FAILED ? "no room\n" : "room\n");
            _exit(0);
        }
        wait(NULL);
    }
}

/* Some calls refuse a bad argument even when the lock is free. */
static void errors(void)
{
    const struct timespec bad = {0, -1};
    pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
    pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    sem_t empty;
    sem_init(&empty, 0, 0);
    errno = EDOM;
    printf("%d\n", pthread_mutex_clocklock(&lock, CLOCK_THREAD_CPUTIME_ID, &(struct timespec){0}));
    printf("%d\n", pthread_rwlock_timedrdlock(&table, &bad));
    printf("%d\n", pthread_rwlock_clockwrlock(&table, CLOCK_MONOTONIC, &bad));
    printf("%d\n", pthread_mutex_unlock(&checked));
    printf("%d\n", pthread_mutex_lock(&checked));
    printf("%d\n", pthread_mutex_lock(&checked));
    printf("%d\n", pthread_join(pthread_self(), NULL));
    printf("%d\n", sem_timedwait(&empty, &(struct timespec){0}) ? errno : 0);
    printf("%d\n", read(-1, &empty, 1) ? errno : 0);
    errno = EDOM;
    printf("%d\n", usleep(1) == 0 ? errno : 0);
}

static void *wait_for_ever(void *unused)
{
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&lock);
    pthread_cleanup_push((void (*)(void *))say, "cleaned up\n");
    pthread_cond_wait(&never, &lock); // NOLINT(bugprone-spuriously-wake-up-functions)
    pthread_cleanup_pop(false);
    return unused;
}

static void cancel(void)
{
    const pthread_t thread = start("waiter", -1, wait_for_ever);
    usleep(2000);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
}

static pthread_cond_t ready = PTHREAD_COND_INITIALIZER;
static int produced;

static void *produce(void *unused)
{
    for (int i = 0; i < 10; i++) {
        usleep(500);
        pthread_mutex_lock(&lock);
        produced++;
        pthread_mutex_unlock(&lock);
        pthread_cond_signal(&ready);
    }
    return unused;
}

/* A sanitizer that misses the wait for the condition reports a race. */
static void hand_over(void)
{
    const pthread_t producer = start("producer", -1, produce);
    pthread_mutex_lock(&lock);
    while (produced < 10)
        pthread_cond_wait(&ready, &lock);
    pthread_mutex_unlock(&lock);
    pthread_join(producer, NULL);
    say("ok\n");
}

/* The C library is not told of this child. */
static void bare_fork(void)
{
    if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) {
        say("child\n");
        _exit(0);
    }
    wait(NULL);
    say("parent\n");
}

/* Before glibc 2.3.2 a condition was one pointer, and programs linked then still get that kind. */
#if defined __x86_64__ && defined __GLIBC__
__asm__(".symver old_cond_init, pthread_cond_init@GLIBC_2.2.5");
__asm__(".symver old_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");
int old_cond_init(void **condition, const pthread_condattr_t *how);
int old_cond_timedwait(void **condition, pthread_mutex_t *mutex, const struct timespec *until);

static void old_versions(void)
{
    void *words[6] = {NULL, "intact"};
    old_cond_init(words, NULL);
    pthread_mutex_lock(&lock);
    puts(strerror(old_cond_timedwait(words, &lock, &(struct timespec){0})));
    puts(words[1] ? words[1] : "overwritten");
}
#else
static void old_versions(void)
{
    puts("none");
}
#endif

static void *use_wrappers(void *unused)
{
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&lock);
    pthread_mutex_timedlock(&lock, &(struct timespec){0});
    pthread_cond_timedwait(&never, &lock, &(struct timespec){0});
    pthread_mutex_unlock(&lock);
    usleep(1);
    say("");
    return unused;
}

/* Unlike the others, it prints a number that differs: the bytes of stack that a thread touched. */
static void stack_use(void)
{
    static _Alignas(PAGE) char stack[1 << 18];
    pthread_t thread;
    pthread_attr_t how;
    use_wrappers(NULL); /* It binds them. */
    memset(stack, 'x', sizeof stack);
    pthread_attr_init(&how);
    pthread_attr_setstack(&how, stack, sizeof stack);
    pthread_create(&thread, &how, use_wrappers, NULL);
    pthread_join(thread, NULL);
    printf("%zu\n", sizeof stack - strspn(stack, "x"));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } PROGRAMS[] = {{"filter", filter},
                    {"unseen_filter", unseen_filter},
                    {"inherited_filter", inherited_filter},
                    {"strict", strict},
                    {"coroutines", coroutines},
                    {"robust", robust},
                    {"tiny_stack", tiny_stack},
                    {"locked_memory", locked_memory},
                    {"address_limit", address_limit},
                    {"errors", errors},
                    {"cancel", cancel},
                    {"hand_over", hand_over},
                    {"bare_fork", bare_fork},
                    {"old_versions", old_versions},
                    {"stack_use", stack_use}};
    for (size_t i = 0; argc > 1 && i < sizeof PROGRAMS / sizeof *PROGRAMS; i++) {
        if (strcmp(argv[1], PROGRAMS[i].name) == 0) {
            PROGRAMS[i].run();
            return EXIT_SUCCESS;
        }
    }
    return EXIT_FAILURE;
}
