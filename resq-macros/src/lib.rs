//! The query!, stream! and migrations! macros of resq.
