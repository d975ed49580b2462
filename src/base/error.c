#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_format(struct error *error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(error->text, sizeof error->text, format, args);
    va_end(args);
}

void error_blame(struct error *error, const char *subject)
{
    const struct error ended_by = *error;
    error_format(error, "%.300s: %s", subject, ended_by.text);
}
