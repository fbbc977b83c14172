//! The ways in which a run can start, such as a hook, a CI job or a command typed by hand. Each
//! module builds a [`Run`](crate::engine::Run), so that the engine and the checks never need to
//! know who called them.

pub mod agent;
pub mod any_ci;
pub mod audit;
pub mod by_hand;
pub mod ci;
pub mod github_actions;
pub mod gitlab_ci;
mod mirror_push;
pub mod pre_push;
pub mod pre_receive;
pub mod resume;
pub mod staged;
