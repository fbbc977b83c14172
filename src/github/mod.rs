//! GitHub: its events, its API, and the publishing of a receipt.
