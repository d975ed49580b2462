/* Stands for this whole folder in a build that had no clang or no libbpf. */
#include "record/source.h"

static void *open_source(const struct source_context *context, struct source_opening *opening)
{
    if (request_has_budget(context->request))
        error_format(&opening->choice, "whywait was built without BPF");
    return NULL;
}

const struct source BPF_SOURCE = {.name = "BPF", .open = open_source};
