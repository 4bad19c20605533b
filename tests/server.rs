//! The module through the `redis` crate, as a Rust application would use it.
//!
//! SIGNIN_SERVER names the server binary. SIGNIN_MODULE names the library, by default that of `cargo build --release`.

use std::collections::HashMap;
use std::env;
use std::fs;
use std::process::{Child, Command};
use std::thread;
use std::time::{Duration, Instant};

use redis::{Client, Connection, FromRedisValue, RedisResult};
use tempfile::TempDir;

/// A private server that listens only on a Unix socket in a directory of its own.
struct Server {
    process: Child,
    dir: TempDir,
}

impl Server {
    fn start() -> Self {
        let binary = env::var("SIGNIN_SERVER").unwrap_or("redis-server".into());
        let built = concat!(env!("CARGO_MANIFEST_DIR"), "/target/release/libsignin.so");
        let module = fs::canonicalize(env::var("SIGNIN_MODULE").unwrap_or(built.into()))
            .expect("the module should be built: run `cargo build --release`");
        let dir = TempDir::new().unwrap();
        let process = Command::new(binary)
            .args(["--port", "0", "--unixsocket", "socket", "--save", "", "--logfile", "log", "--dir"])
            .arg(dir.path())
            .arg("--loadmodule")
            .arg(module)
            .spawn()
            .expect("SIGNIN_SERVER or redis-server should run");
        Self { process, dir }
    }

    fn connect(&mut self, protocol: &str) -> Connection {
        let url = format!("redis+unix://{}?protocol={protocol}", self.dir.path().join("socket").display());
        let client = Client::open(url).unwrap();
        let deadline = Instant::now() + Duration::from_secs(60);
        loop {
            if let Ok(connection) = client.get_connection() {
                return connection;
            }
            let starting = self.process.try_wait().unwrap().is_none() && Instant::now() < deadline;
            assert!(starting, "the server did not start: {:?}", fs::read_to_string(self.dir.path().join("log")));
            thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn try_call<T: FromRedisValue>(db: &mut Connection, line: &str) -> RedisResult<T> {
    redis::Cmd::new().arg(line.split(' ').collect::<Vec<_>>()).query(db)
}

fn call<T: FromRedisValue>(db: &mut Connection, line: &str) -> T {
    try_call(db, line).unwrap_or_else(|error| panic!("{line}: {error}"))
}

#[test]
fn a_streak_crosses_new_year_in_every_layout() {
    let mut server = Server::start();
    let db = &mut server.connect("resp2");
    for key in ["s:%Y%m%d USER 7", "m:%u:%Y%m USER 7", "y:7:%Y", "plain ORIGIN 2024-01-01"] {
        for day in ["2024-12-28", "2024-12-30", "2024-12-31", "2025-01-01"] {
            assert!(call::<bool>(db, &format!("SIGNIN.CHECKIN {key} DAY {day}")));
            assert!(!call::<bool>(db, &format!("SIGNIN.CHECKIN {key} DAY {day}")));
        }
        assert_eq!(call::<u32>(db, &format!("SIGNIN.STREAK {key} DAY 2025-01-01")), 3);
        assert_eq!(call::<u32>(db, &format!("SIGNIN.STREAK {key} DAY 2025-01-02 GRACE REST sun")), 4);
    }
    assert!(call::<bool>(db, "GETBIT y:7:2024 365"));
}

#[test]
fn replies_fit_rust_types_in_both_protocols() {
    for protocol in ["resp2", "resp3"] {
        let mut server = Server::start();
        let db = &mut server.connect(protocol);
        assert_eq!(call::<Vec<bool>>(db, "SIGNIN.CHECKIN s:%F DAY 2025-01-06 USERS 3 1 2 1"), [true, true, false]);
        assert!(call::<bool>(db, "SIGNIN.CHECKIN s:%F DAY 2025-01-07 USER 2"));

        let tier: (String, u32) = call(db, "SIGNIN.TIER s:%F 2025-01-06 2025-01-12 USER 2");
        assert_eq!(tier, ("regular".into(), 2));
        let tiers: HashMap<String, Option<u64>> = call(db, "SIGNIN.TIERS s:%F 2025-01-06 2025-01-12");
        assert_eq!([tiers["inactive"], tiers["low"], tiers["regular"]], [None, Some(1), Some(1)]);
        let rows: Vec<(String, u64, Vec<Option<u64>>)> =
            call(db, "SIGNIN.RETENTION s:%F 2025-01-06 2025-01-06 PERIODS 2 UNTIL 2025-01-07");
        assert_eq!(rows, [("2025-01-06".into(), 2, vec![Some(1), None])]);
        assert_eq!(call::<Vec<(u64, u32)>>(db, "SIGNIN.TOP s:%F 5 DAY 2025-01-07 GRACE"), [(2, 2), (1, 1)]);
    }
}

#[test]
fn active_users_agree_with_bitop() {
    let mut server = Server::start();
    let db = &mut server.connect("resp2");
    let keys: Vec<String> = call(db, "SIGNIN.KEYS s:%F 2025-01-01 2025-01-30");
    for (day, key) in keys.iter().enumerate() {
        let mut roster = vec![0_u8; 2_000_000 + day * 1001];
        roster.iter_mut().step_by(day + 2).for_each(|byte| *byte = 1 << (day % 8));
        redis::cmd("SET").arg(key).arg(roster).exec(db).unwrap();
    }
    redis::cmd("BITOP").arg("OR").arg("union").arg(&keys).exec(db).unwrap();
    assert_eq!(call::<u64>(db, "SIGNIN.ACTIVE s:%F 2025-01-01 2025-01-30"), call::<u64>(db, "BITCOUNT union"));
}

#[test]
fn errors_carry_a_code_and_write_nothing() {
    let mut server = Server::start();
    let db = &mut server.connect("resp2");
    call::<()>(db, "RPUSH h:7:2025 x");
    for (line, code) in [
        ("SIGNIN.CHECKIN s:%F USER alice", "ERR"),
        ("SIGNIN.CHECKIN s:%F USER 7 DAY 2025-01-01 ALSO h:%u:%Y", "WRONGTYPE"),
    ] {
        assert_eq!(try_call::<bool>(db, line).unwrap_err().code(), Some(code));
    }
    assert_eq!(call::<u32>(db, "DBSIZE"), 1);
}
