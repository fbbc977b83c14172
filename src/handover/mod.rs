//! Hand-over files and owners' documents.
