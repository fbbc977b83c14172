//! A change that lowers its own bar.

mod allowances;
mod loosenings;
mod shortcuts;
mod unreadable;

use crate::support::Run;

const CODE: &str = "policy_weakened";

#[track_caller]
fn listed<'a>(run: &'a Run, key: &str) -> Vec<&'a str> {
    let list = run.finding(CODE)["evidence"][key].as_array().unwrap();
    list.iter().map(|one| one.as_str().unwrap()).collect()
}
