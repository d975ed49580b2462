/* Where one request ends and the next begins. The tracker and the sources' counting must agree
 * on these, or counts and detail would be of different requests. */
#ifndef WW_MODEL_FRAMING_H
#define WW_MODEL_FRAMING_H

#include "base/nanos.h"

/* A shorter gap between two parts of a message, or of an answer, is no pause. */
#define PAUSE_MIN MILLISECOND
/* A message that fills a packet on any network is at least this long. */
#define PACKET_BYTES 1024
/* Room for the last words of a protocol and of the TLS around it. */
#define FAREWELL_BYTES_MAX 64

#endif
