#include "record/go/go_sites.h"

#include <fnmatch.h>
#include <string.h>

#include "model/runtimes/patterns.h"
#include "record/go/go_locks.h"

/* A damaged stack could bring ever new addresses. */
#define SITES_MAX (1 << 18)

/* A ? stands for the star of a receiver. A package may be vendored, or have a version in its path.
 */
static const struct {
    const char *pattern;
    uint32_t roles;
} ROLES[] = {
    {"runtime.goexit", GO_ROLE_OUTERMOST},
    {"runtime.asyncPreempt", GO_ROLE_INJECTED},
    {"runtime.sigpanic", GO_ROLE_INJECTED},
    {"runtime.gopark", GO_ROLE_PARK},
    {"runtime.coroswitch", GO_ROLE_PARK},
    {"runtime.notetsleepg", GO_ROLE_IDLE},
    {"runtime.gcParkAssist", GO_ROLE_COLLECTOR},
    {"runtime.gcAssistAlloc", GO_ROLE_COLLECTOR},
    {"runtime.gcStart", GO_ROLE_COLLECTOR},
    {"runtime.gcMarkDone", GO_ROLE_COLLECTOR},
    {"runtime.gcWaitOnMark", GO_ROLE_COLLECTOR},
    {"time.Sleep", GO_ROLE_SLEEP},
    {"*golang.org/x/time/rate.(?Limiter).[wW]ait*", GO_ROLE_SLEEP},
    {"runtime.semacquire1", GO_ROLE_SEMAPHORE},
    {"*sync.(?Mutex).lockSlow", GO_ROLE_MUTEX},
    {"sync.(?RWMutex).RLock", GO_ROLE_READ_LOCK},
    {"sync.(?RWMutex).Lock", GO_ROLE_WRITE_LOCK},
    {"sync.(?WaitGroup).Wait", GO_ROLE_GROUP},
    {"internal/poll.(?fdMutex).rwlock", GO_ROLE_FILE_LOCK},
    {"sync.runtime_notifyListWait", GO_ROLE_CONDITION},
    {"runtime.chansend", GO_ROLE_SEND},
    {"runtime.chanrecv", GO_ROLE_RECEIVE},
    {"runtime.selectgo", GO_ROLE_SELECT},
    {"runtime.block", GO_ROLE_SELECT},
    {"runtime.netpollblock", GO_ROLE_POLL},
    {"net.(?netFD).Read", GO_ROLE_READ},

    {"database/sql.(?DB).conn", GO_ROLE_POOL},
    {"*[pP]ool).[aA]cquire*", GO_ROLE_POOL},
    {"*[pP]ool\\[...\\]).[aA]cquire*", GO_ROLE_POOL},
    {"*[pP]ool).waitTurn", GO_ROLE_POOL},
    {"*[pP]ool).waitVacantConn", GO_ROLE_POOL},
    {"*[pP]ool).checkOut", GO_ROLE_POOL},
    {"*golang.org/x/sync/semaphore.(?Weighted).Acquire", GO_ROLE_WEIGHTED},
    {"net/http.(?Transport).getConn", GO_ROLE_NEEDS_CONNECTION},
    {"net/http.(?persistConn).roundTrip", GO_ROLE_CALL},
    {"*http2*ClientConn).[rR]oundTrip*", GO_ROLE_CALL},
    {"*grpc*/transport.(?*Stream).waitOnHeader", GO_ROLE_CALL},
    {"*grpc*/transport.(?*Stream).[rR]ead*", GO_ROLE_CALL},
    {"*grpc*/transport.(?recvBufferReader).*", GO_ROLE_CALL},
    {"database/sql.(?DB).*DC", GO_ROLE_USES_POOL},

    {"net/http.(?conn).serve", GO_ROLE_CONNECTION},
    {"*/fasthttp.(?Server).serveConn*", GO_ROLE_CONNECTION | GO_ROLE_HANDLER},
    {"net/http.serverHandler.ServeHTTP", GO_ROLE_HANDLER},
    {"net/http.(?connReader).startBackgroundRead*", GO_ROLE_IDLE},
    {"crypto/tls.(?Conn).serverHandshake", GO_ROLE_TRANSPORT}, /* it may yet turn out as HTTP/2 */
    {"*http2*serverConn).serve", GO_ROLE_TRANSPORT},
    {"*http2*serverConn).read*", GO_ROLE_TRANSPORT},
    {"*grpc*/transport.(?http2Server).HandleStreams", GO_ROLE_TRANSPORT},
    {"*grpc.(?Server).handleRawConn*", GO_ROLE_TRANSPORT},
    {"*http2*serverConn).runHandler", GO_ROLE_STREAM | GO_ROLE_HANDLER},
    {"*grpc.(?Server).handleStream", GO_ROLE_STREAM | GO_ROLE_HANDLER},
    {"*grpc.(?Server).processStreamingRPC", GO_ROLE_STREAMING},
    {"*grpc.(?Server).serverWorker", GO_ROLE_STREAM_WORKER},
    /* gRPC as an HTTP/2 handler. The stream proper has a goroutine of its own, under handleStream.
     */
    {"*grpc.(?Server).ServeHTTP", GO_ROLE_TRANSPORT},

    {"runtime.semrelease1", GO_ROLE_RELEASE},
    {"runtime.(?waitq).dequeue", GO_ROLE_RELEASE},
    {"runtime.send", GO_ROLE_RELEASE},
    {"runtime.recv", GO_ROLE_RELEASE},
    {"runtime.closechan", GO_ROLE_RELEASE},
    {"sync.runtime_notifyListNotify*", GO_ROLE_RELEASE},
};

