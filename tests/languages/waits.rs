// The main thread waits in turn for a mutex, a rwlock and a channel.
use std::sync::{mpsc, Mutex, RwLock};
use std::{thread, time::Duration};

static LEDGER: Mutex<u64> = Mutex::new(0);

fn nap() {
    thread::sleep(Duration::from_millis(60));
}

fn main() {
    let prices = RwLock::new(0u64);
    let (sender, receiver) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(|| {
            let sender = sender;
            let (ledger, all_prices) = (LEDGER.lock(), prices.write());
            sender.send(()).unwrap();
            nap();
            drop(ledger);
            nap();
            drop(all_prices);
            nap();
            sender.send(()).unwrap();
        });
        receiver.recv().unwrap();
        drop(LEDGER.lock()); // mutex
        drop(prices.read()); // rwlock
        receiver.recv().unwrap(); // channel
    });
}
