/* What a key does where the view has no use for it. */
#ifndef WW_UI_ACTIONS_H
#define WW_UI_ACTIONS_H

#include "ui/navigation.h"

/* False if the action is not one of these. */
bool actions_take(struct navigation *nav, enum action action);
/* Goes to the time that the user typed. */
void actions_go_to(struct navigation *nav, const char *text);

#endif
