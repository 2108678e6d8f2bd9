//! A result that is shared, not copied.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use crate::error::contain_panic;

/// The rows of a live or cached result, which are shared and not copied.
///
/// It dereferences to a slice, and cloning it only counts a reference. Call `to_vec` for rows that you
/// can change.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
/// let names: resq::Rows<String> = resq::query!(String, "SELECT name FROM users ORDER BY name").fetch_cached(&db).await?;
/// assert_eq!((names.len(), names[0].as_str()), (2, "Ada"));
///
/// let mut mine = names.to_vec();
/// mine.reverse();
/// assert_eq!(mine, ["Bo", "Ada"]);
/// # Ok(()) }
/// ```
///
/// It is empty by `Default`, is made from a `Vec` by `into`, and serializes as a sequence.
#[derive(PartialEq, Eq, Hash)]
pub struct Rows<T>(Arc<Buffer<T>>);

/// Drops its rows one by one. In a plain `Vec`, a second row whose `Drop` panics would abort the
/// process, and the last owner is often one of resq's threads.
#[derive(PartialEq, Eq, Hash)]
struct Buffer<T>(Vec<T>);

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        let mut rows = self.0.drain(..);
        while rows.len() > 0 {
            contain_panic(|| rows.by_ref().for_each(drop));
        }
    }
}

impl<T> From<Vec<T>> for Rows<T> {
    fn from(mut rows: Vec<T>) -> Self {
        rows.shrink_to_fit();
        Self(Arc::new(Buffer(rows)))
    }
}

impl<T> Clone for Rows<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Default for Rows<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T> Deref for Rows<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0.0
    }
}

impl<T> AsRef<[T]> for Rows<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<'a, T> IntoIterator for &'a Rows<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<T: PartialEq<U>, U> PartialEq<Vec<U>> for Rows<T> {
    fn eq(&self, other: &Vec<U>) -> bool {
        **self == **other
    }
}

impl<T: PartialEq<U>, U, const N: usize> PartialEq<[U; N]> for Rows<T> {
    fn eq(&self, other: &[U; N]) -> bool {
        **self == *other
    }
}

impl<T: fmt::Debug> fmt::Debug for Rows<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.0.fmt(f)
    }
}

impl<T: serde::Serialize> serde::Serialize for Rows<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self)
    }
}
