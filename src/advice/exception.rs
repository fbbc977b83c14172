//! An exception to paste into the policy, for secrets in files that a comment would damage.

use std::collections::BTreeSet;

use crate::model::codes::Code;
use crate::model::receipt::Finding;
use crate::policy::exception_text;

pub fn suggested_exception(findings: &[Finding]) -> Option<String> {
    let offered = findings.iter().filter(|one| one.suggests_exception);
    // A masked name would read as a wildcard, and so allow other files too.
    let paths = offered.filter_map(|one| one.path.as_deref().filter(|path| !path.contains("***")));
    let paths = BTreeSet::from_iter(paths.map(str::to_owned));
    // An exception for this code covers a secret under any of the three codes.
    (!paths.is_empty()).then(|| {
        exception_text(
            Code::SecretExposed,
            &Vec::from_iter(paths),
            "Not a real secret",
            "The file is removed",
        )
    })
}
