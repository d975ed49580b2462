/* Where a request begins and ends, as a source that counts them sees it. A served socket is in one
 * of three states, as in track/sockets/requests.c:
 *
 *     idle         a read begins a request, which started when that data arrived
 *     unanswered   a send answers it; a read is more of it, or after a pause begins another
 *     answered     a send is more of the answer; a read, a close or a long silence ends it */
#ifndef WW_RECORD_COUNTS_COUNTED_REQUEST_H
#define WW_RECORD_COUNTS_COUNTED_REQUEST_H

#include "base/mem.h"
#include "model/framing.h"
#include "model/ids.h"

/* An answer that has stood still for this long is complete. */
#define ANSWER_PAUSE_MAX SECOND

/* A zeroed one is idle. */
struct counted_request {
    nanos start; /* 0 if none is open */
    nanos end;   /* 0 until it is answered */
    nanos end_before_pause;
    uint32_t bytes_read, bytes_sent; /* since the last pause */
    int32_t reader;
    name_id name; /* once it is answered; or 0 */
};

/* Whether data that arrived this long after the last read is the start of another request. */
static inline bool counted_request_is_followed(const struct counted_request *request, nanos pause)
{
    if (!request->start || request->end)
        return true;
    const bool is_upload = request->bytes_read >= PACKET_BYTES && pause < ANSWER_PAUSE_MAX;
    return pause >= PAUSE_MIN && !is_upload;
}

static inline bool counted_request_is_complete(const struct counted_request *request, nanos now)
{
    return request->end && now - request->end > ANSWER_PAUSE_MAX;
}

static inline void counted_request_on_send(struct counted_request *request, nanos time,
                                           uint32_t bytes)
{
    if (request->end && time - request->end >= PAUSE_MIN) {
        request->end_before_pause = request->end;
        request->bytes_sent = 0;
    }
    request->bytes_sent += bytes;
    request->end = MAX(request->end, time);
}

/* For a connection that was kept open, and now closes. A few bytes after a pause and just before
 * that, as when TLS closes an idle connection, are no part of the answer. */
static inline void counted_request_drop_farewell(struct counted_request *request)
{
    if (request->end_before_pause && request->bytes_sent <= FAREWELL_BYTES_MAX)
        request->end = request->end_before_pause;
}

/* Whether it looks like a client's farewell that was returned at once, which is no request. */
static inline bool counted_request_is_echo(const struct counted_request *request, nanos last_read)
{
    return request->bytes_read == request->bytes_sent &&
           request->bytes_read <= FAREWELL_BYTES_MAX && request->end - last_read < PAUSE_MIN;
}

#endif
