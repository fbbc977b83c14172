//! Gitea and Forgejo.
