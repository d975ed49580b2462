// Hands tasks to a worker, and waits for each one's future before it makes the next.
#include <chrono>
#include <condition_variable>
#include <future>
#include <mutex>
#include <string>
#include <thread>

using namespace std::chrono_literals;

struct Mailbox {
    std::mutex lock;
    std::condition_variable changed;
    std::packaged_task<void()> task;
    bool closed = false;
    std::thread worker;

    Mailbox()
    {
        for (bool started = false; !started; started = true) {
            worker = std::thread([this] {
                for (std::unique_lock<std::mutex> held(lock); !closed;) {
                    changed.wait(held, [this] { return closed || task.valid(); }); // condition
                    if (task.valid())
                        std::packaged_task<void()>(std::move(task))();
                }
            });
        }
    }
};

static void compute()
{
    for (auto end = std::chrono::steady_clock::now() + 4ms; std::chrono::steady_clock::now() < end;)
        for (volatile int i = 0; i < 1000; i = i + 1)
            continue;
}

int main()
{
    Mailbox mailbox;
    std::this_thread::sleep_for(10ms);
    for (int i = 0; i < 60; i++) {
        std::packaged_task<void()> task(compute);
        std::future<void> done = task.get_future();
        mailbox.lock.lock();
        mailbox.task = std::move(task);
        mailbox.lock.unlock();
        mailbox.changed.notify_one();
        done.get(); // future
    }
    mailbox.lock.lock();
    mailbox.closed = true;
    mailbox.lock.unlock();
    mailbox.changed.notify_one();
    mailbox.worker.join();
}
