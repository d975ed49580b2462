/* Moving by stalls, frames and wakers. */
#ifndef WW_UI_STEPPING_H
#define WW_UI_STEPPING_H

#include "ui/scene.h"

/* Whose changes are frames: the stall's chain, else the rows in sight. */
const struct thread_set *stepping_cast(struct scene *scene);

void stepping_stall(struct scene *scene, bool forward);
void stepping_frame(struct scene *scene, bool forward);
void stepping_waker(struct scene *scene);
void stepping_woken(struct scene *scene);

#endif
