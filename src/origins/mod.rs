//! One file for each way in. Each builds a [`Run`](crate::engine::Run), and nothing below asks which did.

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
