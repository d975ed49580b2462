/* HotSpot's own structures, whose layout it exports for debuggers. A thread may end and an object
 * may move meanwhile, so they are read in a way that cannot fault, and never written. */
#include <dlfcn.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "record/jvm/agent/agent.h"

#define THREAD_IN_NATIVE 4
/* An object begins with its mark, which is followed by its class. With compact headers the class is
 * in the mark's upper bits instead, and needs a larger shift. */
#define CLASS_IN_OBJECT 8
#define CLASS_IN_MARK 42
#define PLAIN_CLASS_SHIFT_MAX 3
#define OBJECT_BYTES_MAX 1024
#define MONITOR_WORDS 24
#define LOCKS_MAX 8
/* Below its top frame, a saved stack has a return address and a frame pointer. */
#define FRAME_LINK_WORDS 2

/* A place in a monitor's queue, as far as is needed. Its layout is not exported. */
struct waiter {
    uint64_t next, previous;
    uint64_t thread; /* 0 if the thread is virtual */
    uint64_t virtual_thread;
    uint64_t monitor;
};

enum member {
    OS_THREAD,
    KERNEL_ID,
    THREAD_STATE,
    WANTED_MONITOR,
    STACK_BASE,
    STACK_SIZE,
    LOCKS,
    LOCKS_TOP, /* an offset from the thread */
    FIRST_LOCK,
    MONITOR_OWNER,
    MONITOR_OBJECT,
    CLASS_NAME,
    CLASS_SIZE, /* of its objects */
    SYMBOL_LENGTH,
    SYMBOL_TEXT,
    /* These are static. */
    CLASSES_BASE,
    CLASSES_SHIFT,
    OBJECTS_BASE,
    OBJECTS_SHIFT,
    CLASS_IN_MIRROR,
    FEATURE_VERSION,
    MEMBER_COUNT,
};

/* A member may have several rows, for the names that it has had. */
static const struct {
    enum member member;
    const char *type, *name;
} MEMBERS[] = {
    {OS_THREAD, "JavaThread", "_osthread"},
    {OS_THREAD, "Thread", "_osthread"},
    {KERNEL_ID, "OSThread", "_thread_id"},
    {THREAD_STATE, "JavaThread", "_thread_state"},
    {WANTED_MONITOR, "JavaThread", "_current_pending_monitor"},
    {STACK_BASE, "JavaThread", "_stack_base"},
    {STACK_SIZE, "JavaThread", "_stack_size"},
    {LOCKS, "JavaThread", "_lock_stack"},
    {LOCKS_TOP, "LockStack", "_top"},
    {FIRST_LOCK, "LockStack", "_base[0]"},
    {MONITOR_OWNER, "ObjectMonitor", "_owner"},
    {MONITOR_OBJECT, "ObjectMonitor", "_object"},
    {CLASS_NAME, "Klass", "_name"},
    {CLASS_SIZE, "Klass", "_layout_helper"},
    {SYMBOL_LENGTH, "Symbol", "_length"},
    {SYMBOL_TEXT, "Symbol", "_body"},
    {SYMBOL_TEXT, "Symbol", "_body[0]"},
    {CLASSES_BASE, "CompressedKlassPointers", "_narrow_klass._base"},
    {CLASSES_BASE, "CompressedKlassPointers", "_base"},
    {CLASSES_SHIFT, "CompressedKlassPointers", "_narrow_klass._shift"},
    {CLASSES_SHIFT, "CompressedKlassPointers", "_shift"},
    {OBJECTS_BASE, "CompressedOops", "_base"},
    {OBJECTS_SHIFT, "CompressedOops", "_shift"},
    {CLASS_IN_MIRROR, "java_lang_Class", "_klass_offset"},
    {FEATURE_VERSION, "Abstract_VM_Version", "_vm_major_version"},
};

static struct {
    bool is_known;
    uint64_t place; /* its offset; or its address, if it is static */
} members[MEMBER_COUNT];

static uint64_t exported_number(const char *name)
{
    const uint64_t *number = dlsym(RTLD_DEFAULT, name);
    return number ? *number : 0;
}

