#include "explain/findings/contrast.h"

#include "explain/findings/apart.h"
#include "explain/sites/sites.h"

/* A part has grown if its share has doubled, and has gained this much. */
#define GROWTH_MIN 0.1

static double growth_of(double slow_share, double usual_share)
{
    const bool has_grown = slow_share >= 2 * usual_share && slow_share - usual_share >= GROWTH_MIN;
    return has_grown ? slow_share - usual_share : 0;
}

static double share_of(const struct analysis *analysis, const struct causes *causes,
                       const struct cause *like)
{
    double time = 0;
    double all = 1;
    VEC_EACH (cause, causes) {
        all += (double)cause->time;
        if (groups_culprit_key(analysis, cause) == groups_culprit_key(analysis, like))
            time += (double)cause->time;
    }
    return time / all;
}

/* NULL if no wait has grown. */
static const struct cause *find_grown_wait(const struct cause_groups *groups,
                                           const struct causes *causes,
                                           const struct stall_list *usual)
{
    struct causes others = apart_explain_all(groups, usual->items, usual->count);
    const struct cause *best = NULL;
    double most = 0;
    for (size_t i = 0; i < MIN(causes->count, PLACES_MAX); i++) {
        const struct cause *cause = &causes->items[i];
        const double growth = growth_of(share_of(groups->analysis, causes, cause),
                                        share_of(groups->analysis, &others, cause));
        if (!cause_is_plain_running(cause) && growth > most) {
            most = growth;
            best = cause;
        }
    }
    VEC_FREE(&others);
    return best;
}

/* How many samples each of the program's own frames is in. */
struct profile {
    struct map by_frame;
    VEC(stack_id) frames;
    uint32_t samples;
};

static stack_id own_caller(const struct analysis *analysis, stack_id frame)
{
    return sites_stack_info(analysis, stacks_frame(&analysis->trace->stacks, frame)->caller)->site;
}

static void add_sample(const struct analysis *analysis, struct profile *profile, stack_id stack)
{
    profile->samples++;
    for (stack_id frame = sites_stack_info(analysis, stack)->site; frame;
         frame = own_caller(analysis, frame)) {
        const uint32_t count = map_get(&profile->by_frame, 0, frame);
        if (!count)
            VEC_PUSH(&profile->frames, frame);
        map_put(&profile->by_frame, 0, frame, count + 1);
    }
}

static struct profile profile_of(const struct analysis *analysis,
                                 const struct stall_list *stretches)
{
    struct profile profile = {0};
    VEC_EACH (stretch, stretches) {
        const struct track track = {TRACK_SAMPLES, stretch->thread};
        struct slice sample = {.end = stretch->start};
        while (store_slice_after(analysis->store, track, sample.end, &sample) &&
               sample.start < stretch->end)
            add_sample(analysis, &profile, sample.stack);
    }
    return profile;
}

static void profile_free(struct profile *profile)
{
    map_free(&profile->by_frame);
    VEC_FREE(&profile->frames);
}

/* The innermost of the frames that have grown most; or 0. */
static stack_id find_grown_code(const struct analysis *analysis, const struct stall_list *slow,
                                const struct stall_list *usual)
{
    struct profile of_slow = profile_of(analysis, slow);
    struct profile of_usual = profile_of(analysis, usual);
    stack_id best = 0;
    double most = 0;
    VEC_EACH (frame, &of_slow.frames) {
        const uint32_t samples = map_get(&of_slow.by_frame, 0, *frame);
        const double growth =
            growth_of((double)samples / of_slow.samples,
                      (double)map_get(&of_usual.by_frame, 0, *frame) / MAX(of_usual.samples, 1));
        if (samples >= PLACE_SAMPLES_MIN && growth > most) {
            most = growth;
            best = *frame;
        }
    }
    profile_free(&of_slow);
    profile_free(&of_usual);
    return best;
}

void contrast_keep_growth(const struct cause_groups *groups, const struct stall_list *slow,
                          const struct stall_list *usual, struct causes *causes)
{
    const struct cause *wait = find_grown_wait(groups, causes, usual);
    struct cause *top = causes->items;
    const bool is_own_code =
        !wait && top && cause_is_plain_running(top) && top->culprit.thread == slow->items->thread;
    const stack_id code = is_own_code ? find_grown_code(groups->analysis, slow, usual) : 0;
    if (wait)
        *top = *wait;
    if (code) {
        top->culprit.stack = code;
        top->detail = NULL;
    }
    if (wait || code)
        causes->count = 1;
}
