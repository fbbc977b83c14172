//! Keeps filters and drivers from running unasked.

use super::Repo;

impl Repo {
    /// The repository without its filters and drivers. Git LFS, for one, writes when it runs.
    pub(super) fn without_external_programs(&self) -> gix::Result<gix::Repository> {
        let mut repo = self.gix.clone();
        let mut config = repo.config_snapshot_mut();
        let drivers: Vec<_> = ["filter", "merge", "diff"]
            .into_iter()
            .flat_map(|name| config.sections_and_ids_by_name(name).into_iter().flatten())
            .filter(|(section, _)| section.header().subsection_name().is_some())
            .map(|(_, id)| id)
            .collect();
        if drivers.is_empty() {
            config.forget();
            return Ok(self.gix.clone());
        }
        for id in drivers {
            config.remove_section_by_id(id);
        }
        config.commit()?;
        Ok(repo)
    }
}
