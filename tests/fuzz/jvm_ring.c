/* The reader of the JVM agent's ring, into which the recorded program can write anything. This
 * process stands for the JVM. The sample has a note of each kind. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "patch.h"
#include "record/jvm/agent/ring.h"
#include "record/jvm/jvm_reader.h"

#define SAMPLE_WORDS 256
#define FRAME_ID 7

struct sample {
    uint64_t words[SAMPLE_WORDS];
    size_t count;
};

static struct jvm_ring *make_ring(void)
{
    const int fd = memfd_create(JVM_RING_NAME, MFD_ALLOW_SEALING);
    if (ftruncate(fd, sizeof(struct jvm_ring)) != 0 || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) != 0)
        abort();
    return mmap(NULL, sizeof(struct jvm_ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

static void add_note(struct sample *sample, enum jvm_note_type type, enum jvm_wait wait,
                     const char *text)
{
    union jvm_note_words whole = {.words = {0}};
    const uint8_t frames = type != JVM_NOTE_FRAME;
    whole.note =
        (struct jvm_note){.words = (uint16_t)(JVM_HEAD_WORDS + frames + (strlen(text) + 7) / 8),
                          .text_bytes = (uint16_t)strlen(text),
                          .frame_count = frames,
                          .type = type,
                          .wait = wait,
                          .tid = 2,
                          .holder = 3,
                          .time = 2 * MILLISECOND,
                          .since = MILLISECOND,
                          .id = FRAME_ID,
                          .task = 1 + sample->count % 2};
    whole.words[JVM_HEAD_WORDS] = FRAME_ID;
    memcpy(&whole.words[JVM_HEAD_WORDS + frames], text, whole.note.text_bytes);
    memcpy(&sample->words[sample->count], whole.words, whole.note.words * sizeof(uint64_t));
    sample->count += whole.note.words;
}

static struct sample make_sample(void)
{
    struct sample sample = {0};
    add_note(&sample, JVM_NOTE_FRAME, JVM_WAIT_UNKNOWN, "Lshop/Cart; add Cart.java");
    add_note(&sample, JVM_NOTE_NAME, JVM_WAIT_UNKNOWN, "worker");
    add_note(&sample, JVM_NOTE_WAIT, JVM_WAIT_MONITOR, "class Lshop/Cart;");
    add_note(&sample, JVM_NOTE_WAIT_END, JVM_WAIT_UNKNOWN, "");
    add_note(&sample, JVM_NOTE_FOUND, JVM_WAIT_PARK, "Ljava/util/concurrent/Semaphore$Sync;");
    for (int type = JVM_NOTE_TASK_NAME; type < JVM_NOTE_TYPE_COUNT; type++)
        add_note(&sample, (enum jvm_note_type)type, JVM_WAIT_PARK,
                 "Ljava/util/concurrent/Semaphore$Sync;");
    add_note(&sample, JVM_NOTE_COLLECTION, JVM_WAIT_UNKNOWN, "");
    add_note(&sample, JVM_NOTE_RUNNING, JVM_WAIT_UNKNOWN, "");
    return sample;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static struct jvm_ring *ring;
    ring = ring ? ring : make_ring();
    struct sample sample = make_sample();
    patch_sample(sample.words, sizeof sample.words, bytes, size);
    for (size_t i = 0; i < SAMPLE_WORDS; i++)
        ring->words[i] = sample.words[i];

    struct trace trace = {0};
    trace_init(&trace);
    struct symbols symbols = {0};
    struct events raw = {0};
    struct events named = {0};
    struct jvm_reader *reader = mem_check(jvm_reader_open(getpid(), &trace, &symbols));
    jvm_reader_drain(reader, 0, &raw);
    jvm_reader_end_round(reader, SECOND, true, &raw);
    jvm_reader_close(reader);
    symbols_resolve(&symbols, &trace, raw.items, raw.count, &named);
    patch_check_sample(size, &trace, named.count ? VEC_LAST(&named)->stack : 0,
                       "shop.Cart.add Cart.java:0");
    VEC_FREE(&raw);
    VEC_FREE(&named);
    symbols_free(&symbols);
    trace_free(&trace);
    return 0;
}
