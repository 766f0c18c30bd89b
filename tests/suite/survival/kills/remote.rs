//! A git server for one repository. Like another machine, it goes on when everything in the trial is killed.

use std::io::{self, Read};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Sender, TryRecvError};
use std::thread::{self, JoinHandle};

pub(super) struct Remote {
    address: SocketAddr,
    /// Dropping the sender tells the thread to end.
    server: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Remote {
    pub(super) fn serve(repository: PathBuf) -> Remote {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let (sender, wanted) = mpsc::channel();
        let thread = thread::spawn(move || {
            let clients = listener.incoming().take_while(|_| wanted.try_recv() == Err(TryRecvError::Empty));
            // A client may be killed before it has said what it wants.
            let services = Vec::from_iter(clients.flat_map(|client| answer(client?, &repository)));
            for mut service in services {
                service.kill().and_then(|()| service.wait()).unwrap();
            }
        });
        Remote { address, server: Some((sender, thread)) }
    }

    pub(super) fn url(&self) -> String {
        format!("git://{}/origin.git", self.address)
    }
}

/// Reads the request of the git protocol: four hexadecimal digits of length, then the service's name.
fn answer(mut client: TcpStream, repository: &Path) -> io::Result<Child> {
    let mut length = [0; 4];
    client.read_exact(&mut length)?;
    let length = usize::from_str_radix(&String::from_utf8_lossy(&length), 16).map_err(io::Error::other)?;
    let mut request = vec![0; length.saturating_sub(4)];
    client.read_exact(&mut request)?;
    client.set_nodelay(true)?;
    let mut git = Command::new("git");
    git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    git.arg(if request.starts_with(b"git-receive-pack") { "receive-pack" } else { "upload-pack" }).arg(repository);
    git.stdin(OwnedFd::from(client.try_clone()?)).stdout(OwnedFd::from(client)).stderr(Stdio::null()).spawn()
}

impl Drop for Remote {
    fn drop(&mut self) {
        let (sender, thread) = self.server.take().unwrap();
        drop(sender);
        // Wakes the thread, unless a late client has done so.
        let _ = TcpStream::connect(self.address);
        thread.join().unwrap();
    }
}
