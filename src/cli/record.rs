//! `record`.

use std::io;

use super::exit::{Failure, Status};
use super::flags::Shared;
use super::output;
use crate::checks::Policy;
use crate::checks::kinds::recorded::{declared, not_inputs};
use crate::engine;
use crate::git::Repo;
use crate::origins::by_hand::{self, Subject};
use crate::policy::Kinds;
use crate::records::{Declared, Error, Record, Session, Witness};
use crate::support::text;

const MAX_STATEMENT_CHARS: usize = 2000;
/// What coding agents set for the commands that they run.
const AGENT_VARIABLES: [(&str, &str); 10] = [
    ("CLAUDECODE", "Claude Code"),
    ("CODEX_THREAD_ID", "Codex"),
    ("CODEX_SANDBOX", "Codex"),
    ("CODEX_SANDBOX_NETWORK_DISABLED", "Codex"),
    ("GEMINI_CLI", "Gemini CLI"),
    ("COPILOT_CLI", "Copilot"),
    ("COPILOT_AGENT", "Copilot"),
    ("CURSOR_AGENT", "Cursor"),
    ("OPENCODE", "OpenCode"),
    ("AI_AGENT", "unnamed"),
];

#[derive(clap::Args)]
pub struct Args {
    /// The recorded or attested check
    #[arg(value_name = "ID")]
    id: String,
    /// For an attested check: say what you saw on this content
    #[arg(long, value_name = "WHAT WAS SEEN")]
    attest: Option<String>,
    /// Sign the record even though this copy of the policy gives the check no `signers`
    #[arg(long)]
    sign: bool,
}

pub fn run(shared: &Shared, args: &Args) -> Result<Status, Failure> {
    let setting = engine::setting_of(&by_hand::run(shared.request(), &Subject::Worktree))?;
    let repo = setting.repo?;
    let check = find(&setting.policy, &args.id)?;
    refuse_other_content(shared, &repo)?;
    let attestation = attestation(&check, args, &repo)?;
    let tag = match repo.refs().find_ref("HEAD")?.filter(|_| check.needs_tag()) {
        Some(head) => repo.refs().tag_at(head, shared.target.as_slice())?,
        None => None,
    };

    let not_inputs = not_inputs(&setting.policy, shared.evidence_dir.as_deref());
    let mut session = Session::begin(&repo, &check, &not_inputs, tag.as_deref())
        .map_err(|error| not_recorded(check.id, error))?;
    let wants_signature = args.sign || check.signers.is_some();
    if wants_signature {
        // Said now, since the run may be long.
        let warn = |error: &_| output::say(&format!("{} will be unsigned: {error}", check.id));
        session.key = repo.signing_key().inspect_err(warn).ok();
    }
    let (warnings, inputs) = (std::mem::take(&mut session.warnings), session.input_count());
    let (status, kept) = match attestation {
        Some((who, statement)) => (None, session.attest(&who, statement)),
        None => session.run(),
    };
    let status = match (&kept, status) {
        (Err(Error::Start(_, cause)), _) if cause.kind() == io::ErrorKind::NotFound => Some(127),
        (Err(Error::Start(..)), _) => Some(126),
        (_, status) => status.filter(|status| *status != 0),
    };
    // A script that goes on after status 0 must be able to rely on a pass.
    let kept = kept.or_else(|error| match error {
        Error::Unsigned(record, cause) => {
            output::say(&format!("{} could not be signed: {cause}", check.id));
            Ok(*record)
        }
        error => Err(not_recorded(check.id, error)),
    });
    let own_status = match kept {
        Ok(record) => Ok(match announce(&record, inputs, &warnings) {
            Status::Clear => say_if_refused(&record, &check, &repo, wants_signature),
            status => status,
        }),
        Err(Failure::Other { status, message }) => {
            output::say(&message);
            Ok(status)
        }
        Err(failure) => Err(failure),
    };
    status.map_or(own_status, |status| std::process::exit(status))
}

fn announce(record: &Record, inputs: usize, warnings: &[String]) -> Status {
    let mut details = String::new();
    details.extend(
        record
            .signing_key()
            .map(|key| format!(", signed with {key}")),
    );
    details.extend(record.reason.as_ref().map(|reason| format!(": {reason}")));
    details.extend(
        record
            .failing_tests()
            .map(|names| format!("; failing: {names}")),
    );
    details.extend(
        record
            .skipped_tests()
            .map(|names| format!("; skipped: {names}")),
    );
    output::say(&format!(
        "recorded {}: {}, on {}{}",
        record.check,
        text::plain(&record.headline()),
        text::count(inputs, "input file"),
        details
    ));
    if !record.is_pass() {
        return Status::ConvergenceBlocks;
    }
    warnings.iter().for_each(|warning| output::say(warning));
    Status::Clear
}

