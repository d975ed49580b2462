#include "model/network.h"

#include <string.h>

const struct network_wait_info NETWORK_WAITS[] = {
    [NETWORK_NONE] = {"none", REASON_NONE},
    [NETWORK_NAGLE] = {"nagle", REASON_NAGLE},
    [NETWORK_WINDOW] = {"receive-window", REASON_RECEIVE_WINDOW},
    [NETWORK_SEND_BUFFER] = {"send-buffer", REASON_SEND_BUFFER},
    [NETWORK_CONGESTION] = {"congestion", REASON_CONGESTION},
    [NETWORK_UNSENT] = {"unsent", REASON_UNSENT},
    [NETWORK_RESENT] = {"retransmission", REASON_RETRANSMISSION},
    [NETWORK_ROUND_TRIP] = {"round-trip", REASON_ROUND_TRIP},
    [NETWORK_LISTEN_QUEUE] = {"listen-queue", REASON_LISTEN_QUEUE},
    [NETWORK_CONNECT] = {"connect", REASON_CONNECT},
    [NETWORK_SYN_RESENT] = {"connect-resent", REASON_CONNECT_UNANSWERED},
    [NETWORK_TIMED_OUT] = {"connect-timed-out", REASON_CONNECT_UNANSWERED},
    [NETWORK_REFUSED] = {"connect-refused", REASON_CONNECT_REFUSED},
};

enum network_wait network_wait_named(const char *name)
{
    enum network_wait wait = NETWORK_WAIT_COUNT - 1;
    while (wait > NETWORK_NONE && strcmp(NETWORK_WAITS[wait].name, name) != 0)
        wait--;
    return wait;
}
