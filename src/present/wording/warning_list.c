#include "present/wording/warning_list.h"

#include <stdarg.h>

#include "base/buffer.h"

void warnings_add(struct warnings *warnings, const char *format, ...)
{
    struct buffer text = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    VEC_PUSH(warnings, (struct warning){buffer_take(&text)});
}

void warnings_free(struct warnings *warnings)
{
    VEC_EACH (warning, warnings)
        free(warning->text);
    VEC_FREE(warnings);
}
