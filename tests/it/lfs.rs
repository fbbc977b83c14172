//! Git LFS beside the hook.
