#include "ui/view.h"

static void draw(struct scene *scene, struct area area)
{
    list_draw(scene, area, table_of_objects(scene->analysis),
              "Held up: how long the critical path waited for it. On path: the part of that not "
              "explained by a further wait. Much waiting that holds nothing up is harmless.");
}

static void act(struct scene *scene, enum action action)
{
    list_act(scene, table_of_objects(scene->analysis), action);
}

const struct view OBJECTS_VIEW = {"Objects", draw, act, LIST_HINTS};
