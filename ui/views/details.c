#include "ui/navigation.h"

const struct view_type DETAILS_VIEW = {
    .name = "Details",
    .hints = HINTS(ACTION_DRILL, ACTION_BACK, ACTION_PAGE_DOWN, ACTION_SOURCE, ACTION_COPY),
    .fill = page_add_details,
};
