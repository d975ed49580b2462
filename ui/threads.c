#include "ui/view.h"

static void draw(struct scene *scene, struct area area)
{
    list_draw(scene, area, table_of_threads(scene->analysis),
              "On path: its time on the critical path. Runnable: it wanted a CPU and had none.");
}

static void act(struct scene *scene, enum action action)
{
    list_act(scene, table_of_threads(scene->analysis), action);
}

const struct view THREADS_VIEW = {"Threads", draw, act, LIST_HINTS};
