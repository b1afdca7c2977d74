//! Doing several things at once, or one after another where no thread can be had.

use std::sync::mpsc;
use std::thread;

/// Calls `work` for each item, each in a thread of its own, while this thread calls `meanwhile`.
pub fn map_while<T: Sync, R: Send, M>(
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
    meanwhile: impl FnOnce() -> M,
) -> (Vec<R>, M) {
    let work = &work;
    thread::scope(|scope| {
        let spawn = |item| (item, thread::Builder::new().spawn_scoped(scope, move || work(item)));
        let threads: Vec<_> = items.iter().map(spawn).collect();
        let own = meanwhile();
        let results = threads.into_iter().map(|(item, thread)| match thread {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(_) => work(item),
        });
        (results.collect(), own)
    })
}

/// Calls `work` for all items at once. The last is done by this thread.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let Some((last, others)) = items.split_last() else { return Vec::new() };
    let (mut results, own) = map_while(others, &work, || work(last));
    results.push(own);
    results
}

/// Calls `work` for each item, in up to four threads if there are many.
pub fn map_in_shares<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let shares = Vec::from_iter(items.chunks(items.len().div_ceil(4).max(20)));
    map(&shares, |share| Vec::from_iter(share.iter().map(&work))).into_iter().flatten().collect()
}

/// Starts `work` in a thread of the scope, or else does it now.
pub fn spawn<'scope>(
    scope: &'scope thread::Scope<'scope, '_>,
    work: impl FnOnce() + Send + 'scope,
) {
    let (sender, receiver) = mpsc::channel();
    let run = move || receiver.into_iter().for_each(|work: Box<dyn FnOnce() + Send>| work());
    match thread::Builder::new().spawn_scoped(scope, run) {
        Ok(_) => _ = sender.send(Box::new(work)),
        Err(_) => work(),
    }
}
