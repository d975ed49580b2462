#include "record/jvm/jvm_reader.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/runtimes/generated.h"
#include "record/jvm/agent/ring.h"
#include "record/jvm/jvm_objects.h"
#include "record/jvm/jvm_tasks.h"
#include "record/proc/proc.h"

#define RING_LINK "/memfd:" JVM_RING_NAME " (deleted)"
#define FRAMES_MAX (1 << 18)
/* A stack of running code stands for the time around it. This keeps that within the recorder's
 * fence. */
#define LOOK_BACK_MAX (25 * MILLISECOND)

struct jvm_reader {
    int32_t pid;
    bool in_container;
    int fd; /* holds the lock that keeps other recorders out */
    struct jvm_ring *ring;
    uint64_t position;
    struct trace *trace;
    struct symbols *symbols;
    struct map frames;     /* from the agent's id to a stack of that one frame */
    struct map outer_tids; /* by the tid in the JVM */
    bool threads_listed;   /* in this round */
    struct jvm_tasks *tasks;
};

static int open_ring(int32_t pid)
{
    DIR *folder = opendir(label("/proc/%d/fd", pid).text);
    int fd = -1;
    for (const struct dirent *entry; folder && fd < 0 && (entry = readdir(folder));) {
        char link[sizeof RING_LINK];
        if (readlinkat(dirfd(folder), entry->d_name, link, sizeof link) == sizeof link - 1 &&
            memcmp(link, RING_LINK, sizeof link - 1) == 0)
            fd = openat(dirfd(folder), entry->d_name, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    }
    if (folder)
        closedir(folder);
    return fd;
}

struct jvm_reader *jvm_reader_open(int32_t pid, struct trace *trace, struct symbols *symbols)
{
    const int fd = open_ring(pid);
    const int seals = fd >= 0 ? fcntl(fd, F_GET_SEALS) : -1;
    struct stat status;
    /* Unsealed, the program could shrink it, and reading it would kill us. */
    const bool is_sealed = seals >= 0 && seals & F_SEAL_SHRINK;
    const bool is_ring =
        is_sealed && fstat(fd, &status) == 0 && status.st_size == sizeof(struct jvm_ring);
    const bool usable = is_ring && flock(fd, LOCK_EX | LOCK_NB) == 0;
    void *ring =
        usable ? mmap(NULL, sizeof(struct jvm_ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
               : MAP_FAILED;
    if (ring == MAP_FAILED) {
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    const int32_t inner_pid = proc_status_number(pid, "NSpid");
    struct jvm_reader *reader = mem_alloc(1, sizeof *reader);
    *reader = (struct jvm_reader){
        pid, inner_pid && inner_pid != pid, fd, ring, .trace = trace, .symbols = symbols};
    reader->tasks = jvm_tasks_new(pid, trace, symbols);
    return reader;
}

/* 0 if it is no thread of this JVM. Outside a container, one that has ended is taken on trust. */
static int32_t outer_tid(struct jvm_reader *reader, int32_t tid)
{
    if (tid <= 0 || !reader->in_container)
        return MAX(tid, 0);
    if (!map_get(&reader->outer_tids, 0, (uint64_t)tid) && !reader->threads_listed) {
        struct ids tids = {0};
        proc_list_threads(reader->pid, &tids);
        VEC_EACH (outer, &tids)
            map_put(&reader->outer_tids, 0, (uint64_t)proc_status_number(*outer, "NSpid"),
                    (uint32_t)*outer);
        VEC_FREE(&tids);
        reader->threads_listed = true;
    }
    return (int32_t)map_get(&reader->outer_tids, 0, (uint64_t)tid);
}

static void define_frame(struct jvm_reader *reader, const struct jvm_note *note, char *text)
{
    struct names *names = &reader->trace->names;
    const char *signature = strsep(&text, " ");
    const char *method = strsep(&text, " ");
    /* The classes that stand for lambdas are glue, and their names differ in each run. */
    if (!text || strchr(signature, '.') || strstr(signature, "$$Lambda") ||
        reader->frames.count >= FRAMES_MAX)
        return;
    const struct frame frame = {
        .function =
            names_intern(names, label("%s.%s", jvm_class_name(signature).text, method).text),
        .module = names_intern(names, JAVA_MODULE),
        .file = names_intern(names, text),
        .line = note->line};
    map_put(&reader->frames, 0, note->id, stacks_add(&reader->trace->stacks, &frame));
}

static stack_id stack_of(struct jvm_reader *reader, const union jvm_note_words *whole)
{
    stack_id stack = 0;
    for (size_t i = whole->note.frame_count; i-- > 0;)
        stack = symbols_raw_known(reader->symbols, stack,
                                  map_get(&reader->frames, 0, whole->words[JVM_HEAD_WORDS + i]));
    return stack;
}

static void add_event(struct jvm_reader *reader, const union jvm_note_words *whole,
                      const char *text, struct events *out)
{
    static const enum managed_step STEPS[] = {
        [JVM_NOTE_NAME] = MANAGED_NAME,         [JVM_NOTE_WAIT] = MANAGED_WAIT,
        [JVM_NOTE_WAIT_END] = MANAGED_WAIT_END, [JVM_NOTE_FOUND] = MANAGED_FOUND,
        [JVM_NOTE_RUNNING] = MANAGED_RUNNING,   [JVM_NOTE_COLLECTION] = MANAGED_COLLECTED};
    const struct jvm_note *note = &whole->note;
    const int32_t tid = outer_tid(reader, note->tid);
    /* The main thread gets this name once main has returned. */
    const bool renames_main = note->type == JVM_NOTE_NAME && strcmp(text, "DestroyJavaVM") == 0;
    if (!tid || note->type >= COUNT_OF(STEPS) || renames_main)
        return;
    struct event *event = events_add(out, EVENT_MANAGED, note->time, tid);
    event->pid = reader->pid;
    event->stack = stack_of(reader, whole);
    event->managed.step = STEPS[note->type];
    event->managed.since = CLAMP(note->since, 0, note->time);
    event->managed.holder = outer_tid(reader, note->holder);
    if (note->type == JVM_NOTE_RUNNING) {
        const nanos interval = note->time - event->managed.since;
        event->time -= MIN(interval / 2, LOOK_BACK_MAX);
        event->managed.until = note->time + interval;
    } else if (note->type == JVM_NOTE_NAME || note->type == JVM_NOTE_COLLECTION) {
        event->managed.object.label =
            names_intern(&reader->trace->names, note->type == JVM_NOTE_NAME ? text : "the JVM");
    } else if (note->type != JVM_NOTE_WAIT_END) {
        event->managed.object = jvm_object_of(&reader->trace->names, note, text);
    }
}

static void add_task_events(struct jvm_reader *reader, const union jvm_note_words *whole,
                            const char *text, nanos since, struct events *out)
{
    struct jvm_note note = whole->note;
    note.tid = outer_tid(reader, note.tid);
    note.holder = outer_tid(reader, note.holder);
    note.time = MAX(note.time, since);
    note.since = CLAMP(note.since, since, note.time);
    jvm_tasks_take(reader->tasks, &note, text, stack_of(reader, whole), out);
}

/* False if the next note is not complete, or makes no sense. */
static bool take_note(struct jvm_reader *reader, union jvm_note_words *whole)
{
    _Atomic uint64_t *words = reader->ring->words;
    whole->words[0] = words[reader->position % JVM_RING_WORDS];
    const struct jvm_note *note = &whole->note;
    if (note->frame_count > JVM_FRAMES_MAX || note->text_bytes > JVM_TEXT_BYTES ||
        note->words != JVM_HEAD_WORDS + note->frame_count + (note->text_bytes + 7U) / 8)
        return false;
    for (size_t i = 0; i < note->words; i++) {
        _Atomic uint64_t *word = &words[reader->position++ % JVM_RING_WORDS];
        if (i)
            whole->words[i] = atomic_load_explicit(word, memory_order_relaxed);
        atomic_store_explicit(word, 0, memory_order_relaxed);
    }
    return true;
}

void jvm_reader_drain(struct jvm_reader *reader, nanos since, struct events *out)
{
    const uint64_t end = reader->position + JVM_RING_WORDS;
    const nanos latest = nanos_now() + SECOND; /* A later time is of another time namespace. */
    union jvm_note_words whole;
    reader->threads_listed = false;
    while (reader->position < end && take_note(reader, &whole)) {
        char text[JVM_TEXT_BYTES + 1];
        memcpy(text, &whole.words[JVM_HEAD_WORDS + whole.note.frame_count], whole.note.text_bytes);
        text[whole.note.text_bytes] = '\0';
        if (whole.note.type == JVM_NOTE_FRAME)
            define_frame(reader, &whole.note, text);
        else if (whole.note.type >= JVM_NOTE_TASK_NAME && whole.note.time < latest)
            add_task_events(reader, &whole, text, since, out);
        else if (whole.note.time >= since && whole.note.time < latest)
            add_event(reader, &whole, text, out);
    }
    reader->ring->read = reader->position;
    reader->ring->rounds++;
    if (reader->ring->dropped)
        reader->trace->counters[COUNTER_MISSING_EVIDENCE] |= EVIDENCE_JAVA_NOTES;
}

void jvm_reader_end_round(struct jvm_reader *reader, nanos until, bool is_last, struct events *out)
{
    jvm_tasks_end_round(reader->tasks, until, is_last, out);
}

void jvm_reader_restate(const struct jvm_reader *reader, nanos since, struct events *out)
{
    jvm_tasks_restate(reader->tasks, since, out);
}

void jvm_reader_close(struct jvm_reader *reader)
{
    if (!reader)
        return;
    reader->ring->ended = true;
    munmap(reader->ring, sizeof *reader->ring);
    close(reader->fd);
    map_free(&reader->frames);
    map_free(&reader->outer_tids);
    jvm_tasks_free(reader->tasks);
    free(reader);
}
