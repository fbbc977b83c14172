//! Live evidence: probes, files, URLs, refs and providers.
