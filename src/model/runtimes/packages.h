/* Installed packages and frameworks are part of a program, but are not its user's own code. */
#ifndef WW_MODEL_RUNTIMES_PACKAGES_H
#define WW_MODEL_RUNTIMES_PACKAGES_H

#include "model/runtimes/runtimes.h"

bool packages_own(const struct frame_text *frame);

#endif
