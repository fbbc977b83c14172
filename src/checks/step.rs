//! A finding's next step. Commands are stored separately from the text around them, so that each
//! can be given a `-C` option when the user's shell is in another folder.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::secrets::redact_command;
use crate::support::paths::real_or_same;
use crate::support::text::shell_path;

/// Advice to the user, as a sequence of text and commands.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Step(Vec<Piece>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Piece {
    Words(String),
    Command(Program, String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Program {
    Git,
    /// A git command whose arguments contain paths relative to the top of the worktree.
    GitAtTop,
    /// Like `GitAtTop`, for a command that changes nothing but the index.
    GitOnIndex,
    /// A git command that runs in a worktree other than the one that was checked.
    GitIn(PathBuf),
    Closeout,
    CloseoutIn(PathBuf),
}

/// Arguments are shell text, so quote anything that comes from a user with `shell_word`.
/// Consecutive commands are joined by `&&`.
impl Step {
    pub fn say(words: impl Into<String>) -> Self {
        Self::default().then(words)
    }

    pub fn then(mut self, words: impl Into<String>) -> Self {
        self.0.push(Piece::Words(words.into()));
        self
    }

    pub fn git(self, arguments: impl Into<String>) -> Self {
        self.command(Program::Git, arguments)
    }

    pub fn git_at_top(self, arguments: impl Into<String>) -> Self {
        self.command(Program::GitAtTop, arguments)
    }

    pub fn git_on_index(self, arguments: impl Into<String>) -> Self {
        self.command(Program::GitOnIndex, arguments)
    }

    pub fn git_in(self, worktree: &Path, arguments: impl Into<String>) -> Self {
        self.command(Program::GitIn(worktree.to_owned()), arguments)
    }

    pub fn closeout(self, arguments: impl Into<String>) -> Self {
        self.command(Program::Closeout, arguments)
    }

    /// Makes the commands run in a worktree or repository other than the one that was checked.
    pub fn inside(mut self, folder: &Path) -> Self {
        for piece in &mut self.0 {
            if let Piece::Command(program, _) = piece {
                *program = match program {
                    Program::Git | Program::GitAtTop | Program::GitOnIndex => {
                        Program::GitIn(folder.to_owned())
                    }
                    Program::Closeout => Program::CloseoutIn(folder.to_owned()),
                    Program::GitIn(_) | Program::CloseoutIn(_) => continue,
                };
            }
        }
        self
    }

    pub fn append(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn is_only_commands(&self) -> bool {
        let has_words = |piece: &Piece| matches!(piece, Piece::Words(words) if !words.is_empty());
        !self.0.iter().any(has_words)
    }

    /// Returns the step's commands if they are safe to run without a decision by the user. That is
    /// the case when the step asks for nothing else, and each command either runs closeout or
    /// changes only the index.
    pub fn harmless_commands(&self) -> Option<Self> {
        let is_harmless = |piece: &Piece| {
            use Program::{Closeout, CloseoutIn, GitOnIndex};
            matches!(
                piece,
                Piece::Command(Closeout | CloseoutIn(_) | GitOnIndex, _)
            )
        };
        let commands = match &self.0[..] {
            // The text before a command on the index only describes that command, and asks for
            // nothing more.
            [
                ..,
                Piece::Words(_),
                command @ Piece::Command(Program::GitOnIndex, _),
            ]
            | [
                ..,
                Piece::Words(_),
                command @ Piece::Command(Program::GitOnIndex, _),
                Piece::Words(_),
            ] => {
                vec![command.clone()]
            }
            _ if self.is_only_commands() => {
                let is_command = |piece: &&Piece| matches!(piece, Piece::Command(..));
                self.0.iter().filter(is_command).cloned().collect()
            }
            _ => return None,
        };
        (!commands.is_empty() && commands.iter().all(is_harmless)).then_some(Self(commands))
    }

    fn command(mut self, program: Program, arguments: impl Into<String>) -> Self {
        self.0.push(Piece::Command(program, arguments.into()));
        self
    }

    pub fn render(&self, reader: &ShellLocation) -> String {
        let mut text = String::new();
        let mut follows_command = false;
        for piece in &self.0 {
            match piece {
                Piece::Words(words) => text += words,
                Piece::Command(program, arguments) => {
                    text += if follows_command { " && " } else { "" };
                    text += &redact_command(&format!("{} {arguments}", reader.invocation(program)));
                }
            }
            follows_command = matches!(piece, Piece::Command(..));
        }
        text
    }
}

impl<T: Into<String>> From<T> for Step {
    fn from(words: T) -> Self {
        Self::say(words)
    }
}

/// Renders the step for a user whose shell is at the top of the worktree.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(&ShellLocation::default()))
    }
}

/// Where the user's shell is, relative to the repository that was checked.
#[derive(Clone, Debug, Default)]
pub enum ShellLocation {
    #[default]
    AtTop,
    Below(PathBuf),
    Outside(PathBuf),
}

impl ShellLocation {
    /// `top` is the top of the worktree. If it is `None`, the current folder is used, since that is
    /// where a repository was looked for.
    pub fn new(shell: &Path, top: Option<&Path>) -> Self {
        let top = &top.map_or_else(
            || std::env::current_dir().unwrap_or_default(),
            Path::to_owned,
        );
        if shell == top {
            return Self::AtTop;
        }
        let (shell, top) = (real_or_same(shell), real_or_same(top));
        // A folder below the top can be a nested repository, where git would act on that one
        // instead.
        let nearest = (shell.ancestors()).find(|f| *f == top || f.join(".git").exists());
        match nearest {
            _ if shell == top => Self::AtTop,
            Some(folder) if folder == top => Self::Below(top),
            _ => Self::Outside(top),
        }
    }

    fn invocation(&self, program: &Program) -> String {
        let name = match program {
            Program::Closeout | Program::CloseoutIn(_) => "closeout",
            _ => "git",
        };
        match (program, self) {
            (Program::GitIn(folder) | Program::CloseoutIn(folder), _)
            | (Program::GitAtTop | Program::GitOnIndex, Self::Below(folder))
            | (_, Self::Outside(folder)) => {
                format!("{name} -C {}", shell_path(folder))
            }
            _ => name.to_owned(),
        }
    }
}
