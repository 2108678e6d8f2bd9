//! A VFS that is the system's, except that it fails on request.

use std::ffi::{c_char, c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use rusqlite::ffi::{self, sqlite3_file, sqlite3_io_methods, sqlite3_vfs};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// Only some of the bytes are written.
    Write,
    Sync,
    Truncate,
    Read,
    Open,
    /// No file can grow.
    Full,
}

/// The kinds of call that fail now, and the share of them that do.
static FAILING: Mutex<(&[Fault], f64)> = Mutex::new((&[], 0.0));
static INJECTED: AtomicU64 = AtomicU64::new(0);

fn strikes(fault: Fault) -> bool {
    let (faults, share) = *FAILING.lock().unwrap_or_else(PoisonError::into_inner);
    let strikes = faults.contains(&fault) && fastrand::f64() < share;
    INJECTED.fetch_add(strikes.into(), Relaxed);
    strikes
}

/// While it lives, every file that SQLite opens in this process is on it.
pub struct Disk(*mut Vfs);

impl Disk {
    pub fn install() -> Self {
        // SAFETY: SQLite always has a default VFS, and the copy is leaked, so it outlives its
        // users. The methods that are not replaced see the system's own `pAppData` in it.
        unsafe {
            let system = ffi::sqlite3_vfs_find(ptr::null());
            SYSTEM_SIZE.store((*system).szOsFile as usize, Relaxed);
            // It keeps the name, since resq gathers its writes only for a VFS that has it.
            let base = sqlite3_vfs {
                szOsFile: (*system).szOsFile + size_of::<Methods>() as c_int,
                xOpen: Some(open),
                ..*system
            };
            let vfs = Box::into_raw(Box::new(Vfs { base, system }));
            ffi::sqlite3_vfs_register(vfs.cast(), 1);
            Self(vfs)
        }
    }

    pub fn fail(&self, faults: &'static [Fault], share: f64) {
        *FAILING.lock().unwrap_or_else(PoisonError::into_inner) = (faults, share);
    }

    /// Ends the faults, and returns how many calls have failed since the last time.
    pub fn mend(&self) -> u64 {
        self.fail(&[], 0.0);
        INJECTED.swap(0, Relaxed)
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        self.mend();
        // SAFETY: both are registered, and neither is ever freed.
        unsafe {
            ffi::sqlite3_vfs_register((*self.0).system, 1);
            ffi::sqlite3_vfs_unregister(self.0.cast());
        }
    }
}

#[repr(C)]
struct Vfs {
    base: sqlite3_vfs,
    system: *mut sqlite3_vfs,
}

/// Each file has its own, in the memory after the system's part.
#[repr(C)]
struct Methods {
    faulty: sqlite3_io_methods,
    system: *const sqlite3_io_methods,
}

static SYSTEM_SIZE: AtomicUsize = AtomicUsize::new(0);

/// Not found through `pMethods`, which a VFS above this one replaces.
fn methods_of(file: *mut sqlite3_file) -> *mut Methods {
    file.wrapping_byte_add(SYSTEM_SIZE.load(Relaxed)).cast()
}

/// Calls the system's own method of a file that `open` made.
macro_rules! system {
    ($method:ident($file:expr $(, $argument:expr)*)) => {
        match (*(*methods_of($file)).system).$method {
            Some(method) => method($file $(, $argument)*),
            None => ffi::SQLITE_IOERR,
        }
    };
}

unsafe extern "C" fn open(
    vfs: *mut sqlite3_vfs,
    name: *const c_char,
    file: *mut sqlite3_file,
    flags: c_int,
    actual_flags: *mut c_int,
) -> c_int {
    // SAFETY: `vfs` is the `Vfs` that was registered, so `file` has room for `Methods` after the
    // system's part, whose size is that of a struct with pointers and so keeps them aligned.
    unsafe {
        let system = (*vfs.cast::<Vfs>()).system;
        (*file).pMethods = ptr::null();
        let Some(open) = (*system).xOpen.filter(|_| !strikes(Fault::Open)) else {
            return ffi::SQLITE_CANTOPEN;
        };
        let code = open(system, name, file, flags, actual_flags);
        if let Some(own) = (*file).pMethods.as_ref() {
            let methods = methods_of(file);
            methods.write(Methods {
                faulty: sqlite3_io_methods {
                    xRead: Some(read),
                    xWrite: Some(write),
                    xTruncate: Some(truncate),
                    xSync: Some(sync),
                    xShmMap: own.xShmMap.and(Some(map_index)),
                    ..*own
                },
                system: own,
            });
            (*file).pMethods = methods.cast();
        }
        code
    }
}

unsafe extern "C" fn read(
    file: *mut sqlite3_file,
    bytes: *mut c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    if strikes(Fault::Read) {
        return ffi::SQLITE_IOERR_READ;
    }
    // SAFETY: SQLite's own arguments, for a file that `open` made.
    unsafe { system!(xRead(file, bytes, length, offset)) }
}

unsafe extern "C" fn write(
    file: *mut sqlite3_file,
    bytes: *const c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    // SAFETY: SQLite's own arguments, for a file that `open` made, and at most `length` bytes.
    unsafe {
        let mut size = 0;
        system!(xFileSize(file, &raw mut size));
        let (written, code) = if offset + i64::from(length) > size && strikes(Fault::Full) {
            ((size - offset).max(0) as c_int, ffi::SQLITE_FULL)
        } else if strikes(Fault::Write) {
            (fastrand::i32(0..length), ffi::SQLITE_IOERR_WRITE)
        } else {
            return system!(xWrite(file, bytes, length, offset));
        };
        system!(xWrite(file, bytes, written, offset));
        code
    }
}

unsafe extern "C" fn truncate(file: *mut sqlite3_file, size: i64) -> c_int {
    if strikes(Fault::Truncate) {
        return ffi::SQLITE_IOERR_TRUNCATE;
    }
    // SAFETY: SQLite's own arguments, for a file that `open` made.
    unsafe { system!(xTruncate(file, size)) }
}

unsafe extern "C" fn sync(file: *mut sqlite3_file, flags: c_int) -> c_int {
    if strikes(Fault::Sync) {
        return ffi::SQLITE_IOERR_FSYNC;
    }
    // SAFETY: SQLite's own arguments, for a file that `open` made.
    unsafe { system!(xSync(file, flags)) }
}

/// The `-shm` file grows here, and not through `write`.
unsafe extern "C" fn map_index(
    file: *mut sqlite3_file,
    region: c_int,
    size: c_int,
    may_grow: c_int,
    address: *mut *mut c_void,
) -> c_int {
    // SAFETY: SQLite's own arguments, for a file that `open` made. A region that does not exist
    // yet comes back as a null address.
    unsafe {
        let code = system!(xShmMap(file, region, size, 0, address));
        if code != ffi::SQLITE_OK || may_grow == 0 || !(*address).is_null() {
            code
        } else if strikes(Fault::Full) {
            ffi::SQLITE_IOERR_SHMSIZE
        } else {
            system!(xShmMap(file, region, size, may_grow, address))
        }
    }
}
