/* The standard library of Rust, whose locks are bare futexes. A C++ program may have a namespace
 * `core` of its own, so without a source file only the modules that Rust's has count. */
#include "model/runtimes/runtimes.h"

/* The library's inner modules move between versions, so the patterns leave them open. */
static const struct frame_rule RULES[] = {
    {"*Mutex*::lock*", .futex_kind = OBJECT_MUTEX},
    {"*RwLock*::read*", .futex_kind = OBJECT_RWLOCK},
    {"*RwLock*::write*", .futex_kind = OBJECT_RWLOCK},
    {"*Condvar*::wait*", .futex_kind = OBJECT_CONDITION},
    {"*std::sync::mp[ms]c::*", .futex_kind = OBJECT_CHANNEL},
    {"std::thread::scope*", .futex_kind = OBJECT_JOIN},
    {0},
};

static const struct running_rule RUNNING_RULES[] = {
    {"*::*_contended", .reason = REASON_CONTENDED_LOCK},
    {"*Mutex*::wake", .reason = REASON_CONTENDED_LOCK},
    {"*Mutex*::lock*", .reason = REASON_LOCK_CALLS},
    {"*Mutex*::unlock*", .reason = REASON_LOCK_CALLS},
    {"*drop*MutexGuard*", .reason = REASON_LOCK_CALLS},
    {"*MutexGuard*::drop", .reason = REASON_LOCK_CALLS},
    {"*RwLock*::read*", .reason = REASON_RWLOCK_CALLS},
    {"*RwLock*::write*", .reason = REASON_RWLOCK_CALLS},
    {"*RwLock*Guard*::drop", .reason = REASON_RWLOCK_CALLS},
    {"*Condvar*::notify_all", .reason = REASON_BROADCAST},
    {"*Condvar*::*", .reason = REASON_SWITCHING},
    {"*std::sync::mp[ms]c::*", .reason = REASON_HANDING_OVER},
    {0},
};

const struct runtime RUST_RUNTIME = {
    .name = "Rust",
    .modules = PATTERNS("libstd-*.so"),
    .files = PATTERNS("/rustc/*", "/rust/deps/*", "*library/core/src/*.rs", "*library/std/src/*.rs",
                      "*library/alloc/src/*.rs"),
    .bare_functions = PATTERNS(
        "core::ops::function::*", "core::ptr::*", "core::iter::*", "core::fmt::*",
        "core::sync::atomic::*", "core::hint::*", "core::option::Option*", "core::result::Result*",
        "core::slice::*", "core::panic*", "core::future::*", "alloc::boxed::*", "alloc::sync::*",
        "alloc::vec::*", "alloc::raw_vec::*", "std::sys::*", "std::sync::*", "std::thread::scope*"),
    .rules = RULES,
    .running_rules = RUNNING_RULES,
};
