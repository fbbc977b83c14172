//! The HTTP client that read-backs and the GitHub API share. It honours the proxy variables and
//! the system's certificates.

use std::error::Error;
use std::time::Duration;

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds fast and everywhere"
)]
pub fn client_builder(timeout: Duration) -> reqwest::ClientBuilder {
    // Fails only if it is already installed.
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder()
        .user_agent(concat!("closeout/", env!("CARGO_PKG_VERSION")))
        .timeout(timeout)
}

/// Waits for asynchronous work on this thread. Nothing else in the program is asynchronous.
pub fn block_on<T>(work: impl Future<Output = T>) -> std::io::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let result = runtime.block_on(work);
    // A name lookup that hangs must not outlast the time-out.
    runtime.shutdown_background();
    Ok(result)
}

/// The innermost cause of an error, which unlike the outer ones does not repeat the URL.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| (*error).source());
    causes.last().unwrap_or(error).to_string()
}
