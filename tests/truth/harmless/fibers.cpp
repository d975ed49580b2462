// Fibers that wait, move between threads, and live on small guarded stacks that come and go.
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstdio>
#include <mutex>
#include <thread>
#include <unistd.h>
#include <vector>

namespace context = boost::context;

static std::mutex lock;
static int steps;

static context::fiber take_steps(context::fiber &&caller)
{
    for (int i = 0; i < 2; i++) {
        {
            const std::lock_guard<std::mutex> held(lock);
            usleep(1);
            steps++;
        }
        caller = std::move(caller).resume();
    }
    return std::move(caller);
}

static void run_fibers()
{
    for (size_t i = 0; i < 1000; i++) {
        context::fiber fiber(std::allocator_arg,
                             context::protected_fixedsize_stack((3 + i % 13) * 4096), take_steps);
        fiber = std::move(fiber).resume();
        std::thread([&fiber] { fiber = std::move(fiber).resume(); }).join();
        fiber = std::move(fiber).resume();
    }
}

int main()
{
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; i++)
        threads.emplace_back(run_fibers);
    for (std::thread &thread : threads)
        thread.join();
    std::printf("%d steps\n", steps);
}
