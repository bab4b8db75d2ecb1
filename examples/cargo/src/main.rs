// Threads, a panic and its unwinding. `cargo tessera run` builds this through Tessera.
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

static DROPPED: AtomicUsize = AtomicUsize::new(0);

struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        DROPPED.fetch_add(1, Ordering::Relaxed);
    }
}

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let numbers: Vec<u64> = (1..=100).collect();
    let outcomes: Vec<_> = thread::scope(|scope| {
        let numbers = &numbers;
        let sum_from = |start: usize| {
            scope.spawn(move || {
                let _guard = Guard;
                numbers[start..].iter().take(40).sum::<u64>()
            })
        };
        [0, 40, 80, 120].map(sum_from).map(|worker| worker.join()).into()
    });
    let sum: u64 = outcomes.iter().flatten().sum();
    let panics = outcomes.iter().filter(|outcome| outcome.is_err()).count();
    println!("sum {sum}, {panics} panic, {} guards dropped", DROPPED.load(Ordering::Relaxed));
}
