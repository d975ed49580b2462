#include "ui/view.h"

static struct table table_of(struct scene *scene)
{
    if (scene->handoffs_of != scene->place.object) {
        VEC_FREE(&scene->handoffs.ranked);
        handoffs_find(scene->analysis, scene->place.object, &scene->handoffs);
        scene->handoffs_of = scene->place.object;
    }
    return table_of_handoffs(scene->analysis, &scene->handoffs);
}

static void draw(struct scene *scene, struct area area)
{
    const struct table table = table_of(scene);
    const bool cut = scene->handoffs.found > (int64_t)table.count;
    draw_rule(area.top,
              label("Transitions of %s, costliest first%s",
                    trace_object_name(scene->analysis->trace, scene->place.object),
                    cut ? label(" (%lld in all)", (long long)scene->handoffs.found).text : "")
                  .text);
    list_draw(scene, (struct area){area.top + 1, area.height - 1}, table,
              "Held up: what this wait cost the critical path; 0 if the path does not cross it.");
}

static void act(struct scene *scene, enum action action)
{
    list_act(scene, table_of(scene), action);
}

const struct view TRANSITIONS_VIEW = {"Transitions", draw, act, LIST_HINTS};
