//! Crashes, full disks and concurrent repacks lose nothing and pass nothing.
