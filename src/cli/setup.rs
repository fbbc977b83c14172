//! `init`, `install` and `uninstall`: the commands that set a repository up.

use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;

use super::exit::{Failure, Status};
use super::flags::Shared;
use super::reach::Flag;
use super::{agent_setup, lfs, output, spinner};
use crate::commands::init;
use crate::engine;
use crate::git::{self, Repo};
use crate::hook::Event;
use crate::hook::install::{self as installer, Error};
use crate::hook::npm::Scripts;
use crate::model::vocabulary::Named;
use crate::policy::FILE_NAME;
use crate::support::text::{count, shell_word};
use crate::support::{files, paths};

#[derive(clap::Args)]
pub struct InitArgs {
    /// The starter policy, task file or workflow
    #[arg(long, value_name = "NAME", default_value = "default")]
    #[arg(value_parser = PossibleValuesParser::new(init::TEMPLATES.iter().map(|template| template.name)))]
    template: String,
}

impl InitArgs {
    fn template(&self) -> Option<&'static init::Template> {
        init::TEMPLATES
            .iter()
            .find(|template| template.name == self.template)
    }

    /// The shared flags that this template has no use for.
    pub fn idle_flags(&self) -> &'static [Flag] {
        match self.template() {
            Some(template) if template.file != FILE_NAME => &[Flag::Policy, Flag::Base],
            Some(template) if !template.has_budget() => &[Flag::Base],
            _ => &[],
        }
    }
}

pub fn init(shared: &Shared, args: &InitArgs) -> Result<Status, Failure> {
    let template = args
        .template()
        .ok_or_else(|| Failure::wrong_call("there is no such template"))?;
    let repo = match Repo::discover() {
        Err(git::Error::NoRepository(_)) if !template.has_budget() => None,
        repo => Some(repo?),
    };
    let top = repo.as_ref().map_or(Some(Path::new("")), Repo::worktree);
    let file = shared.policy.clone().or(top.map(|top| top.join(template.file))).ok_or_else(|| {
        Failure::wrong_call("a bare repository has no place for the file; for a policy, name one with --policy FILE")
    })?;
    let shown = file.display();
    if file.symlink_metadata().is_ok() {
        return Err(Failure::wrong_call(format!(
            "{shown} already exists, and was left as it is; edit it, or move it away first"
        )));
    }
    let Some(repo) = repo.filter(|_| template.has_budget()) else {
        write_new(&file, template.text)?;
        output::print_lines(&format!("Wrote {shown}. Its comments say what to fill in."));
        return Ok(Status::Clear);
    };
    let request = shared.request();
    let has_hook = repo.config(Event::Push.config_key()).is_some();
    let fitted = spinner::showing(&request.progress, || {
        init::fit(repo, template.text, &request)
    })?;
    write_new(&file, &fitted.text)?;
    output::print_lines(&format!(
        "Wrote {shown}, with room to grow from {}.",
        fitted.summary()
    ));
    for raised in &fitted.raised {
        output::print_lines(&format!(
            "It raises {} from the template's {} to {}, to fit what is here; lower it if that is too much.",
            raised.key, raised.from, raised.to
        ));
    }
    for (code, paths) in &fitted.excepted {
        output::print_lines(&format!(
            "It excepts {} from {code}; review that before you commit.",
            count(paths.len(), "path")
        ));
    }
    output::print_lines(if has_hook {
        "Next: set `visibility`, and commit the file."
    } else {
        "Next: set `visibility`, commit the file, and run `closeout install`."
    });
    output::print_lines("To see what the tree and its history already hold: closeout audit");
    Ok(Status::Clear)
}

fn write_new(file: &Path, text: &str) -> Result<(), Failure> {
    std::fs::create_dir_all(file.parent().unwrap_or(Path::new("")))
        .and_then(|()| files::staged(file, text.as_bytes(), 0o666))
        .and_then(|staged| Ok(staged.persist_noclobber(file)?))
        .map(drop)
        .map_err(|error| {
            Failure::wrong_call(format!(
                "{} cannot be written: {error}; check the folder's permissions and free space",
                file.display()
            ))
        })
}

#[derive(clap::Args)]
#[command(next_help_heading = None)]
pub struct InstallArgs {
    /// The hook that judges the staged changes before each commit
    #[arg(long)]
    pre_commit: bool,
    /// The hook with which a bare repository judges the pushes that it receives
    #[arg(long, conflicts_with_all = ["pre_commit", "agent"])]
    server: bool,
    #[command(flatten)]
    agents: agent_setup::Args,
}

