//! Other repositories, supply, mirrors, hand-over files and documents.

mod documents;
mod mirror;
mod repositories;
mod resume;
mod supply;

use std::fs;

use crate::support::Repo;

/// Whoever opens it waits for ever, and whoever lists it reports a special file.
fn fifo(repo: &Repo, path: &str) {
    fs::create_dir_all(repo.path(path).parent().unwrap()).unwrap();
    repo.command("mkfifo").args([path]).run().exits(0);
}

#[cfg(unix)]
fn link(repo: &Repo, path: &str, target: &str) {
    fs::create_dir_all(repo.path(path).parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(target, repo.path(path)).unwrap();
}

fn copy(repo: &Repo, from: &str, to: &str) {
    fs::create_dir_all(repo.path(to).parent().unwrap()).unwrap();
    repo.command("cp").args(["-RP", from, to]).run().exits(0);
}

/// Runs the gate while `path` may not be read. Root gives up its right to read everything.
#[cfg(unix)]
fn gate_without_access(repo: &Repo, path: &str) -> Option<crate::support::Run> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    use crate::support::{CLOSEOUT, skip};

    let before = repo.path(path).metadata().unwrap();
    let mut command = repo.command(CLOSEOUT);
    if before.uid() == 0 {
        let restriction = "--bounding-set=-dac_override,-dac_read_search --inh-caps=-all";
        let trial = format!("setpriv {restriction} true");
        if repo.command("sh").args(["-c", &trial]).run().status != 0 {
            skip("root reads everything, and setpriv cannot prevent that here");
            return None;
        }
        command = repo.command("setpriv").args(restriction).args([CLOSEOUT]);
    }
    fs::set_permissions(repo.path(path), PermissionsExt::from_mode(0o000)).unwrap();
    let run = command.args("gate --format json").run();
    fs::set_permissions(repo.path(path), before.permissions()).unwrap();
    Some(run)
}
