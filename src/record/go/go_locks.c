/* The quick paths of Lock and Unlock are inlined, but each keeps a call of its slow path. Such
 * calls are found by their targets, with no need to decode the instructions between them. The
 * compiler moves code about, so it is the lines that say what comes first. */
#include "record/go/go_locks.h"

#include <string.h>

#define FUNCTION_BYTES_MAX 65536
#define CALLS_MAX 64
#define HELD_MAX 4
#define LINES_MAX 8

/* A place that lies this near to the start of a call is inside it, and not past it. */
#define CALL_BYTES_MAX 5

#define X86_CALL 0xe8
/* How far before a call its argument is set, and how far the atomic instruction of the quick path.
 */
#define X86_ARGUMENT_REACH 14
#define X86_ATOMIC_REACH 96
#define X86_POINTER_REACH 32
#define ARM64_ARGUMENT_REACH 16

static const struct lock_function {
    const char *name;
    bool takes;
    bool is_slow_path;
    uint8_t argument, atomic; /* how far into the lock these two point */
} FUNCTIONS[] = {
    {"sync.(*Mutex).Lock", .takes = true},
    {"sync.(*Mutex).lockSlow", true, .is_slow_path = true},
    {"sync.(*RWMutex).Lock", .takes = true},
    {"sync.(*RWMutex).RLock", .takes = true},
    {"sync.runtime_SemacquireMutex", true, true, 12, 16}, /* in RLock, before Go 1.20 */
    {"sync.runtime_SemacquireRWMutexR", true, true, 12, 16},
    {"sync.(*Mutex).Unlock", .takes = false},
    {"sync.(*Mutex).unlockSlow", false, .is_slow_path = true},
    {"sync.(*RWMutex).Unlock", .takes = false},
    {"sync.(*RWMutex).RUnlock", .takes = false},
    {"sync.(*RWMutex).rUnlockSlow", false, true, 0, 16},
};

struct code {
    uint64_t start;
    size_t size;
    uint8_t bytes[FUNCTION_BYTES_MAX];
};

/* A line of the function, and then one of each function that is inlined there. */
struct position {
    uint32_t lines[LINES_MAX], inlined[LINES_MAX];
    uint64_t address;
};

struct lock_call {
    struct position position;
    struct go_lock lock;
    bool takes;
};

static const struct lock_function *function_at(struct go_build *build, uint64_t target)
{
    struct go_function function;
    uint32_t number = map_get(&build->lock_functions, 0, target);
    if (!number && go_table_function(build->table, target, &function) && function.start == target) {
        const char *moved = "internal/"; /* since Go 1.24 */
        const char *name =
            function.name + (strncmp(function.name, moved, strlen(moved)) ? 0 : strlen(moved));
        while (number < COUNT_OF(FUNCTIONS) && strcmp(name, FUNCTIONS[number].name) != 0)
            number++;
        map_put(&build->lock_functions, 0, target, ++number);
    }
    return number && number <= COUNT_OF(FUNCTIONS) ? &FUNCTIONS[number - 1] : NULL;
}

static uint8_t byte_at(const struct code *code, size_t at)
{
    return at < code->size ? code->bytes[at] : 0;
}

static int32_t number_at(const struct code *code, size_t at)
{
    int32_t number = 0;
    if (at < code->size && code->size - at >= sizeof number)
        memcpy(&number, code->bytes + at, sizeof number);
    return number;
}

/* The address that the four bytes at `at` stand for, counted from their end. */
static uint64_t x86_relative(const struct code *code, size_t at)
{
    return code->start + at + sizeof(int32_t) + (uint64_t)number_at(code, at);
}

/* Of the memory operand whose ModRM byte is at `at`. */
static int32_t x86_displacement(const struct code *code, size_t at)
{
    const uint8_t mode = byte_at(code, at) >> 6;
    const bool has_index = (byte_at(code, at) & 7) == 4;
    if (mode == 1)
        return (int8_t)byte_at(code, at + 1 + has_index);
    return mode == 2 ? number_at(code, at + 1 + has_index) : 0;
}

