//! The HTTP client that read-backs and the forges share. It honours the proxy variables and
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

/// Waits for asynchronous work, on any number of threads. Nothing else in the program is asynchronous.
pub struct Runtime(Option<tokio::runtime::Runtime>);

impl Runtime {
    pub fn new() -> std::io::Result<Self> {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        Ok(Self(Some(builder.enable_all().build()?)))
    }

    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        let runtime = self.0.as_ref().expect("only `drop` takes it");
        runtime.block_on(work)
    }
}

impl Drop for Runtime {
    /// A name lookup that hangs must not outlast the time-out.
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

/// An answer's body, or `None` as soon as it exceeds `limit` bytes.
pub async fn read_body(
    response: &mut reqwest::Response,
    limit: u64,
) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() as u64 > limit {
            return Ok(None);
        }
    }
    Ok(Some(body))
}

/// The innermost cause of an error, which unlike the outer ones does not repeat the URL.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| (*error).source());
    causes.last().unwrap_or(error).to_string()
}
