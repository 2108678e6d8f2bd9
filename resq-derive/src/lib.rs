//! The Row and Value derives of resq.
