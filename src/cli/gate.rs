//! `doctor` and `gate`: the same run, with different exit statuses.

use super::exit::{Enforce, Failure, Status};
use super::flags::Shared;
use super::{output, spinner};
use crate::model::vocabulary::SpecialKind;
use crate::report;
use crate::support::text;

#[derive(clap::Args)]
pub struct Args {
    /// Count warnings too
    #[arg(long)]
    pub strict: bool,
}

pub fn doctor(shared: &Shared) -> Result<Status, Failure> {
    run(shared, Enforce::Health, false)
}

pub fn gate(shared: &Shared, args: &Args) -> Result<Status, Failure> {
    run(shared, Enforce::Both, args.strict)
}

fn run(shared: &Shared, enforce: Enforce, strict: bool) -> Result<Status, Failure> {
    let format = shared.format_among(report::RECEIPT_FORMATS)?;
    let receipt = spinner::run(&shared.run())?;
    output::print_receipt(&receipt, format);
    let hooks = receipt.checks_of(SpecialKind::Hook);
    let mut policies = hooks.filter_map(|check| check.facts.get("policy")?.as_str());
    if let Some(policy) = policies.next().filter(|_| shared.policy.is_none()) {
        output::say(&format!(
            "the hook judges pushes by another policy; for its answer, add: --policy {}",
            text::shell_word(policy)
        ));
    }
    Ok(Status::of(&receipt, enforce, strict))
}
