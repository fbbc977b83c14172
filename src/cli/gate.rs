//! `doctor` and `gate`. Both run the same checks, but `doctor` fails only when health blocks.

use super::exit::{Enforce, Failure, Outcome};
use super::flags::{Shared, one_of};
use super::{output, reach, spinner};
use crate::engine::PolicyFrom;
use crate::model::request::Request;
use crate::model::vocabulary::{Freshness, SpecialKind};
use crate::origins::{any_ci, staged};
use crate::support::text;

#[derive(clap::Args)]
pub struct Args {
    /// Count warnings too
    #[arg(long)]
    pub strict: bool,
    /// Judge only the staged changes, by the rules for files and the budget
    #[arg(long)]
    pub staged: bool,
    /// Whose copy of the policy judges. In CI use base, so that a change cannot loosen its own gate
    #[arg(long, default_value = "head", value_parser = one_of::<PolicyFrom>())]
    policy_from: PolicyFrom,
}

pub fn doctor(shared: &Shared) -> Result<Outcome, Failure> {
    run(shared, Enforce::Health, false)
}

pub fn gate(shared: &Shared, args: &Args) -> Result<Outcome, Failure> {
    if args.policy_from == PolicyFrom::Base {
        return by_base(shared, args);
    }
    if !args.staged {
        return run(shared, Enforce::Both, args.strict);
    }
    if shared.target.is_some() || shared.all_worktrees {
        return Err(Failure::wrong_call(
            "--staged judges this worktree's index; drop --target and --all-worktrees",
        ));
    }
    let flags = [
        ("owner", !shared.owner.is_empty()),
        ("check", !shared.check.is_empty()),
        ("stage", shared.stage.is_some()),
        ("base", shared.base.is_some()),
        ("freshness", shared.freshness.is_some()),
        ("trust-commands", shared.trust_commands),
        ("evidence-dir", shared.evidence_dir.is_some()),
        ("item", shared.item.is_some()),
    ];
    let given = flags.iter().filter(|(_, is_given)| *is_given);
    reach::say_idle(given.map(|(name, _)| *name), "with --staged");
    staged(shared, args.strict)
}

fn by_base(shared: &Shared, args: &Args) -> Result<Outcome, Failure> {
    let format = shared.format;
    let contrary = [
        ("--staged", args.staged),
        ("--all-worktrees", shared.all_worktrees),
        ("--policy", shared.policy.is_some()),
    ];
    if let Some((flag, _)) = contrary.iter().find(|(_, is_given)| *is_given) {
        return Err(Failure::wrong_call(format!(
            "--policy-from base judges one commit by the base's policy; drop it or {flag}"
        )));
    }
    let request = Request {
        freshness: shared.freshness.unwrap_or(Freshness::Probe),
        ..shared.request()
    };
    let run = any_ci::run(request, shared.target.as_deref().unwrap_or("HEAD"));
    let receipt = spinner::run(&run)?;
    output::print_receipt(&receipt, format);
    Ok(Outcome::of(&receipt, Enforce::Both, args.strict))
}

pub fn staged(shared: &Shared, strict: bool) -> Result<Outcome, Failure> {
    let format = shared.format;
    let run = staged::run(Request {
        item: None,
        ..shared.request()
    });
    if (run.candidates.iter().flatten()).any(|found| found.repo.worktree().is_none()) {
        return Err(Failure::wrong_call(
            "nothing can be staged here, because there is no worktree; run this in one",
        ));
    }
    let receipt = spinner::run(&run)?;
    output::print_receipt(&receipt, format);
    Ok(Outcome::of(&receipt, Enforce::Both, strict))
}

fn run(shared: &Shared, enforce: Enforce, strict: bool) -> Result<Outcome, Failure> {
    let format = shared.format;
    let mut run = shared.run();
    run.request.stops_at_warnings = strict;
    let receipt = spinner::run(&run)?;
    output::print_receipt(&receipt, format);
    let hooks = receipt.checks_of(SpecialKind::Hook);
    let mut policies = hooks.filter_map(|check| check.facts.get("policy")?.as_str());
    if let Some(policy) = policies.next().filter(|_| shared.policy.is_none()) {
        output::say(&format!(
            "the hook judges pushes by another policy; for its answer, add: --policy {}",
            text::shell_word(policy)
        ));
    }
    Ok(Outcome::of(&receipt, enforce, strict))
}
