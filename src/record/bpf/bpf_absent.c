/* Stands for this whole folder in a build that had no clang or no libbpf. */
#include "record/source.h"

static void *open_source(const struct source_context *context, struct source_opening *opening)
{
    if (request_has_budget(context->request))
        error_format(&opening->choice, "whywait was built without BPF");
    return NULL;
}

const struct source BPF_SOURCE = {.name = "BPF", .open = open_source};

static void *open_names(const struct source_context *context, struct source_opening *opening)
{
    opening->is_unexpected = context->request->reads_names;
    error_format(&opening->problem, "--names will name nothing: whywait was built without BPF");
    return NULL;
}

const struct source NAMES_SOURCE = {.open = open_names};
