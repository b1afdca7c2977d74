//! A real sshd in a sandbox, on loopback, with keys that are made for it.

use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::Mutex;

use crate::{Job, Pane, Sandbox, Signal, programs, wait_until};

pub struct Sshd<'a> {
    pub sandbox: &'a Sandbox,
    port: u16,
    /// socat, which runs an sshd for each connection. sshd hides its own environment, by which a
    /// sandbox knows its processes.
    listener: Mutex<Option<Job>>,
}

fn make_key(sandbox: &Sandbox, name: &str) -> String {
    let path = sandbox.path(".ssh").join(name);
    if !path.exists() {
        std::fs::create_dir_all(sandbox.path(".ssh")).unwrap();
        sandbox
            .run(
                sandbox
                    .command("ssh-keygen")
                    .args(["-q", "-t", "ed25519", "-N", "", "-f"])
                    .arg(&path),
            )
            .success();
    }
    sandbox.read(path.with_extension("pub"))
}

impl<'a> Sshd<'a> {
    pub fn start(sandbox: &'a Sandbox) -> Self {
        make_key(sandbox, "host");
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let sshd = Self { sandbox, port, listener: Mutex::default() };
        sshd.listen();
        sshd
    }

    /// Listens, as after a boot. A login gets no PATH to okaeri but from its profile.
    pub fn listen(&self) {
        let (sandbox, ssh) = (self.sandbox, self.sandbox.path(".ssh").display().to_string());
        let service = sandbox.service_command("true");
        let given = service.get_envs().filter(|(name, _)| *name != "PATH");
        let variables: String = given
            .map(|(name, value)| format!(" \"{}={}\"", name.display(), value.unwrap().display()))
            .collect();
        let config = format!(
            "HostKey {ssh}/host\nAuthorizedKeysFile {ssh}/authorized_keys\nStrictModes no\nUsePAM no\nPermitUserRC no\n\
            PrintMotd no\nPrintLastLog no\nKbdInteractiveAuthentication no\nSetEnv {variables}\n"
        );
        sandbox.write(".ssh/sshd_config", config);
        let run = format!(
            "exec {} -i -E {ssh}/log -f {ssh}/sshd_config",
            programs::tool("sshd").display()
        );
        // As root it needs a user and a directory of its own, and would write to the machine's logs.
        // The login leaves those mounts, or okaeri would take its agents for confined.
        let login = format!(
            r#"[ $# = 0 ] && set -- -l; SHELL=/bin/bash exec nsenter --mount=/proc/{}/ns/mnt env -C "$HOME" bash "$@""#,
            std::process::id()
        );
        let users = format!(
            "root::0:0::{}:{}\nsshd:*:65534:65534::/run/sshd:/bin/false\n",
            sandbox.home().display(),
            sandbox.script(".ssh/login", &login).display()
        );
        sandbox.write(".ssh/passwd", users);
        let private = format!(
            "mount --bind {ssh}/passwd /etc/passwd && mount -t tmpfs none /run && mount -t tmpfs none /var/log && mkdir /run/sshd"
        );
        let is_root = rustix::process::getuid().is_root();
        let script = sandbox.script(".ssh/serve", &run);
        let mut command = sandbox.service_command(if is_root { "unshare" } else { "env" });
        if is_root {
            command.args(["--mount", "sh", "-c", &format!("{private} && exec \"$@\""), "sh"]);
        }
        command.arg(programs::tool("socat")).args([
            "-d",
            "-d",
            "-b",
            "262144",
            &format!("TCP-LISTEN:{},bind=127.0.0.1,fork,reuseaddr,nodelay", self.port),
        ]);
        let listener = sandbox.spawn(command.arg(format!("EXEC:{}", script.display())));
        listener.wait_for_text("listening on");
        *self.listener.lock().unwrap() = Some(listener);
    }

    /// Lets the user of another sandbox log in with `ssh NAME`. That ssh reaches no other address.
    pub fn admit(&self, client: &Sandbox, name: &str) {
        let (key, own) = (make_key(client, "id"), client.path(".ssh").display().to_string());
        let append = |sandbox: &Sandbox, path: &str, text: &str| {
            sandbox.write(path, sandbox.read(path) + text)
        };
        append(self.sandbox, ".ssh/authorized_keys", &key);
        append(
            client,
            ".ssh/known_hosts",
            &format!("[127.0.0.1]:{} {}", self.port, make_key(self.sandbox, "host")),
        );
        append(
            client,
            ".ssh/hosts",
            &format!("Host {name}\nHostName 127.0.0.1\nPort {}\nProxyCommand none\n", self.port),
        );
        let rest = format!(
            "Host *\nProxyCommand false\nIdentityFile {own}/id\nIdentitiesOnly yes\nUserKnownHostsFile {own}/known_hosts\nGlobalKnownHostsFile none\n"
        );
        client.write(".ssh/config", client.read(".ssh/hosts") + &rest);
        client.shim(
            "ssh",
            &format!(r#"exec {} -F {own}/config "$@""#, programs::tool("ssh").display()),
        );
    }

    /// Logs in from a terminal of the client's, and goes to `~/git/DIRECTORY`.
    pub fn log_in<'c>(&self, client: &'c Sandbox, name: &str, directory: &str) -> Pane<'c> {
        let directory: PathBuf = self.sandbox.project(directory);
        let terminal = client.tmux().new_pane(
            &["new-session", "-x", "200", "-y", "50"],
            client.home(),
            &["ssh", name],
        );
        terminal.wait_for_text("$");
        terminal.type_line(&format!("cd {}", directory.display()));
        terminal
    }

    pub fn logins(&self) -> usize {
        self.sandbox.read(".ssh/log").matches("Accepted publickey").count()
    }

    pub fn connections(&self) -> Vec<u32> {
        let pid = self.listener.lock().unwrap().as_ref().unwrap().pid();
        let children =
            std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap_or_default();
        children
            .split_whitespace()
            .map(|pid| pid.parse().unwrap())
            .filter(|pid| crate::is_alive(*pid))
            .collect()
    }

    pub fn cut_connections(&self) {
        for pid in self.connections() {
            crate::sandbox::send(pid, Signal::KILL);
            wait_until("the connection to end", || !crate::is_alive(pid));
        }
    }

    /// With STOP, a new connection is taken and never answered. With KILL, it is refused.
    pub fn signal(&self, signal: Signal) {
        self.listener.lock().unwrap().as_mut().unwrap().signal(signal);
    }
}
