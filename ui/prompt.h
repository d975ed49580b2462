/* A line that the user types. */
#ifndef WW_UI_PROMPT_H
#define WW_UI_PROMPT_H

#include "ui/draw.h"

/* False if the key is not one that edits. */
bool prompt_key(struct label *typed, int key);
void prompt_draw(int y, const char *opening, const struct label *typed);

#endif
