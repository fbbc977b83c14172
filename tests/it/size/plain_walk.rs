//! The same figures by the slow way: git lists every commit's tree in full.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::feed;
use crate::support::Repo;

#[derive(Default)]
pub struct PlainWalk {
    /// Count and bytes, by kind.
    objects: BTreeMap<String, [u64; 2]>,
    maxima: BTreeMap<&'static str, u64>,
    tree_entries: u64,
    parents: HashMap<String, Vec<String>>,
    /// Each commit's blobs, as pairs of id and path.
    files: HashMap<String, HashSet<(String, String)>>,
    sizes: HashMap<String, u64>,
}

/// Every object that the refs reach: its id, kind, bytes, and bytes on disk.
fn objects(repo: &Repo) -> Vec<(String, String, u64, u64)> {
    let ids = repo.git("rev-list --objects --no-object-names --all");
    let format = "%(objectname),%(objecttype),%(objectsize),%(objectsize:disk)";
    let lines = feed(repo, &format!("cat-file --batch-check={format}"), ids);
    let parse = |line: &str| {
        let fields: Vec<_> = line.split(',').collect();
        let number = |at: usize| fields[at].parse().unwrap();
        (fields[0].into(), fields[1].into(), number(2), number(3))
    };
    lines.lines().map(parse).collect()
}

pub fn disk_bytes(repo: &Repo) -> u64 {
    objects(repo).iter().map(|(.., disk)| disk).sum()
}

/// The count and the bytes of each kind.
pub fn totals(repo: &Repo) -> BTreeMap<String, [u64; 2]> {
    let mut totals = BTreeMap::<_, [u64; 2]>::new();
    for (_, kind, bytes, _) in objects(repo) {
        let total = totals.entry(kind).or_default();
        *total = [total[0] + 1, total[1] + bytes];
    }
    totals
}

impl PlainWalk {
    pub fn of(repo: &Repo) -> Self {
        let mut walk = Self::default();
        for (id, kind, bytes, _) in objects(repo) {
            match &*kind {
                "blob" => walk.raise("blob_bytes", bytes),
                "tree" => walk.raise("tree_bytes", bytes),
                "commit" => walk.raise("commit_bytes", bytes),
                _ => {}
            }
            let sums = walk.objects.entry(kind).or_default();
            *sums = [sums[0] + 1, sums[1] + bytes];
            walk.sizes.insert(id, bytes);
        }
        let (mut depths, mut entries) = (HashMap::<&str, u64>::new(), HashMap::new());
        let log = repo.git([
            "log",
            "--all",
            "--topo-order",
            "--reverse",
            "--format=%H %T %P",
        ]);
        for line in log.lines() {
            let ids: Vec<_> = line.split_whitespace().collect();
            let (commit, parents) = (ids[0], &ids[2..]);
            let depth = 1 + parents.iter().map(|p| depths[p]).max().unwrap_or(0);
            depths.insert(commit, depth);
            walk.raise("history_depth", depth);
            walk.raise("parents", parents.len() as u64);
            let parents = parents.iter().map(ToString::to_string).collect();
            walk.parents.insert(commit.to_owned(), parents);
            entries.extend(walk.list(repo, commit, ids[1]));
        }
        walk.tree_entries = entries.values().sum();
        walk.raise("tree_entries", *entries.values().max().unwrap());
        walk
    }

    fn raise(&mut self, name: &'static str, value: u64) {
        let most = self.maxima.entry(name).or_default();
        *most = value.max(*most);
    }

    /// Measures one checkout, and returns the number of entries of each of its trees.
    fn list(&mut self, repo: &Repo, commit: &str, tree: &str) -> Vec<(String, u64)> {
        let listing = repo.git(format!("ls-tree -r -t {commit}"));
        let mut folders = HashMap::from([("", (tree.to_owned(), 0))]);
        let mut sums = HashMap::from([("checkout_folders", 1)]);
        for line in listing.lines() {
            let [mode, kind, id, path] = line.split_whitespace().collect::<Vec<_>>()[..] else {
                panic!("{line}");
            };
            let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
            folders.get_mut(folder).unwrap().1 += 1;
            self.raise("path_depth", path.split('/').count() as u64);
            self.raise("path_length", path.len() as u64);
            let measure = match mode {
                "040000" => "checkout_folders",
                "120000" => "checkout_links",
                "160000" => "checkout_submodules",
                _ => "checkout_files",
            };
            *sums.entry(measure).or_default() += 1;
            if measure == "checkout_files" {
                *sums.entry("checkout_bytes").or_default() += self.sizes[id];
            }
            if kind == "tree" {
                folders.insert(path, (id.to_owned(), 0));
            } else if kind == "blob" {
                let files = self.files.entry(commit.to_owned()).or_default();
                files.insert((id.to_owned(), path.to_owned()));
            }
        }
        sums.into_iter()
            .for_each(|(name, sum)| self.raise(name, sum));
        folders.into_values().collect()
    }

    fn holds(&self, commit: &str, blob: &str) -> bool {
        self.files[commit].iter().any(|(id, _)| id == blob)
    }

    fn ancestors(&self, commit: &str) -> HashSet<&str> {
        let mut stack: Vec<_> = self.parents[commit].iter().collect();
        let mut seen = HashSet::new();
        while let Some(commit) = stack.pop() {
            if seen.insert(commit.as_str()) {
                stack.extend(&self.parents[commit]);
            }
        }
        seen
    }

    /// The bytes of the blobs that ever lay below `folder`, in the history of `tip`.
    pub fn bytes_under(&self, tip: &str, folder: &str) -> u64 {
        let commits = self.ancestors(tip).into_iter().chain([tip]);
        let files = commits.flat_map(|commit| &self.files[commit]);
        let blobs = files.filter(|(_, path)| path.starts_with(folder));
        let blobs: HashSet<_> = blobs.map(|(id, _)| id).collect();
        blobs.into_iter().map(|id| self.sizes[id]).sum()
    }

    /// `report` must list every blob.
    pub fn assert_agrees(&self, report: &Value, head: &str) {
        for (kind, [count, bytes]) in &self.objects {
            let found = &report["objects"][kind];
            assert_eq!([&found["count"], &found["bytes"]], [count, bytes], "{kind}");
        }
        for (name, value) in &self.maxima {
            assert_eq!(report["maxima"][name]["value"], *value, "{name}");
        }
        assert_eq!(report["tree_entries"], self.tree_entries);

        let blobs = report["largest_blobs"].as_array().unwrap();
        assert_eq!(blobs.len() as u64, self.objects["blob"][0]);
        assert!(blobs.is_sorted_by_key(|blob| std::cmp::Reverse(blob["bytes"].as_u64())));
        let mut in_commits = 0;
        for blob in blobs {
            let id = blob["id"].as_str().unwrap();
            assert_eq!(blob["bytes"], self.sizes[id]);
            assert_eq!(blob["in_tree"], self.holds(head, id));
            let Some(commit) = blob["commit"].as_str() else {
                assert!(!self.files.keys().any(|commit| self.holds(commit, id)));
                continue;
            };
            in_commits += self.sizes[id];
            let place = (id.to_owned(), blob["path"].as_str().unwrap().to_owned());
            assert!(self.files[commit].contains(&place));
            assert!(!self.ancestors(commit).iter().any(|c| self.holds(c, id)));
        }
        for list in ["heaviest_paths", "growth"] {
            let rows = report[list].as_array().unwrap().iter();
            let sum: u64 = rows.map(|row| row["bytes"].as_u64().unwrap()).sum();
            assert_eq!(sum, in_commits, "{list}");
        }
    }
}
