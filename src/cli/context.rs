//! `context`: the owners' documents, by their metadata. No check runs and no body is printed.

use serde::Serialize;

use super::exit::{Enforce, Failure, Status};
use super::flags::Shared;
use super::output;
use crate::commands::documents::{self, DocumentList, Listed};
use crate::engine;
use crate::model::receipt::Receipt;
use crate::report::text::{finding_lines, paint};
use crate::report::{Format, json};
use crate::support::text;
use crate::support::text::plain;

const SHORT_HASH_DIGITS: usize = 12;

#[derive(clap::Args)]
pub struct Args {
    /// List only these documents
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    document: Vec<String>,
}

#[derive(Serialize)]
struct ReceiptWithDocuments {
    #[serde(flatten)]
    receipt: Receipt,
    #[serde(flatten)]
    listing: DocumentList,
}

pub fn run(shared: &Shared, args: &Args) -> Result<Status, Failure> {
    let format = shared.format;
    if !shared.check.is_empty() || shared.target.is_some() || shared.all_worktrees {
        return Err(Failure::wrong_call(
            "context lists the documents on disk and runs no check; select with --owner or --document",
        ));
    }
    let run = shared.run();
    let request = &run.request;
    let listing = match engine::setting_of(&run) {
        Ok(setting) => documents::list(
            &setting.policy,
            &setting.folder,
            &request.scope.owners,
            &args.document,
        )
        .map_err(|error| Failure::wrong_call(plain(&error.to_string())))?,
        Err(faults) => DocumentList {
            faults,
            ..DocumentList::default()
        },
    };
    let mut receipt = Receipt::of_faults(request, &listing.faults);
    for (finding, fault) in receipt.findings.iter_mut().zip(&listing.faults) {
        if let Some(owner) = &fault.owner {
            (finding.check, finding.owner) = ("documents".to_owned(), owner.clone());
        }
    }
    // Documents say nothing of whether work can be closed out.
    receipt.convergence_status = crate::model::vocabulary::Verdict::NotApplicable;
    let status = Status::of(&receipt, Enforce::Health, false);
    let report = ReceiptWithDocuments { receipt, listing };
    output::to_stdout(&match format {
        Format::Json => json::render(&report),
        _ => render(&report),
    });
    Ok(status)
}

fn render(ReceiptWithDocuments { receipt, listing }: &ReceiptWithDocuments) -> String {
    let health = paint(receipt.status, &receipt.status.to_string());
    let count = text::count(listing.documents.len(), "document");
    let mut sections = vec![format!("closeout: {count}\n  health  {health}")];
    sections.extend(listing.documents.iter().map(describe));
    let findings = receipt.findings.iter();
    sections.extend(findings.map(|finding| finding_lines(finding, false).join("\n")));
    if !listing.frozen_documents.is_empty() {
        let ids = listing.frozen_documents.join(", ");
        sections.push(format!("Left out because their owner is frozen: {ids}."));
    } else if sections.len() == 1 {
        sections.push("Declare one in the policy, as [documents.ID] with a `path`.".to_owned());
    }
    sections.join("\n\n") + "\n"
}

fn describe(
    Listed {
        document,
        size,
        sha256,
    }: &Listed,
) -> String {
    let class = document
        .class
        .map(|class| format!(", {class}"))
        .unwrap_or_default();
    let measures = size
        .zip(sha256.as_ref())
        .map(|(size, hash)| format!("  {}, sha256 {hash:.SHORT_HASH_DIGITS$}", text::bytes(size)));
    let lines = [
        Some(format!(
            "{} ({}): {}{class}",
            document.id, document.owner, document.role
        )),
        Some(document.path.clone() + &measures.unwrap_or_default()),
        document.summary.clone(),
        document.when.as_ref().map(|when| format!("when: {when}")),
    ];
    let lines: Vec<_> = lines
        .iter()
        .flatten()
        .map(|line| plain(line.trim()))
        .collect();
    lines.join("\n  ")
}