/* Looks back for an LEA or an ADD that sets AX, the first argument. */
static struct go_lock x86_argument(const struct code *code, size_t call)
{
    for (size_t at = call; at-- > 0 && call - at <= X86_ARGUMENT_REACH;) {
        const uint8_t operation = byte_at(code, at + 1);
        const uint8_t operands = byte_at(code, at + 2);
        if ((byte_at(code, at) & 0xfc) != 0x48)
            continue;
        const bool is_lea = operation == 0x8d && !(operands & 0x38);
        const bool is_move = (operation == 0x8b && !(operands & 0x38)) ||
                             (operation == 0x89 && (operands & 0xc7) == 0xc0);
        if (is_lea && operands == 0x05)
            return (struct go_lock){.variable = x86_relative(code, at + 3)};
        if (is_lea)
            return (struct go_lock){.offset = x86_displacement(code, at + 2)};
        if (operation == 0x83 && operands == 0xc0)
            return (struct go_lock){.offset = (int8_t)byte_at(code, at + 3)};
        if (operation == 0x05)
            return (struct go_lock){.offset = number_at(code, at + 2)};
        if (is_move)
            break;
    }
    return (struct go_lock){0};
}

/* Where the ModRM byte of the last LOCK CMPXCHG or LOCK XADD before the call is; or 0. */
static size_t x86_atomic(const struct code *code, size_t call)
{
    for (size_t at = call; at-- > 0 && call - at <= X86_ATOMIC_REACH;) {
        const size_t escape = at + 1 + ((byte_at(code, at + 1) & 0xf0) == 0x40);
        const uint8_t operation = byte_at(code, escape + 1);
        if (byte_at(code, at) == 0xf0 && byte_at(code, escape) == 0x0f &&
            (operation == 0xb1 || operation == 0xc1))
            return escape + 2;
    }
    return 0;
}

/* The global that was last loaded before `use`; or 0. */
static uint64_t x86_loaded_global(const struct code *code, size_t use)
{
    for (size_t at = use; at-- > 0 && use - at <= X86_POINTER_REACH;) {
        const bool is_load = (byte_at(code, at) & 0xfb) == 0x48 && byte_at(code, at + 1) == 0x8b;
        if (is_load && (byte_at(code, at + 2) & 0xc7) == 0x05)
            return x86_relative(code, at + 3);
    }
    return 0;
}

static struct go_lock x86_lock(const struct code *code, size_t call,
                               const struct lock_function *function)
{
    struct go_lock lock = x86_argument(code, call);
    if (lock.variable)
        return (struct go_lock){.variable = lock.variable - function->argument};
    const size_t atomic = function->is_slow_path ? x86_atomic(code, call) : 0;
    lock.offset = atomic ? x86_displacement(code, atomic) - function->atomic
                         : lock.offset - function->argument;
    lock.pointer = x86_loaded_global(code, atomic ? atomic : call);
    return lock;
}

/* Looks back for an ADD that sets R0, the first argument, perhaps just after an ADRP. */
static struct go_lock arm64_lock(const struct code *code, size_t call,
                                 const struct lock_function *function)
{
    for (size_t at = call; at >= 8 && call - at < ARM64_ARGUMENT_REACH;) {
        at -= 4;
        const uint32_t add = (uint32_t)number_at(code, at);
        const uint32_t before = (uint32_t)number_at(code, at - 4);
        if (add & 31)
            continue;
        if ((add & 0xffc00000) != 0x91000000)
            break;
        const int32_t offset = (int32_t)(add >> 10 & 0xfff) - function->argument;
        if ((before & 0x9f000000) != 0x90000000 || (before & 31) != (add >> 5 & 31))
            return (struct go_lock){.offset = offset};
        const int64_t pages = (int64_t)((int32_t)(before << 8) >> 13) * 4 + (before >> 29 & 3);
        const uint64_t page = ((code->start + at - 4) & ~UINT64_C(0xfff)) + (uint64_t)pages * 4096;
        return (struct go_lock){.variable = page + (uint64_t)offset};
    }
    return (struct go_lock){0};
}

/* 0 unless the bytes at `at` could be a call. */
static uint64_t call_target(const struct code *code, size_t at, bool is_arm64)
{
    if (!is_arm64)
        return code->bytes[at] == X86_CALL ? x86_relative(code, at + 1) : 0;
    const uint32_t instruction = (uint32_t)number_at(code, at);
    const bool is_call = at % 4 == 0 && instruction >> 26 == 0x25;
    return is_call ? code->start + at + (uint64_t)((int32_t)(instruction << 6) >> 4) : 0;
}

