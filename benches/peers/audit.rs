//! `audit` beside Kingfisher, a scanner of secrets that has far more rules.

use crate::scratch::{CLOSEOUT, Scratch};
use crate::timing::{Comparison, Contender};
use crate::{Prepare, Result};

pub const COMPARISONS: &[(&str, Prepare)] = &[("audit", against_kingfisher)];

/// Both tools start the same way: without a network, in a shell that treats findings as success.
fn against_kingfisher(scratch: &Scratch) -> Result<Comparison> {
    let repo = scratch.remote();
    let offline = |call: &str, statuses: &str| {
        let script = format!("{call}; case $? in {statuses}) ;; *) exit 1 ;; esac");
        repo.command("unshare", &["-r", "-n", "sh", "-c", &script])
    };
    let scan = "kingfisher scan . --no-validate --no-update-check --format json";
    Ok(Comparison {
        task: "audit, all refs",
        peer_name: "Kingfisher".to_owned(),
        closeout: Contender {
            command: offline(&format!("{CLOSEOUT} audit --format json"), "0 | 1"),
            did_the_work: |output| output.contains("\"commits\": "),
        },
        peer: Contender {
            command: offline(scan, "0 | 200"),
            did_the_work: |output| output.contains("\"blobs_scanned\""),
        },
    })
}
