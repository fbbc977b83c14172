//! The trial merge, and proof that work is integrated.

mod generated;
mod integrated;
mod properties;
mod result;
mod steps;
mod trial;

use crate::support::Repo;

/// Forty distinct lines.
fn text(tag: &str) -> String {
    (0..40).map(|n| format!("{tag} line {n}\n")).collect()
}

/// Does `work` on `main`, commits and publishes it, and comes back.
fn on_main(repo: &Repo, work: impl FnOnce()) {
    repo.git("switch main");
    work();
    repo.commit("Work on main");
    repo.publish("origin main");
    repo.git("switch -");
}

fn squash(repo: &Repo) {
    on_main(repo, || drop(repo.git("merge --squash topic")));
}
