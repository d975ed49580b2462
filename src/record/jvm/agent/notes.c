/* Writes notes into the ring. Nothing here locks, so it is safe inside a collection. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "record/jvm/agent/agent.h"

/* A recorder that is saving a store may read nothing for a while. One that was killed never will.
 */
#define READER_PATIENCE (30000 * MILLISECOND)
/* Each budget gets one part in this many of the time, and may be this far ahead of it. */
#define BUDGET_SHARE 100
#define BUDGET_BURST (1000 * MILLISECOND)
#define KNOWN_FRAMES 16384

static struct jvm_ring *ring;
static _Atomic bool on;
static int ring_fd = -1; /* open until the recorder has found it */
static uint32_t last_rounds;
static int64_t last_heard;
/* The frames that the recorder has been told of. One that is pushed out is only told again. */
static _Atomic uint64_t known_frames[KNOWN_FRAMES];

int64_t notes_now(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

static void close_descriptor(void)
{
    if (ring_fd >= 0)
        close(ring_fd);
    ring_fd = -1;
}

bool notes_open(void)
{
    ring_fd = (int)syscall(SYS_memfd_create, JVM_RING_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    const bool sized = ring_fd >= 0 && ftruncate(ring_fd, sizeof *ring) == 0 &&
                       fcntl(ring_fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0;
    void *mapped = sized ? mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED, ring_fd, 0)
                         : MAP_FAILED;
    if (mapped == MAP_FAILED) {
        close_descriptor();
        return false;
    }
    for (size_t i = 0; i < KNOWN_FRAMES; i++)
        atomic_store_explicit(&known_frames[i], 0, memory_order_relaxed);
    ring = mapped;
    last_rounds = 0;
    last_heard = notes_now();
    on = true;
    return true;
}

bool notes_are_on(void)
{
    return on;
}

bool notes_are_wanted(void)
{
    if (ring->rounds != last_rounds) {
        last_rounds = ring->rounds;
        last_heard = notes_now();
        close_descriptor();
    }
    return !ring->ended && notes_now() - last_heard < READER_PATIENCE;
}

bool notes_are_read(void)
{
    return last_rounds;
}

/* A thread may still be writing a note, so the ring stays mapped and only gives up its memory. */
void notes_close(void)
{
    on = false;
    close_descriptor();
    madvise(ring, sizeof *ring, MADV_REMOVE);
}

void notes_begin(struct draft *draft, enum jvm_note_type type, int32_t tid)
{
    draft->note = (struct jvm_note){.type = type, .tid = tid, .time = notes_now()};
}

void notes_add_text(struct draft *draft, const char *text)
{
    for (; text && *text && draft->note.text_bytes < JVM_TEXT_BYTES; text++)
        draft->text[draft->note.text_bytes++] = *text;
}

static bool reserve(struct jvm_ring *target, uint64_t words, uint64_t *position)
{
    *position = target->written;
    do {
        if (*position + words - target->read > JVM_RING_WORDS) {
            atomic_fetch_add(&target->dropped, 1);
            return false;
        }
    } while (!atomic_compare_exchange_weak(&target->written, position, *position + words));
    return true;
}

bool notes_send(const struct draft *draft)
{
    struct jvm_ring *target = ring;
    union jvm_note_words whole;
    const size_t text_at = JVM_HEAD_WORDS + draft->note.frame_count;
    uint64_t position = 0;
    whole.note = draft->note;
    whole.note.words = (uint16_t)(text_at + (draft->note.text_bytes + 7U) / 8);
    if (!on || !reserve(target, whole.note.words, &position))
        return false;
    if (draft->note.text_bytes)
        whole.words[whole.note.words - 1] = 0;
    memcpy(&whole.words[JVM_HEAD_WORDS], draft->frames, draft->note.frame_count * sizeof(uint64_t));
    memcpy(&whole.words[text_at], draft->text, draft->note.text_bytes);
    for (size_t i = whole.note.words; i-- > 0;)
        atomic_store_explicit(&target->words[(position + i) % JVM_RING_WORDS], whole.words[i],
                              memory_order_release);
    return true;
}

static uint32_t line_of(jvmtiFrameInfo frame)
{
    jint count = 0;
    jvmtiLineNumberEntry *lines = NULL;
    jvmtiLineNumberEntry best = {-1, 0};
    if (!TI(GetLineNumberTable, frame.method, &count, &lines))
        return 0;
    for (jint i = 0; i < count; i++)
        if (lines[i].start_location <= frame.location &&
            lines[i].start_location > best.start_location)
            best = lines[i];
    (void)TI(Deallocate, (unsigned char *)lines);
    return (uint32_t)best.line_number;
}

static bool define_frame(JNIEnv *jni, jvmtiFrameInfo frame, uint64_t id)
{
    char *parts[3] = {NULL};
    jclass class = NULL;
    struct draft draft;
    notes_begin(&draft, JVM_NOTE_FRAME, 0);
    draft.note.id = id;
    draft.note.line = line_of(frame);
    if (!TI(GetMethodDeclaringClass, frame.method, &class))
        return false;
    (void)TI(GetClassSignature, class, &parts[0], NULL);
    (void)TI(GetMethodName, frame.method, &parts[1], NULL, NULL);
    (void)TI(GetSourceFileName, class, &parts[2]);
    JNI(DeleteLocalRef, class);
    for (size_t i = 0; i < 3; i++) {
        notes_add_text(&draft, i ? " " : "");
        notes_add_text(&draft, parts[i]);
        (void)TI(Deallocate, (unsigned char *)parts[i]);
    }
    return notes_send(&draft);
}

void notes_add_stack(JNIEnv *jni, struct draft *draft, jthread thread)
{
    jvmtiFrameInfo frames[JVM_FRAMES_MAX];
    jint count = 0;
    if (!TI(GetStackTrace, thread, 0, JVM_FRAMES_MAX, frames, &count))
        return;
    for (jint i = 0; i < count; i++) {
        /* A method's id is an address of 48 bits, and a place in its code takes 16. */
        const uint64_t id =
            (uint64_t)(uintptr_t)frames[i].method << 16 | (uint16_t)frames[i].location;
        _Atomic uint64_t *known =
            &known_frames[(id * UINT64_C(0x9e3779b97f4a7c15) >> 32) % KNOWN_FRAMES];
        if (*known != id && define_frame(jni, frames[i], id))
            *known = id;
        draft->frames[i] = id;
    }
    draft->note.frame_count = (uint8_t)count;
}

bool budget_allows(const struct budget *budget, int64_t now)
{
    return budget->paid_until < now + BUDGET_BURST;
}

/* Two threads may charge at once, and one charge is then lost. That is close enough. */
void budget_charge(struct budget *budget, int64_t now, int64_t cost)
{
    const int64_t paid_until = budget->paid_until;
    budget->paid_until = (paid_until > now ? paid_until : now) + cost * BUDGET_SHARE;
}
