// Usage: microhttpd_shop PORT loop|threads. It has one event loop, or a thread for each connection.
#include <arpa/inet.h>
#include <cstdlib>
#include <err.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <mutex>
#include <string>
#include <unistd.h>

static std::mutex audit_lock;
static int audit_file;

static void write_audit()
{
    const std::lock_guard<std::mutex> writing(audit_lock);
    if (write(audit_file, "paid\n", 5) != 5 || fdatasync(audit_file))
        err(1, "audit.log");
}

static void pack_logs()
{
    if (std::system("gzip -9 <history.log >history.gz"))
        errx(1, "cannot pack the logs");
}

static MHD_Result answer(void *, MHD_Connection *connection, const char *url, const char *,
                         const char *, const char *, size_t *, void **seen)
{
    static char body[] = "served";
    // Answering at the first call would close the connection.
    if (!*seen) {
        *seen = body;
        return MHD_YES;
    }
    if (url == std::string("/pay"))
        write_audit();
    if (url == std::string("/logs"))
        pack_logs();
    MHD_Response *response =
        MHD_create_response_from_buffer(sizeof body - 1, body, MHD_RESPMEM_PERSISTENT);
    const MHD_Result result = MHD_queue_response(connection, MHD_HTTP_OK, response);
    MHD_destroy_response(response);
    return result;
}

int main(int, char **argv)
{
    audit_file = open("audit.log", O_CREAT | O_APPEND | O_WRONLY | O_CLOEXEC, 0644);
    sockaddr_in address = {};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address.sin_port = htons(std::stoi(argv[1]));
    const unsigned design = argv[2] == std::string("loop")
                                ? MHD_USE_EPOLL
                                : MHD_USE_POLL | MHD_USE_THREAD_PER_CONNECTION;
    if (!MHD_start_daemon(MHD_USE_INTERNAL_POLLING_THREAD | design, 0, nullptr, nullptr, answer,
                          nullptr, MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_END))
        errx(1, "cannot listen");
    pause();
}
