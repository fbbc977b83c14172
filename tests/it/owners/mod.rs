//! Supply, mirrors, hand-over files and documents.
