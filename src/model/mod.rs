//! The words that every part shares: codes, requests, findings and the receipt.

pub mod attempt;
pub mod codes;
pub mod cost;
pub mod limit;
pub mod merge;
pub mod reader;
pub mod receipt;
pub mod request;
pub mod vocabulary;
