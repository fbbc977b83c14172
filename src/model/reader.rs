//! Who will read a run's report. Each origin describes its reader, and the advice is worded for them.

use std::path::PathBuf;

use super::codes::Code;
use super::receipt::Finding;

#[derive(Clone, Debug)]
pub struct Reader {
    /// Where the reader's shell is, which `-C` and git's hooks do not change.
    pub shell_folder: PathBuf,
    /// The reader works in the very repository that is checked. Someone who pushes to a server, or
    /// reads a CI log, has a clone of their own, of which nothing is known.
    pub is_in_this_clone: bool,
    /// Advice that only the origin can give. A later entry overrides an earlier one.
    pub fault_advice: Vec<FaultAdvice>,
}

/// What to tell this reader about one kind of fault, in place of the usual next step.
#[derive(Clone, Debug)]
pub struct FaultAdvice {
    pub code: Code,
    pub next: Option<String>,
    pub detail: Option<String>,
    /// Folders that the message must not reveal, longest first, and what to call them.
    pub hidden_folders: Vec<(String, &'static str)>,
}

impl Reader {
    pub fn at(shell_folder: PathBuf) -> Self {
        Self {
            shell_folder,
            is_in_this_clone: true,
            fault_advice: Vec::new(),
        }
    }

    /// Applies the origin's own advice to a finding with this code.
    pub fn address(&self, code: Code, finding: &mut Finding) {
        for advice in self.fault_advice.iter().filter(|one| one.code == code) {
            if let Some(next) = &advice.next {
                finding.next.clone_from(next);
            }
            if let Some(detail) = &advice.detail {
                let lines = finding.detail.iter().chain([detail]).map(String::as_str);
                finding.detail = Some(Vec::from_iter(lines).join("\n"));
            }
            for text in [&mut finding.message]
                .into_iter()
                .chain(&mut finding.detail)
            {
                for (folder, name) in &advice.hidden_folders {
                    *text = text.replace(folder, name);
                }
            }
        }
    }
}

impl FaultAdvice {
    /// Advice that changes nothing yet.
    pub fn about(code: Code) -> Self {
        Self {
            code,
            next: None,
            detail: None,
            hidden_folders: Vec::new(),
        }
    }
}
