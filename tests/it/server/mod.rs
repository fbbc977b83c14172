//! The pre-receive hook, through real pushes to a bare repository.

mod floor;
mod install;
mod layouts;
mod load;
mod policy;
mod refs;

use crate::support::{KIB, Repo, Run, filler};

const SMALL_FILES: &str = "[budget]\nmax_file_size = '4 KiB'";

/// Too large for [`SMALL_FILES`], and fine by default.
fn large() -> Vec<u8> {
    filler("large", 8 * KIB)
}

/// A clone on `topic`, whose `origin` has this policy on `main` and the hook in.
fn served(policy: &str) -> Repo {
    let repo = Repo::topic_with_policy(policy);
    repo.origin().closeout("install --server").exits(0);
    repo
}

impl Repo {
    /// A push that the server takes.
    #[track_caller]
    fn lands(&self, args: &str) -> Run {
        let run = self.try_git(format!("push origin {args}"));
        run.exits(0).says("remote: closeout: ");
        self.names_no_folder(run)
    }

    /// A push that the server refuses with these words, and that changes no ref there.
    #[track_caller]
    fn is_refused(&self, args: &str, words: &str) -> Run {
        let before = self.origin().git("for-each-ref");
        let run = self.try_git(format!("push origin {args}"));
        run.exits(1).says("pre-receive hook declined").says(words);
        assert_eq!(self.origin().git("for-each-ref"), before);
        self.names_no_folder(run)
    }

    #[track_caller]
    fn names_no_folder(&self, run: Run) -> Run {
        let sandbox = self.root().parent().unwrap().to_str().unwrap();
        let mut said = run.stderr.lines().filter(|l| l.starts_with("remote:"));
        assert!(!said.any(|line| line.contains(sandbox)), "{run}");
        run
    }

    /// Moves a ref of the server past its hook, as a forge or an administrator can.
    #[track_caller]
    fn plant(&self, name: &str) {
        let refspec = format!("+HEAD:{name}");
        self.origin().git(["fetch", self.location(), &refspec]);
    }
}
