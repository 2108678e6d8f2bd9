//! A VFS that is SQLite's own, except that it writes a commit's frames to the log together.
//!
//! SQLite makes two system calls for each page of a commit, which take several times as long as
//! its bytes do. The file ends up the same, and a commit is complete at the same point as before.

mod frames;

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;

use frames::HeldFrames;
use parking_lot::Mutex;
use rusqlite::ffi::{self, sqlite3_file, sqlite3_io_methods, sqlite3_vfs};

/// The lock of the log's index that a writer holds.
const WRITE_LOCK: c_int = 0;

/// The name of the VFS, which is registered on first use. `None` if the program has made a VFS of
/// its own the default, since that may count on a write for each page.
pub(crate) fn gathering_vfs() -> Option<CString> {
    static REGISTERING: Mutex<()> = Mutex::new(());
    let _registering = REGISTERING.lock();
    // SAFETY: a registered VFS has a name. The copy and its name are leaked, so they outlive their
    // users, and the methods that are not replaced see the system's own `pAppData` in it.
    unsafe {
        let system = ffi::sqlite3_vfs_find(ptr::null());
        if ![c"unix", c"win32"].contains(&CStr::from_ptr(system.as_ref()?.zName)) {
            return None;
        }
        let name = CString::new(format!("resq-{system:p}")).ok()?;
        if ffi::sqlite3_vfs_find(name.as_ptr()).is_null() {
            let own_size = ((*system).szOsFile as usize).next_multiple_of(align_of::<Tail>());
            let base = sqlite3_vfs {
                szOsFile: (own_size + size_of::<Tail>()) as c_int,
                zName: name.clone().into_raw(),
                xOpen: Some(open),
                ..*system
            };
            let vfs = Box::leak(Box::new(Vfs {
                base,
                system,
                own_size,
            }));
            ffi::sqlite3_vfs_register(ptr::from_mut(vfs).cast(), 0);
        }
        Some(name)
    }
}

#[repr(C)]
struct Vfs {
    base: sqlite3_vfs,
    system: *mut sqlite3_vfs,
    /// The size of the system's part of a file.
    own_size: usize,
}

/// It follows the system's part of a database or of a log, and the file's `pMethods` points to it.
#[repr(C)]
struct Tail {
    methods: sqlite3_io_methods,
    system: *const sqlite3_io_methods,
    /// The log of a database, or the database of a log, while both are open.
    partner: *mut sqlite3_file,
    /// Of a database. Once it has given the lock up, its frames' places may be another's.
    has_write_lock: bool,
    /// Of a log.
    held: HeldFrames,
}

/// # Safety
/// `open` gave `file` a tail, and it is still open.
unsafe fn tail(file: *mut sqlite3_file) -> *mut Tail {
    // SAFETY: by this function's contract.
    unsafe { (*file).pMethods.cast_mut().cast() }
}

