// Usage: httplib_shop PORT THREADS [reload]. With `reload`, the catalogue is rebuilt under its
// lock.
#include <chrono>
#include <httplib.h>
#include <map>
#include <shared_mutex>
#include <string>
#include <thread>

static std::shared_mutex catalogue_lock;
static std::map<std::string, int> catalogue;

static void rebuild_catalogue()
{
    const std::unique_lock<std::shared_mutex> writing(catalogue_lock);
    catalogue.clear();
    for (int item = 0; item < 300000; item++)
        catalogue["article number " + std::to_string(item * 7919L % 1000003)] = item;
}

static void keep_fresh()
{
    for (;;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(600));
        rebuild_catalogue();
    }
}

static void look_up(const httplib::Request &request, httplib::Response &response)
{
    const std::shared_lock<std::shared_mutex> reading(catalogue_lock);
    response.set_content(std::to_string(catalogue.count(request.path)) + " served", "text/plain");
}

int main(int argc, char **argv)
{
    if (argc > 3)
        std::thread(keep_fresh).detach();
    httplib::Server shop;
    shop.new_task_queue = [&] { return new httplib::ThreadPool(std::stoi(argv[2])); };
    shop.set_tcp_nodelay(true);
    shop.Get("/", look_up);
    return shop.listen("127.0.0.1", std::stoi(argv[1])) ? 0 : 1;
}
