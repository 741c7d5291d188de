//! The checkride gate as a library.
