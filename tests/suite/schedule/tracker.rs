//! The real `bd`, on a MySQL server that stands in for Dolt.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::thread;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Cmd, World, eventually};

/// The little of Dolt that `bd` will not do without.
const DOLT_TABLES: [&str; 3] = [
    "dolt_ignore (pattern varchar(200) not null primary key, ignored tinyint)",
    "dolt_remotes (name varchar(200), url varchar(200))",
    "dolt_status (table_name varchar(200), staged tinyint, status varchar(200))",
];
const DOLT_PROCEDURES: [&str; 2] =
    ["dolt_add (name text)", "dolt_commit (flag text, message text, second_flag text, author text)"];

fn program(directory_variable: &str, name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os(directory_variable).expect(directory_variable)).join(name)
}

/// It listens on a socket in its own directory, and on no port.
struct Server {
    process: Child,
    directory: TempDir,
}

impl Server {
    /// Starting one is slow, so tests that overlap share it.
    fn shared() -> Arc<Server> {
        static RUNNING: Mutex<Weak<Server>> = Mutex::new(Weak::new());
        let mut running = RUNNING.lock().unwrap();
        let server = running.upgrade().unwrap_or_else(|| Arc::new(Server::start()));
        *running = Arc::downgrade(&server);
        server
    }

    fn start() -> Server {
        let directory = tempfile::tempdir().unwrap();
        let mysqld = || {
            let mut command = Command::new(program("BOOP_TEST_MYSQL", "mysqld"));
            // `--user` only lets root run it, and is ignored for anyone else.
            command.env_clear().args(["--no-defaults", "--user=root", "--innodb-flush-method=nosync"]);
            command.arg("--datadir").arg(directory.path().join("data")).stdin(Stdio::null());
            command
        };
        let made = mysqld().arg("--initialize-insecure").output().unwrap();
        assert!(made.status.success(), "{made:?}");
        let mut command = mysqld();
        command.args(["--skip-networking", "--mysqlx=0", "--disable-log-bin", "--performance-schema=0", "--sql-mode="]);
        let process =
            command.arg("--socket").arg(directory.path().join("socket")).stderr(Stdio::null()).spawn().unwrap();
        let server = Server { process, directory };
        eventually("MySQL to answer", || server.execute("select 1"));
        server
    }

    fn socket(&self) -> PathBuf {
        self.directory.path().join("socket")
    }

    fn execute(&self, sql: &str) -> bool {
        let mut client = Command::new(program("BOOP_TEST_MYSQL", "mysql"));
        client.env_clear().args(["--no-defaults", "--user=root", "--execute", sql, "--socket"]).arg(self.socket());
        client.output().unwrap().status.success()
    }

    /// Gives its name.
    fn new_database(&self) -> String {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("issues{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let tables = DOLT_TABLES.map(|table| format!("create table {name}.{table};")).concat();
        let procedures =
            DOLT_PROCEDURES.map(|head| format!("create procedure {name}.{head} set @unused = 1;")).concat();
        assert!(self.execute(&format!("create database {name}; {tables}{procedures}")));
        name
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Passes a connection on. `bd` calls Dolt's procedures with varying numbers of arguments, which MySQL
/// cannot declare, so such a query is replaced by one that does nothing.
fn relay(mut client: TcpStream, socket: PathBuf) -> io::Result<()> {
    const QUERY: u8 = 3;
    client.set_nodelay(true)?;
    let mut server = UnixStream::connect(socket)?;
    let (mut answers, mut asker) = (server.try_clone()?, client.try_clone()?);
    thread::spawn(move || io::copy(&mut answers, &mut asker).and_then(|_| asker.shutdown(Shutdown::Both)));
    let mut header = [0; 4];
    while client.read_exact(&mut header).is_ok() {
        let [low, middle, high, sequence] = header;
        let mut payload = vec![0; u32::from_le_bytes([low, middle, high, 0]) as usize];
        client.read_exact(&mut payload)?;
        if matches!(payload.as_slice(), [QUERY, sql @ ..] if sql.starts_with(b"CALL DOLT_")) {
            payload.splice(1.., *b"set @unused = 1");
        }
        let [low, middle, high, _] = (payload.len() as u32).to_le_bytes();
        server.write_all(&[[low, middle, high, sequence].as_slice(), &payload].concat())?;
    }
    server.shutdown(Shutdown::Both)
}

/// A world whose repository has a beads database, with the prefix `t`, and has pushed that to its remote.
pub(super) struct Tracked {
    pub(super) world: World,
    is_up: Arc<AtomicBool>,
    _server: Arc<Server>,
}

impl Tracked {
    pub(super) fn new() -> Tracked {
        let (world, server, is_up) = (World::with_origin(), Server::shared(), Arc::new(AtomicBool::new(true)));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let (port, socket, accepts) = (listener.local_addr().unwrap().port(), server.socket(), Arc::clone(&is_up));
        thread::spawn(move || {
            for client in listener.incoming().flatten().filter(|_| accepts.load(Ordering::Relaxed)) {
                let socket = socket.clone();
                thread::spawn(move || relay(client, socket));
            }
        });
        std::fs::create_dir(world.root.join("bin")).unwrap();
        std::os::unix::fs::symlink(program("BOOP_TEST_BEADS", "bd"), world.root.join("bin/bd")).unwrap();
        let place = format!("--server-host 127.0.0.1 --server-port {port} --database {}", server.new_database());
        world.sh(&format!("bd init --quiet --prefix t --skip-agents --skip-hooks {place}"));
        world.sh("git add -A; git commit -q --allow-empty -m 'Track issues'; git push -q");
        Tracked { world, is_up, _server: server }
    }

    pub(super) fn set_reachable(&self, is_up: bool) {
        self.is_up.store(is_up, Ordering::Relaxed);
    }

    pub(super) fn bd(&self, arguments: &str) -> Cmd {
        self.world.command("bd").args(shlex::split(arguments).unwrap())
    }

    /// An issue whose text is a script that first notes its start.
    pub(super) fn issue(&self, id: &str, flags: &str, script: &str) {
        let text = format!("set -e\necho {id} >>\"$TEST_ROOT/starts\"\n{script}");
        self.bd(&format!("create Title --id {id} {flags} --description")).arg(text).ok();
    }

    /// All issues, by id.
    pub(super) fn issues(&self) -> Vec<Value> {
        let mut issues: Vec<Value> = serde_json::from_str(&self.bd("list --all -n 0 --json").ok().stdout).unwrap();
        issues.sort_by_key(|issue| issue["id"].to_string());
        issues
    }

    /// Such as `t-a:closed t-b:open`.
    pub(super) fn statuses(&self) -> String {
        let pairs = self.issues().into_iter().map(|issue| format!("{}:{}", issue["id"], issue["status"]));
        pairs.collect::<Vec<_>>().join(" ").replace('"', "")
    }

    pub(super) fn run_loop(&self, flags: &str) -> Cmd {
        self.world.command("git-boop").args(shlex::split(&format!("loop --agent shell {flags}")).unwrap())
    }
}