/// Says why a gate will not count a pass.
fn say_if_refused(
    record: &Record,
    check: &Declared<'_>,
    repo: &Repo,
    wants_signature: bool,
) -> Status {
    if wants_signature && record.signature.is_none() {
        output::say("the record is unsigned, so it does not count where `signers` are asked for");
        return Status::ConvergenceBlocks;
    }
    if check.needs_person && record.agent.is_some() {
        output::say(&format!(
            "{} asks for a person, so an agent's attestation does not count\nnext: ask a person to look, and to run this in their own terminal",
            check.id
        ));
        return Status::ConvergenceBlocks;
    }
    // The list that judges it may be another copy, so this only warns.
    let keyring = check
        .signers
        .and_then(|signers| signers.keyring(repo, None).ok()?.ok());
    if let Some(Err(why)) = keyring.map(|keyring| keyring.signer_of(record)) {
        output::say(&text::plain(&format!("the record {why}")));
    }
    Status::Clear
}

fn not_recorded(id: &str, error: Error) -> Failure {
    let status = match error {
        Error::Git(error) => return error.into(),
        Error::Binding(_) => Status::WrongCall,
        Error::InputsChanged(_) => Status::ConvergenceBlocks,
        _ => Status::HealthBlocks,
    };
    Failure::new(status, format!("{id} was not recorded: {error}"))
}

fn find<'a>(policy: &'a Policy, id: &str) -> Result<Declared<'a>, Failure> {
    let Some(check) = policy.check(id) else {
        let ids: Vec<_> = policy
            .checks
            .iter()
            .filter_map(declared)
            .map(|check| check.id)
            .collect();
        let hint = if ids.is_empty() {
            "declare one with kind = \"recorded\" and the command to `run`".to_owned()
        } else {
            text::suggest(id, &ids)
        };
        return Err(Failure::wrong_call(format!(
            "the policy has no check `{}`; {hint}",
            text::plain(id)
        )));
    };
    declared(check).ok_or_else(|| {
        Failure::wrong_call(format!(
            "{id} is of kind {}, which keeps no record; run it with: closeout gate --check {id}",
            check.kind.name()
        ))
    })
}

/// A command runs on the files that are checked out, and on no others.
fn refuse_other_content(shared: &Shared, repo: &Repo) -> Result<(), Failure> {
    if repo.worktree().is_none() || shared.all_worktrees {
        return Err(Failure::wrong_call(
            "a record is about one worktree; run this inside it, without --all-worktrees",
        ));
    }
    match &shared.target {
        Some(target) if repo.refs().resolve(target)?.0 != repo.refs().head()?.0 => {
            Err(Failure::wrong_call(format!(
                "a record is about the files that are checked out; first: git switch --detach {}",
                text::plain(&text::shell_word(target))
            )))
        }
        _ => Ok(()),
    }
}

/// Who attests, and what they saw.
fn attestation<'a>(
    check: &Declared<'_>,
    args: &'a Args,
    repo: &Repo,
) -> Result<Option<(Witness, &'a str)>, Failure> {
    let id = check.id;
    let refusal = match (check.run, args.attest.as_deref().map(str::trim)) {
        (Some(_), None) => return Ok(None),
        (Some(_), Some(_)) => {
            format!("--attest cannot stand in for the command of {id}; run: closeout record {id}")
        }
        (None, None | Some("")) => format!(
            "{id} is attested by a person; run: closeout record {id} --attest \"what was seen\""
        ),
        (None, Some(statement)) if statement.chars().count() > MAX_STATEMENT_CHARS => {
            format!(
                "--attest takes at most {MAX_STATEMENT_CHARS} characters; shorten it, and link to the rest"
            )
        }
        (None, Some(statement)) => match agent().or_else(|| author(repo).map(Witness::Person)) {
            Some(who) => return Ok(Some((who, statement))),
            None => {
                "an attestation says who made it; set your name first: git config user.name NAME"
                    .to_owned()
            }
        },
    };
    Err(Failure::wrong_call(refusal))
}

fn agent() -> Option<Witness> {
    let is_set =
        |name| std::env::var_os(name).is_some_and(|value| !value.is_empty() && value != "0");
    let (_, name) = AGENT_VARIABLES
        .into_iter()
        .find(|(variable, _)| is_set(*variable))?;
    Some(Witness::Agent(name.to_owned()))
}

/// The author that a commit would get, or the person who started a GitHub workflow.
fn author(repo: &Repo) -> Option<String> {
    let variable = |name: &str| std::env::var(name).ok();
    let part = |name: &str| {
        let sources = [
            variable(&format!("GIT_AUTHOR_{}", name.to_uppercase())),
            repo.config(&format!("author.{name}")),
            repo.config(&format!("user.{name}")),
        ];
        sources
            .into_iter()
            .flatten()
            .find(|value| !value.trim().is_empty())
    };
    match (part("name"), part("email")) {
        (Some(name), Some(email)) => Some(format!("{name} <{email}>")),
        (name, email) => name
            .or(email)
            .or(variable("GITHUB_ACTOR").filter(|actor| !actor.is_empty())),
    }
}