void hotspot_prepare(void)
{
    const char *entry = (const char *)exported_number("gHotSpotVMStructs");
    const uint64_t stride = exported_number("gHotSpotVMStructEntryArrayStride");
    const uint64_t type_at = exported_number("gHotSpotVMStructEntryTypeNameOffset");
    const uint64_t name_at = exported_number("gHotSpotVMStructEntryFieldNameOffset");
    const uint64_t offset_at = exported_number("gHotSpotVMStructEntryOffsetOffset");
    const uint64_t address_at = exported_number("gHotSpotVMStructEntryAddressOffset");
    for (; entry && stride && *(const char *const *)(entry + type_at); entry += stride) {
        const char *type = *(const char *const *)(entry + type_at);
        const char *name = *(const char *const *)(entry + name_at);
        for (size_t i = 0; name && i < COUNT_OF(MEMBERS); i++) {
            const enum member member = MEMBERS[i].member;
            if (strcmp(name, MEMBERS[i].name) != 0 || strcmp(type, MEMBERS[i].type) != 0)
                continue;
            members[member].is_known = true;
            members[member].place =
                *(const uint64_t *)(entry + (member >= CLASSES_BASE ? address_at : offset_at));
        }
    }
}

static bool read_memory(uint64_t address, void *bytes, size_t size)
{
    const struct iovec to = {bytes, size};
    const struct iovec from = {(void *)address, size};
    return syscall(SYS_process_vm_readv, syscall(SYS_getpid), &to, 1L, &from, 1L, 0L) == (long)size;
}

/* These three give 0 if it cannot be read. The number has `size` bytes, the lowest first. */
static uint64_t number_at(uint64_t address, size_t size)
{
    uint64_t number = 0;
    return address && read_memory(address, &number, size) ? number : 0;
}

static uint64_t member_of(uint64_t base, enum member member, size_t size)
{
    return base && members[member].is_known ? number_at(base + members[member].place, size) : 0;
}

static uint64_t static_member(enum member member, size_t size)
{
    uint64_t number = 0;
    if (members[member].is_known)
        memcpy(&number, (const void *)members[member].place, size);
    return number;
}

int hotspot_version(void)
{
    return (int)static_member(FEATURE_VERSION, 4);
}

int32_t hotspot_tid(uint64_t thread)
{
    return (int32_t)member_of(member_of(thread, OS_THREAD, 8), KERNEL_ID, 4);
}

bool hotspot_is_in_native(uint64_t thread)
{
    return member_of(thread, THREAD_STATE, 4) == THREAD_IN_NATIVE;
}

uint64_t hotspot_wanted_monitor(uint64_t thread)
{
    return member_of(thread, WANTED_MONITOR, 8);
}

/* A local reference points to the object's address. */
static uint64_t address_of(jobject local)
{
    return *(const volatile uint64_t *)local;
}

static uint64_t class_of(uint64_t object)
{
    const uint64_t shift = static_member(CLASSES_SHIFT, 4) % 64;
    const uint64_t narrow = shift > PLAIN_CLASS_SHIFT_MAX ? number_at(object, 8) >> CLASS_IN_MARK
                                                          : number_at(object + CLASS_IN_OBJECT, 4);
    return narrow ? static_member(CLASSES_BASE, 8) + (narrow << shift) : 0;
}

static uint64_t monitor_of_waiter(uint64_t address)
{
    struct waiter waiter;
    const bool is_read = address && read_memory(address, &waiter, sizeof waiter);
    return is_read && !waiter.thread && waiter.virtual_thread ? waiter.monitor : 0;
}

/* Whether that is a monitor whose queue leads back to it. */
static bool is_contended(uint64_t monitor)
{
    uint64_t words[MONITOR_WORDS];
    struct waiter first;
    const bool is_read = monitor && read_memory(monitor, words, sizeof words);
    for (size_t i = 0; is_read && i < MONITOR_WORDS; i++)
        if (words[i] && read_memory(words[i], &first, sizeof first) && first.monitor == monitor)
            return true;
    return false;
}

