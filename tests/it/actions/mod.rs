//! GitHub Actions: events, annotations, check runs, the action and saved receipts.