static struct position position_of(const struct go_table *table, uint64_t address)
{
    struct go_place places[GO_INLINE_DEPTH_MAX];
    struct position position = {.address = address};
    const size_t count = go_table_places(table, address, places);
    for (size_t i = 0; i < MIN(count, LINES_MAX); i++) {
        position.lines[i] = places[count - 1 - i].line;
        position.inlined[i] = places[count - 1 - i].inlined;
    }
    return position;
}

static int compare_positions(const struct position *left, const struct position *right)
{
    for (size_t depth = 0; depth < LINES_MAX && left->inlined[depth] == right->inlined[depth];
         depth++)
        if (left->lines[depth] != right->lines[depth])
            return COMPARE(left->lines[depth], right->lines[depth]);
    /* Within one line, only the order of the code is left to go by. */
    return COMPARE(left->address, right->address);
}

static int compare_calls(const void *left, const void *right)
{
    return compare_positions(&((const struct lock_call *)left)->position,
                             &((const struct lock_call *)right)->position);
}

/* In the order of the source. */
static size_t list_calls(const struct go_reader *reader, uint64_t address,
                         struct lock_call calls[static CALLS_MAX])
{
    struct go_build *build = reader->build;
    struct go_function caller;
    struct code code;
    if (!go_table_function(build->table, address, &caller))
        return 0;
    code.start = caller.start;
    code.size = caller.end - caller.start;
    /* The process has its code at hand, and libelf would read in all of the file's. */
    if (code.size > sizeof code.bytes ||
        !go_read(reader, reader->bias + code.start, code.bytes, code.size))
        return 0;
    const bool is_arm64 = go_table_has_link_register(build->table);
    size_t count = 0;
    for (size_t at = 0; at < code.size && count < CALLS_MAX; at++) {
        const uint64_t target = call_target(&code, at, is_arm64);
        const struct lock_function *function = target ? function_at(build, target) : NULL;
        if (function)
            calls[count++] = (struct lock_call){
                position_of(build->table, code.start + at),
                (is_arm64 ? arm64_lock : x86_lock)(&code, at, function), function->takes};
    }
    qsort(calls, count, sizeof *calls, compare_calls);
    return count;
}

static bool is_same_lock(struct go_lock left, struct go_lock right)
{
    return left.variable == right.variable && left.offset == right.offset;
}

/* Whether what `calls[0]` takes is still held after the first `passed` of them. An unlock before
 * the place does not count if another follows it, since that first one is then on an early way out.
 * A deferred unlock is in a function of its own. */
static bool is_still_held(const struct lock_call *calls, size_t passed, size_t count)
{
    bool was_released = false;
    for (size_t i = 1; i < count; i++) {
        if (calls[i].takes && is_same_lock(calls[i].lock, calls[0].lock))
            return i >= passed && !was_released;
        if (calls[i].takes)
            continue;
        /* The same lock may be found in another way, as through a pointer straight to it. */
        const bool may_be_same = calls[i].lock.variable == calls[0].lock.variable;
        if (i >= passed && is_same_lock(calls[i].lock, calls[0].lock))
            return true;
        was_released |= i < passed && may_be_same;
    }
    return !was_released;
}

uint8_t go_locks_find_held(const struct go_reader *reader, uint64_t address)
{
    struct lock_call calls[CALLS_MAX];
    const size_t count = list_calls(reader, address, calls);
    if (!count)
        return 0;
    const struct position here = position_of(reader->build->table, address);
    size_t passed = 0;
    while (passed < count && compare_positions(&calls[passed].position, &here) < 0 &&
           address - calls[passed].position.address >= CALL_BYTES_MAX)
        passed++;
    uint8_t held = 0;
    for (size_t i = 0; i < passed && held < HELD_MAX; i++) {
        if (calls[i].takes && is_still_held(calls + i, passed - i, count - i)) {
            VEC_PUSH(&reader->build->locks, calls[i].lock);
            held++;
        }
    }
    return held;
}
