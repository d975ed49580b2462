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

static struct jvm_ring *ring;
static _Atomic bool on;
static int ring_fd = -1; /* open until the recorder has found it */
static uint32_t last_rounds;
static int64_t last_heard;

int64_t notes_now(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

/* The kernel defines the id of a thread's CPU clock in terms of its tid. */
int64_t notes_cpu_time(int32_t tid)
{
    const unsigned per_thread_scheduler_clock = 6;
    struct timespec time = {0};
    clock_gettime((clockid_t)(~(unsigned)tid << 3 | per_thread_scheduler_clock), &time);
    return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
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

bool budget_allows(const struct budget *budget, int64_t now)
{
    return budget->paid_until < now + BUDGET_BURST;
}

/* One round that learns many names or loads classes must not put off the next for long. */
int64_t budget_next_gap(int64_t last, int64_t least, int64_t affordable)
{
    const int64_t most = 2 * (last > least ? last : least);
    return affordable < least ? least : affordable > most ? most : affordable;
}

/* Two threads may charge at once, and one charge is then lost. That is close enough. */
void budget_charge(struct budget *budget, int64_t now, int64_t cost)
{
    const int64_t paid_until = budget->paid_until;
    budget->paid_until = (paid_until > now ? paid_until : now) + cost * BUDGET_SHARE;
}