pub fn install(shared: &Shared, args: &InstallArgs) -> Result<Status, Failure> {
    if !args.agents.agent.is_empty() {
        let status = agent_setup::install(shared, &args.agents)?;
        if status != Status::Clear || !args.pre_commit {
            return Ok(status);
        }
    }
    let event = if args.pre_commit {
        Event::Commit
    } else if args.server {
        Event::Receive
    } else {
        Event::Push
    };
    let repo = Repo::discover()?;
    let policy = policy_for_hook(shared)?;
    let scripts = repo.worktree().and_then(Scripts::find);
    let installed = match installer::install(
        &repo,
        event,
        &gate_program(event),
        policy.as_ref().map(PathBuf::from),
    ) {
        Err(error @ Error::Managed(manager, _)) => {
            output::say(&error.to_string());
            let flag = policy.map(|file| format!(" --policy {}", shell_word(&file)));
            let prefix = scripts.as_ref().map(Scripts::prefix).unwrap_or_default();
            let call = format!("{prefix}{}{}", event.call(), flag.unwrap_or_default());
            let snippet = manager.snippet(event, &event.hook_in(&repo.hooks_dir()?), repo.root());
            output::print_lines(&snippet.replace(event.call(), &call));
            return Ok(Status::WrongCall);
        }
        result => result.map_err(Failure::wrong_call)?,
    };
    let state = if installed.was_current {
        "The hook is already installed"
    } else {
        "Installed the hook"
    };
    output::print_lines(&format!("{state} at {}.", installed.hook.display()));
    if event == Event::Push && repo.worktree().is_none() {
        output::print_lines(
            "It judges pushes from here. For those that arrive: closeout install --server",
        );
    }
    if let Some(previous) = installed.previous {
        output::print_lines(&format!(
            "The earlier hook is kept as {}, and runs {} it.",
            previous.display(),
            if args.pre_commit { "before" } else { "after" }
        ));
    }
    if let Some(policy) = installed.policy {
        output::print_lines(&format!(
            "It judges every {} by {}{}. To undo that: closeout uninstall{flag} && closeout install{flag}",
            event.noun(),
            policy.display(),
            if args.server {
                " as well as by the default branch's policy"
            } else {
                ""
            },
            flag = event.flag()
        ));
    }
    if let Some(edited) = installed.edited {
        output::print_lines(&format!(
            "The hook's own lines had been changed. That version is kept as {}, and no longer runs.",
            edited.display()
        ));
    }
    if let (Some(hooks), Event::Push) = (installed.hook.parent(), event) {
        lfs::after_install(&repo, hooks);
    }
    if !args.server
        && !installed.hook.starts_with(repo.common_dir())
        && installed.hook.starts_with(repo.root())
    {
        output::print_lines(
            "That folder is in this worktree: commit the hook, or install it in each worktree.",
        );
    }
    if scripts.is_some() {
        output::print_lines(
            "closeout is a dependency of this project: where a next step says `closeout`, run `npx closeout`.",
        );
    }
    Ok(Status::Clear)
}

/// The absolute path of `--policy`, once that file is known to be a valid policy.
fn policy_for_hook(shared: &Shared) -> Result<Option<String>, Failure> {
    let Some(file) = &shared.policy else {
        return Ok(None);
    };
    engine::setting_of(&shared.run())?;
    // A path through `..` would stop working when the folder that it starts from goes.
    let has_detour = file
        .components()
        .any(|part| part == std::path::Component::ParentDir);
    let absolute = match (file.parent().filter(|_| has_detour), file.file_name()) {
        (Some(folder), Some(name)) => paths::real(folder).ok().map(|real| real.join(name)),
        _ => std::path::absolute(file).ok(),
    };
    let text = absolute.and_then(|path| path.into_os_string().into_string().ok());
    match text.filter(|text| !text.contains(char::is_control)) {
        Some(text) => Ok(Some(text)),
        None => Err(Failure::wrong_call(
            "the hook needs the policy's path as one line of UTF-8; move the file, and run this again",
        )),
    }
}

pub fn uninstall(args: &InstallArgs) -> Result<Status, Failure> {
    let names_agents = !args.agents.agent.is_empty();
    if names_agents || !args.pre_commit && !args.server {
        agent_setup::uninstall(&args.agents)?;
    }
    let events: &[Event] = match (args.pre_commit, names_agents) {
        _ if args.server => &[Event::Receive],
        (true, _) => &[Event::Commit],
        (false, true) => return Ok(Status::Clear),
        (false, false) => Event::ALL,
    };
    let (repo, mut was_installed) = (Repo::discover()?, false);
    for event in events {
        was_installed |= take_out(&repo, *event)?;
    }
    if !was_installed {
        output::print_lines("The hook is not installed.");
    }
    Ok(Status::Clear)
}

/// Returns whether the hook was there.
fn take_out(repo: &Repo, event: Event) -> Result<bool, Failure> {
    let result = installer::uninstall(repo, event).map_err(Failure::wrong_call)?;
    let was_installed = !result.removed.is_empty();
    for (hook, restored) in result.removed {
        let what = if restored {
            "Restored the earlier hook"
        } else {
            "Removed the hook"
        };
        output::print_lines(&format!("{what} at {}.", hook.display()));
        if event == Event::Push {
            lfs::after_uninstall(repo, &hook);
        }
    }
    if let Some(left) = result.left {
        output::print_lines(&format!(
            "Another hook has taken its place, so the earlier one stays at {}.",
            left.display()
        ));
    }
    Ok(was_installed)
}

/// The hook's program, which is installed beside this one.
fn gate_program(event: Event) -> PathBuf {
    let name = format!("{}{}", event.program(), std::env::consts::EXE_SUFFIX);
    std::env::current_exe()
        .unwrap_or_default()
        .with_file_name(name)
}
