/* The marks of waits in the network, which a thread's row and a request's row share. */
#ifndef WW_UI_CHARTS_NETWORK_ROLES_H
#define WW_UI_CHARTS_NETWORK_ROLES_H

#include "model/reason.h"
#include "ui/theme.h"

/* For a reason that is WHAT_NETWORK. */
static inline enum role network_role(enum reason_kind reason)
{
    switch (reason) {
    case REASON_RETRANSMISSION:
        return ROLE_RETRANSMISSION;
    case REASON_ROUND_TRIP:
        return ROLE_ROUND_TRIP;
    case REASON_LISTEN_QUEUE:
        return ROLE_LISTEN_QUEUE;
    case REASON_CONNECT:
    case REASON_CONNECT_UNANSWERED:
    case REASON_CONNECT_REFUSED:
        return ROLE_CONNECT;
    default:
        return ROLE_UNSENT;
    }
}

#endif
