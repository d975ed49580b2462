/* The standard library of Rust. A C++ program may have a namespace `core` of its own, so without
 * a source file only the modules that Rust's has count. */
#include "model/runtimes/runtimes.h"

const struct runtime RUST_RUNTIME = {
    .name = "Rust",
    .files = PATTERNS("/rustc/*", "library/core/*.rs", "library/std/*.rs", "library/alloc/*.rs"),
    .bare_functions =
        PATTERNS("core::ops::function::*", "core::ptr::*", "core::iter::*", "core::fmt::*",
                 "core::sync::atomic::*", "core::hint::*", "core::option::Option*",
                 "core::result::Result*", "core::slice::*", "core::panic*", "core::future::*",
                 "alloc::boxed::*", "alloc::sync::*", "alloc::vec::*", "alloc::raw_vec::*"),
};