/* The JVM keeps the thread's place in the queue in a field that it hides from JNI. So that is found
 * once by trying each word. */
uint64_t hotspot_awaited_monitor(jthread virtual_thread)
{
    static uint64_t field;
    const uint64_t object = address_of(virtual_thread);
    const uint64_t size = member_of(class_of(object), CLASS_SIZE, 4);
    for (uint64_t at = 8; !field && at + 8 <= size && size <= OBJECT_BYTES_MAX; at += 8)
        if (is_contended(monitor_of_waiter(number_at(object + at, 8))))
            field = at;
    return field ? monitor_of_waiter(number_at(object + field, 8)) : 0;
}

uint64_t hotspot_monitor_owner(uint64_t monitor)
{
    return member_of(monitor, MONITOR_OWNER, 8);
}

bool hotspot_stack_has(uint64_t thread, uint64_t address)
{
    const uint64_t base = member_of(thread, STACK_BASE, 8);
    return address < base && base - address <= member_of(thread, STACK_SIZE, 8);
}

/* Whether the monitor's object is among so many words, each of which may be a compressed reference.
 */
static bool lists_object(uint64_t address, uint64_t count, uint64_t monitor)
{
    uint64_t words[LOCKS_MAX];
    const uint64_t object = number_at(member_of(monitor, MONITOR_OBJECT, 8), 8);
    const uint64_t narrow =
        (object - static_member(OBJECTS_BASE, 8)) >> static_member(OBJECTS_SHIFT, 4) % 64;
    count = count < LOCKS_MAX ? count : LOCKS_MAX;
    if (!object || !count || !read_memory(address, words, count * sizeof *words))
        return false;
    for (size_t i = 0; i < count; i++)
        if (words[i] == object || (uint32_t)words[i] == narrow)
            return true;
    return false;
}

bool hotspot_thread_has_locked(uint64_t thread, uint64_t monitor)
{
    const uint64_t first = members[LOCKS].place + members[FIRST_LOCK].place;
    const uint64_t top = member_of(thread + members[LOCKS].place, LOCKS_TOP, 4);
    return thread && top > first && lists_object(thread + first, (top - first) / 8, monitor);
}

/* A thread that leaves its carrier keeps those objects at the start of its saved stack, which
 * follows the chunk's fields. */
bool hotspot_chunk_has_locked(jobject chunk, uint32_t top, uint64_t monitor)
{
    const uint64_t object = address_of(chunk);
    const uint64_t fields = member_of(class_of(object), CLASS_SIZE, 4) / 8 * 8;
    return fields && top > FRAME_LINK_WORDS &&
           lists_object(object + fields, top - FRAME_LINK_WORDS, monitor);
}

/* False unless what is there looks like the name of a class. */
static bool read_class_name(uint64_t class, char name[static JVM_TEXT_BYTES])
{
    const uint64_t symbol = member_of(class, CLASS_NAME, 8);
    const uint64_t length = member_of(symbol, SYMBOL_LENGTH, 2);
    if (!length || length >= JVM_TEXT_BYTES || !members[SYMBOL_TEXT].is_known ||
        !read_memory(symbol + members[SYMBOL_TEXT].place, name, length))
        return false;
    name[length] = '\0';
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)name[i] <= ' ')
            return false;
    return true;
}

void hotspot_add_monitor_class(struct draft *draft, uint64_t monitor)
{
    char name[JVM_TEXT_BYTES];
    const uint64_t handle = member_of(monitor, MONITOR_OBJECT, 8);
    const uint64_t object = number_at(handle, 8);
    bool is_named = read_class_name(class_of(object), name);
    const bool is_class = is_named && strcmp(name, "java/lang/Class") == 0;
    if (is_class)
        is_named = read_class_name(number_at(object + static_member(CLASS_IN_MIRROR, 4), 8), name);
    /* The collector may have moved the object meanwhile. */
    is_named = is_named && number_at(handle, 8) == object;
    notes_add_text(draft, is_named && is_class ? "class L" : "L");
    notes_add_text(draft, is_named ? name : "an object");
}
