/* Finds the functions that the library hides, and the few that it uses itself.
 *
 * The library is linked to nothing, so that one file loads into programs on musl and on any glibc.
 * It cannot use dlsym either, which allocates, takes a lock, and is missing from programs on glibc
 * before 2.34 that were not linked with libdl. So it reads the loader's list of files itself. */
#ifndef WW_RECORD_PRELOAD_REAL_H
#define WW_RECORD_PRELOAD_REAL_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

enum real_scope {
    SCOPE_NEXT, /* what the program would have called: a sanitizer's, perhaps */
    SCOPE_LIBC, /* the C library's own, so that no other interposer sees our calls */
    SCOPE_VDSO,
    SCOPE_ALL, /* the program itself too */
};

struct real {
    const char *name;
    void *function;
    enum real_scope scope;
};

/* NULL if there is none. */
void *real_look_up(const char *name, enum real_scope scope);
/* If there is none, returns a function that fails with ENOSYS. */
void *real_find(struct real *real) __attribute__((cold));
/* Finds every function that REAL or LIBC names. False if one that LIBC names is missing. */
bool real_find_all(void);
/* The path by which this library was loaded, or "". */
const char *real_own_path(void);

#define REAL_IN(scope, name)                                                                       \
    __extension__({                                                                                \
        static struct real real                                                                    \
            __attribute__((section("ww_real"), used, aligned(8))) = {#name, NULL, scope};          \
        (__typeof__(&(name)))(__builtin_expect(real.function != NULL, 1) ? real.function           \
                                                                         : real_find(&real));      \
    })
#define REAL(name) REAL_IN(SCOPE_NEXT, name)
#define LIBC(name) REAL_IN(SCOPE_LIBC, name)

/* What the loader binds for us is weak, so that the link can refuse any other undefined symbol.
 */
#pragma weak __errno_location
#pragma weak environ

#endif
