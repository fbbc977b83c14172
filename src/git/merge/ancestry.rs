//! The commits that a merge depends on: its sides, their merge bases, and the bases of those.

use crate::git::{ObjectId, Repo, Result};

const MAX_COMMITS: usize = 256;

pub(super) struct Ancestry {
    /// The base, the topic, and then every merge base.
    pub commits: Vec<ObjectId>,
    /// The merge bases of the two sides, oldest first.
    pub forks: Vec<ObjectId>,
}

impl Ancestry {
    pub fn of(repo: &Repo, base: ObjectId, topic: ObjectId) -> Result<Self> {
        let mut ancestry = Self {
            commits: vec![base, topic],
            forks: repo.history().merge_bases(topic, &[base])?,
        };
        ancestry.add(repo, &ancestry.forks.clone())?;
        Ok(ancestry)
    }

    pub fn sides(&self) -> (ObjectId, ObjectId) {
        (self.commits[0], self.commits[1])
    }

    pub fn has_too_many_bases(&self) -> bool {
        self.commits.len() > MAX_COMMITS
    }

    /// Adds the merge bases `first`, and the merge bases among them. git combines several merge
    /// bases by merging each in turn into those before it, so it needs those too.
    fn add(&mut self, repo: &Repo, first: &[ObjectId]) -> Result<()> {
        let mut groups = vec![first.to_vec()];
        let mut done = 0;
        while let Some(bases) = groups
            .get(done)
            .filter(|_| !self.has_too_many_bases())
            .cloned()
        {
            done += 1;
            for (position, id) in bases.iter().enumerate() {
                if !self.commits[2..].contains(id) {
                    self.commits.push(*id);
                }
                if position > 0 {
                    let deeper = repo.history().merge_bases(*id, &bases[..position])?;
                    if !groups.contains(&deeper) {
                        groups.push(deeper);
                    }
                }
            }
        }
        Ok(())
    }

    /// For each commit, the positions in `commits` of the parents that it gets in the scratch
    /// repository. They keep the ancestry among these commits, and leave out all the commits in
    /// between.
    pub fn parents(&self, repo: &Repo) -> Result<Vec<Vec<usize>>> {
        let mut all = Vec::new();
        for (position, commit) in self.commits.iter().enumerate() {
            let mut parents = Vec::new();
            for (at, other) in self.commits.iter().enumerate().skip(2) {
                let is_parent = match position {
                    0 | 1 => self.forks.contains(other),
                    _ => at != position && repo.history().is_reachable(*other, &[*commit])?,
                };
                parents.extend(is_parent.then_some(at));
            }
            all.push(parents);
        }
        Ok(all)
    }
}
