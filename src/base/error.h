/* The one error convention: a function that can fail takes a `struct error *` last, and returns
 * false or NULL after filling it with one line: what failed, why, and what to try. */
#ifndef WW_BASE_ERROR_H
#define WW_BASE_ERROR_H

#include <stdbool.h>

struct error {
    char text[1024];
};

void error_format(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* For `return FAIL(error, ...)`. */
#define FAIL(...) (error_format(__VA_ARGS__), false)

/* Puts "subject: " before the message. */
void error_blame(struct error *error, const char *subject);

#endif
