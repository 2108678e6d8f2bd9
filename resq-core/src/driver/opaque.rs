//! Hides a field's type from rustc's drop check.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};

/// Owns a `T`, and drops it as usual.
///
/// To check the drop of a generic type, rustc goes through every type that it can reach, anew for
/// each row type of the program. From a call, that would be the whole engine. It stops at this.
pub(super) struct Opaque<T>(ManuallyDrop<Option<T>>);

impl<T> Opaque<T> {
    #[inline]
    pub(super) fn new(value: T) -> Self {
        Self(ManuallyDrop::new(Some(value)))
    }
}

impl<T> Deref for Opaque<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0.as_ref().expect("it is taken only by `drop`")
    }
}

impl<T> DerefMut for Opaque<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().expect("it is taken only by `drop`")
    }
}

impl<T> Drop for Opaque<T> {
    #[inline]
    fn drop(&mut self) {
        *self.0 = None;
    }
}