static const char *const *const PLUMBING =
    PATTERNS("runtime.*", "internal/*", "sync.*", "io.*", "bufio.*", "net/http*",
             "*golang.org/x/net/http2.*", "*google.golang.org/grpc*");

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static uint32_t roles_of(const char *function)
{
    uint32_t roles = 0;
    for (size_t i = 0; i < COUNT_OF(ROLES); i++)
        if (fnmatch(ROLES[i].pattern, function, 0) == 0)
            roles |= ROLES[i].roles;
    return roles;
}

/* "net/http.(*conn).serve" is a method of "net/http.conn". A closure in it has no receiver. */
static go_type receiver_of(const struct go_types *types, const char *function)
{
    const char *open = strstr(function, ".(*");
    const char *close = open ? strstr(open, ").") : NULL;
    if (!close || strchr(close + strlen(")."), '.'))
        return 0;
    const char *name = open + strlen(".(*");
    return go_types_find(
        types,
        label("%.*s.%.*s", (int)(open - function), function, (int)(close - name), name).text);
}

static struct go_site examine(const struct go_reader *reader, uint64_t address)
{
    struct go_build *build = reader->build;
    struct go_place places[GO_INLINE_DEPTH_MAX];
    const size_t count = go_table_places(build->table, address, places);
    struct go_site site = {.first_lock = (uint32_t)build->locks.count, .is_go = count > 0};
    if (!count || !go_table_frame_size(build->table, address, &site.frame_bytes))
        site.frame_bytes = -1;
    if (!count)
        return site;
    const char *function = places[count - 1].function;
    site.receiver = receiver_of(&build->types, function);
    site.is_method_handler = fnmatch("*._*_*_Handler", function, 0) == 0;
    site.is_plumbing = runtime_matches_any(PLUMBING, places[0].function) &&
                       runtime_matches_any(PLUMBING, function);
    for (size_t i = 0; i < count; i++) {
        /* The atomic operations are inlined too, and count for the function that uses them. */
        const bool is_innermost = i == 0 || strstr(places[i - 1].function, "/atomic.");
        site.roles |=
            roles_of(places[i].function) & ~(uint32_t)(is_innermost ? 0 : GO_ROLE_RELEASE);
    }
    if (starts_with(function, "runtime."))
        site.roles |= GO_ROLE_RUNTIME;
    else if (!starts_with(function, "sync.") && !starts_with(function, "internal/"))
        site.lock_count = go_locks_find_held(reader, address);
    return site;
}

struct go_site go_site_at(const struct go_reader *reader, uint64_t pc, bool is_return)
{
    struct go_build *build = reader->build;
    const uint64_t address = pc - reader->bias - is_return;
    if (build->sites.count >= SITES_MAX && !map_get(&build->site_by_address, 0, address))
        return (struct go_site){.frame_bytes = -1};
    return *MAP_ITEM(&build->site_by_address, 0, address, &build->sites, examine(reader, address));
}
