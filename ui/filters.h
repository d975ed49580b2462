/* Choosing the thread and lock filters in the viewer. */
#ifndef WW_UI_FILTERS_H
#define WW_UI_FILTERS_H

#include "ui/picker.h"
#include "ui/scene.h"

/* Fills the picker with the program's threads, or its objects with the locks first. */
void filters_offer(const struct scene *scene, struct picker *picker, bool objects);
/* Applies what the picker accepted. */
void filters_accept(struct scene *scene, const struct picker *picker);
void filters_clear(struct scene *scene);

#endif
