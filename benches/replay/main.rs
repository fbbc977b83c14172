//! Replays public histories as pushes.

fn main() {}
