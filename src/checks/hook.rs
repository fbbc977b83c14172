//! The `hook` check: would git still run the hook that was installed?

use std::path::Path;

use super::{Answer, Draft};
use crate::codes::Code;
use crate::git::Repo;
use crate::hook::managers::{Manager, calls_closeout};
use crate::hook::shim;
use crate::request::Request;

const REINSTALL: &str = "run `closeout install` again, or `closeout uninstall` if it is not wanted";

pub fn run(repo: &Repo, request: &Request) -> Answer {
    // In a push the hook is evidently running, and a CI checkout has no use for one.
    if request.commits_are_given() {
        return Answer::default();
    }
    let is_installed = repo.config(shim::CONFIG_KEY).is_some();
    let mut answer = Answer::default();
    answer.fact("installed", is_installed);
    if is_installed {
        match repo.hooks_dir().map(|folder| obstacle(repo, &folder)) {
            Ok(None) => {}
            Ok(Some(obstacle)) => answer.add(Draft::new(Code::HookNotActive, obstacle, REINSTALL)),
            Err(error) => answer.add(Draft::of_git_error(&error)),
        }
    }
    answer
}

/// What keeps a push from reaching the gate.
fn obstacle(repo: &Repo, folder: &Path) -> Option<String> {
    let hook = folder.join(shim::HOOK_NAME);
    let shown = hook.display();
    let script = shim::read_script(&hook);
    if !hook.exists() {
        return Some(format!(
            "git looks for the hook at {shown}, and there is none"
        ));
    }
    if !shim::is_executable(&hook) {
        return Some(format!("git ignores {shown}, because it is not executable"));
    }
    if shim::is_shim(&script) {
        let gate = shim::gate_of(&script)
            .filter(|gate| !shim::is_executable(gate) && !is_on_path(gate))?;
        return Some(format!(
            "the hook runs {}, which is missing",
            gate.display()
        ));
    }
    let legacy = folder.join("pre-push.legacy");
    let is_reached = match Manager::of_hook(&hook) {
        Some(Manager::PreCommit | Manager::Prek)
            if shim::is_executable(&legacy) && shim::is_shim(&shim::read_script(&legacy)) =>
        {
            true
        }
        Some(manager) => manager.runs_closeout(repo.root()),
        None => calls_closeout(&script),
    };
    (!is_reached).then(|| format!("git runs {shown}, which does not call closeout"))
}

/// The shim falls back on a program of the same name in `PATH`.
fn is_on_path(gate: &Path) -> bool {
    let (Some(name), Some(path)) = (gate.file_name(), std::env::var_os("PATH")) else {
        return false;
    };
    std::env::split_paths(&path).any(|folder| shim::is_executable(&folder.join(name)))
}
