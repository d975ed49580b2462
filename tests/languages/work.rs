// A producer, and a pool of threads that sort what it sends and share a total.
use std::sync::{mpsc, Mutex};
use std::thread;

fn main() {
    let (sender, receiver) = mpsc::sync_channel::<Vec<u64>>(16);
    let (receiver, total) = (Mutex::new(receiver), Mutex::new(0u64));
    let next = || receiver.lock().unwrap().recv();
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                while let Ok(mut batch) = next() {
                    batch.sort();
                    *total.lock().unwrap() ^= batch[0];
                }
            });
        }
        for seed in 0..2000u64 {
            let scramble = |i: u64| (i * i + seed).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            sender.send((0..30000).map(scramble).collect()).unwrap();
        }
        drop(sender);
    });
    println!("{}", total.lock().unwrap());
}
