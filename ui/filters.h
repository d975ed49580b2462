/* Choosing the filters and the program in the viewer. */
#ifndef WW_UI_FILTERS_H
#define WW_UI_FILTERS_H

#include "ui/navigation.h"
#include "ui/picker.h"

/* Fills the picker with the program's threads, its objects with the locks first, or all processes.
 */
void filters_offer(const struct navigation *nav, struct picker *picker, enum pick pick);
/* Applies what the picker accepted. */
void filters_accept(struct navigation *nav, const struct picker *picker,
                    struct program_choice *choice);
void filters_clip(struct navigation *nav, nanos from, nanos to);
void filters_clear(struct navigation *nav);

#endif
