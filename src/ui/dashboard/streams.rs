//! One connection to each other host, which sends its list whenever that changes.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::Value;

use crate::config::Host;
use crate::model::Problem;
use crate::model::lifecycle::windows::back_off;
use crate::remote::ssh::{Connection, WANTS_A_LOGIN};
use crate::remote::wire::Call;
use crate::store::Store;
use crate::ui::hosts::HostList;

const FIRST_LIST: Duration = Duration::from_secs(10);
/// A host lists its sessions twice a minute at least.
const SILENCE: Duration = Duration::from_secs(45);
/// Servers lock out those whose logins keep failing.
const AFTER_REFUSED_LOGIN: Duration = Duration::from_mins(10);

#[derive(Default)]
pub struct Streams(BTreeMap<String, Arc<Mutex<HostList>>>);

impl Streams {
    /// Follows these hosts and no others, and returns what each has last said.
    pub fn lists(&mut self, store: &Store, hosts: &[Host]) -> Vec<HostList> {
        self.0.retain(|known, _| hosts.iter().any(|host| host.0 == *known));
        for Host(host) in hosts {
            self.0.entry(host.clone()).or_insert_with(|| {
                let first = HostList { problem: None, ..HostList::last_known(store, host) };
                let list = Arc::new(Mutex::new(first.into_stale(host)));
                let (store, host, shared) = (store.clone(), host.clone(), Arc::downgrade(&list));
                std::thread::spawn(move || follow(&store, &host, &shared));
                list
            });
        }
        self.0.values().map(|list| list.lock().clone()).collect()
    }
}

/// Calls `log_in`, unless the host has lately refused a login that no person had asked for.
pub fn unless_refused<T>(host: &str, log_in: impl FnOnce() -> Result<T>) -> Result<T> {
    static REFUSED: Mutex<BTreeMap<String, (Instant, Problem)>> = Mutex::new(BTreeMap::new());
    if let Some((at, why)) = REFUSED.lock().get(host)
        && at.elapsed() < AFTER_REFUSED_LOGIN
    {
        return Err(why.clone().into());
    }
    log_in().inspect_err(|error| {
        let why = error.downcast_ref::<Problem>().filter(|why| why.what == WANTS_A_LOGIN);
        REFUSED.lock().extend(why.map(|why| (host.into(), (Instant::now(), why.clone()))));
    })
}

/// Keeps the list up to date until that is dropped. The feed learns of a change by the file in which
/// the list is remembered.
fn follow(store: &Store, host: &str, list: &Weak<Mutex<HostList>>) -> Option<()> {
    let show = |answer: Result<Value>| {
        let shared = list.upgrade()?;
        let mut list = shared.lock();
        *list = HostList::of_answer(store, host, answer);
        Some(list.problem.is_none())
    };
    let mut failures = 0;
    while list.strong_count() > 0 {
        let opened = Instant::now();
        let stream = unless_refused(host, || Connection::open(Some(host), FIRST_LIST));
        match stream.and_then(|mut stream| stream.send(&Call::Follow).map(|()| stream)) {
            Ok(mut stream) => {
                while show(stream.receive())? {
                    // However fast a host sends, it does not keep this machine busy.
                    std::thread::sleep(Duration::from_millis(100));
                    stream.set_limit(SILENCE);
                }
            }
            Err(error) => _ = show(Err(error))?,
        }
        failures = if opened.elapsed() > 2 * SILENCE { 2 } else { failures.max(1) + 1 };
        std::thread::sleep(back_off(failures));
    }
    None
}