/// Calls the system's own method of a file that has a tail.
macro_rules! system {
    ($method:ident($file:expr $(, $argument:expr)*)) => {
        match (*(*tail($file)).system).$method {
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
    // SAFETY: `vfs` is the `Vfs` that was registered, so each of its files has room for a tail.
    // SQLite opens a log by a name that leads to its database, which is open in the same VFS.
    unsafe {
        let Vfs {
            system, own_size, ..
        } = *vfs.cast::<Vfs>();
        let open = |open: unsafe extern "C" fn(_, _, _, _, _) -> _| {
            open(system, name, file, flags, actual_flags)
        };
        let code = (*system).xOpen.map_or(ffi::SQLITE_CANTOPEN, open);
        let Some(own) = (*file).pMethods.as_ref().filter(|_| code == ffi::SQLITE_OK) else {
            return code;
        };
        let place = |file: *mut sqlite3_file| file.byte_add(own_size).cast::<Tail>();
        let (mut methods, mut partner) = (*own, ptr::null_mut());
        if flags & ffi::SQLITE_OPEN_MAIN_DB != 0 && own.iVersion >= 2 && own.xShmLock.is_some() {
            methods.xShmLock = Some(lock_index);
        } else if flags & ffi::SQLITE_OPEN_WAL != 0 {
            partner = ffi::sqlite3_database_file_object(name);
            // Without this trait SQLite pads a commit, in pieces of any size.
            if (*partner).pMethods != place(partner).cast()
                || system!(xDeviceCharacteristics(partner)) & ffi::SQLITE_IOCAP_POWERSAFE_OVERWRITE
                    == 0
            {
                return code;
            }
            (*tail(partner)).partner = file;
            methods = sqlite3_io_methods {
                xClose: Some(close),
                xRead: Some(read),
                xWrite: Some(write),
                xTruncate: Some(truncate),
                xSync: Some(sync),
                xFileSize: Some(size),
                ..methods
            };
        } else {
            return code;
        }
        place(file).write(Tail {
            methods,
            system: own,
            partner,
            has_write_lock: false,
            held: HeldFrames::default(),
        });
        (*file).pMethods = place(file).cast();
        code
    }
}

unsafe extern "C" fn lock_index(
    database: *mut sqlite3_file,
    first: c_int,
    count: c_int,
    flags: c_int,
) -> c_int {
    // SAFETY: SQLite's own arguments, for a database with a tail. Its partner is null or open.
    unsafe {
        let log = (*tail(database)).partner;
        if first == WRITE_LOCK && flags & ffi::SQLITE_SHM_UNLOCK != 0 {
            (*tail(database)).has_write_lock = false;
            if !log.is_null() {
                // Any that are left were rolled back, so a failure to write them loses nothing.
                after_flush(log, || ffi::SQLITE_OK);
                (*tail(log)).held.forget();
            }
        }
        let code = system!(xShmLock(database, first, count, flags));
        if first == WRITE_LOCK && flags == ffi::SQLITE_SHM_LOCK | ffi::SQLITE_SHM_EXCLUSIVE {
            (*tail(database)).has_write_lock = code == ffi::SQLITE_OK;
        }
        code
    }
}

/// # Safety
/// `log` has a tail, and `bytes` are few enough for one write.
unsafe fn send(log: *mut sqlite3_file, bytes: &[u8], offset: i64) -> Result<(), c_int> {
    // SAFETY: by this function's contract.
    match unsafe {
        system!(xWrite(
            log,
            bytes.as_ptr().cast(),
            bytes.len() as c_int,
            offset
        ))
    } {
        ffi::SQLITE_OK => Ok(()),
        code => Err(code),
    }
}

/// Writes what is held, and if that succeeds goes on to `then`.
///
/// # Safety
/// `log` is a log with a tail.
unsafe fn after_flush(log: *mut sqlite3_file, then: impl FnOnce() -> c_int) -> c_int {
    // SAFETY: by this function's contract. The system's methods do not touch the frames.
    let flushed = unsafe {
        (*tail(log))
            .held
            .flush(|bytes, offset| send(log, bytes, offset))
    };
    flushed.err().unwrap_or_else(then)
}

unsafe extern "C" fn write(
    log: *mut sqlite3_file,
    bytes: *const c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    // SAFETY: SQLite's own arguments, for a log with a tail, whose database outlives it.
    unsafe {
        // In `locking_mode = EXCLUSIVE` the lock is not taken, so nothing shows a transaction's end.
        if !(*tail((*tail(log)).partner)).has_write_lock {
            return system!(xWrite(log, bytes, length, offset));
        }
        let bytes = std::slice::from_raw_parts(bytes.cast(), length as usize);
        let written = (*tail(log))
            .held
            .write(bytes, offset, |bytes, offset| send(log, bytes, offset));
        written.err().unwrap_or(ffi::SQLITE_OK)
    }
}

/// It writes nothing, since SQLCipher takes any failure of a read for a damaged page.
unsafe extern "C" fn read(
    log: *mut sqlite3_file,
    buffer: *mut c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    // SAFETY: SQLite's own arguments, for a log with a tail. A short read fills the rest with zeros.
    unsafe {
        let code = system!(xRead(log, buffer, length, offset));
        if ![ffi::SQLITE_OK, ffi::SQLITE_IOERR_SHORT_READ].contains(&code) {
            return code;
        }
        let read = std::slice::from_raw_parts_mut(buffer.cast(), length as usize);
        match (*tail(log)).held.overlay(read, offset) {
            true => ffi::SQLITE_OK,
            false => code,
        }
    }
}

unsafe extern "C" fn truncate(log: *mut sqlite3_file, size: i64) -> c_int {
    // SAFETY: SQLite's own arguments, for a log with a tail.
    unsafe { after_flush(log, || system!(xTruncate(log, size))) }
}

unsafe extern "C" fn sync(log: *mut sqlite3_file, flags: c_int) -> c_int {
    // SAFETY: SQLite's own arguments, for a log with a tail.
    unsafe { after_flush(log, || system!(xSync(log, flags))) }
}

unsafe extern "C" fn size(log: *mut sqlite3_file, size: *mut i64) -> c_int {
    // SAFETY: SQLite's own arguments, for a log with a tail.
    unsafe { after_flush(log, || system!(xFileSize(log, size))) }
}

unsafe extern "C" fn close(log: *mut sqlite3_file) -> c_int {
    // SAFETY: the log has a tail, which is not used again, and its database is still open.
    unsafe {
        let Tail {
            system,
            partner,
            held,
            ..
        } = tail(log).read();
        drop(held);
        (*tail(partner)).partner = ptr::null_mut();
        (*log).pMethods = system;
        (*system).xClose.map_or(ffi::SQLITE_OK, |close| close(log))
    }
}
