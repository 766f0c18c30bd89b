//! The real API server and Job controller of Kubernetes. The test takes the kubelet's part, with Podman.

use std::collections::HashMap;
use std::process::{Child, Stdio};

use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::support::{Cmd, World, binaries, containers, eventually};

pub(super) const IMAGE: &str = "localhost/machine";

const API_SERVER: &str = "kube-apiserver --etcd-servers=http://127.0.0.1:2379 --cert-dir=certificates \
    --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none \
    --token-auth-file=tokens.csv --service-account-issuer=test \
    --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key";
const CONTROLLERS: &str = "kube-controller-manager --kubeconfig=../home/.kube/config \
    --controllers=job,serviceaccount --leader-elect=false --secure-port=0";

pub(super) struct Cluster<'a> {
    world: &'a World,
    /// Podman, by the name of the pod whose container it runs.
    started: HashMap<String, Child>,
}

impl<'a> Cluster<'a> {
    pub(super) fn start(world: &'a World) -> Cluster<'a> {
        let settings = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{ "name": "test", "cluster": { "server": "https://127.0.0.1:6443", "insecure-skip-tls-verify": true } }],
            "users": [{ "name": "test", "user": { "token": "dummy" } }],
            "contexts": [{ "name": "test", "context": { "cluster": "test", "user": "test" } }],
        });
        world.write("../home/.kube/config", settings.to_string());
        world.write("../cluster/tokens.csv", "dummy,admin,1,system:masters\n");
        world.sh("openssl genrsa -out ../cluster/accounts.key 2048");
        let serve = |line: &str| {
            let server = world.script(&format!("exec {line}")).at("../cluster");
            #[expect(clippy::zombie_processes, reason = "the world ends it")]
            server.streams(Stdio::null(), Stdio::null(), Stdio::null()).start();
        };
        serve("etcd");
        serve(API_SERVER);
        make_image(world);
        let cluster = Cluster { world, started: HashMap::new() };
        eventually("the API server", || cluster.kubectl("get --raw /readyz").run().code == Some(0));
        serve(CONTROLLERS);
        eventually("the controllers", || cluster.kubectl("get serviceaccount default").run().code == Some(0));
        cluster
    }

    pub(super) fn kubectl(&self, arguments: &str) -> Cmd {
        self.world.command("kubectl").args(arguments.split(' '))
    }

    pub(super) fn get(&self, what: &str) -> Value {
        serde_json::from_str(&self.kubectl(&format!("get --output=json {what}")).ok().stdout).unwrap()
    }

    /// Starts the container of each new pod, and reports each that has ended, until `holds`.
    #[track_caller]
    pub(super) fn run_until(&mut self, what: &str, holds: impl Fn(&Cluster) -> bool) {
        eventually(what, || {
            for pod in self.get("pods")["items"].as_array().unwrap() {
                let name = text(&pod["metadata"]["name"]);
                match self.started.get_mut(name).map(|podman| podman.try_wait().unwrap()) {
                    None => self.start_container(pod),
                    Some(Some(status)) if pod["status"]["phase"] == "Pending" => {
                        self.report(name, status.code().unwrap());
                    }
                    Some(_) => {}
                }
            }
            holds(self)
        });
    }

    /// Deletes a pod, and gives its container's exit code. The controller hears of that in the next `run_until`.
    pub(super) fn terminate(&mut self, pod: &str) -> Option<i32> {
        self.kubectl(&format!("delete pod {pod} --wait=false")).ok();
        let grace = &self.get(&format!("pod/{pod}"))["metadata"]["deletionGracePeriodSeconds"];
        self.world.sh(&format!("podman stop --time {grace} {pod}"));
        self.started.get_mut(pod).unwrap().wait().unwrap().code()
    }

    fn start_container(&mut self, pod: &Value) {
        let (name, container) = (text(&pod["metadata"]["name"]), &pod["spec"]["containers"][0]);
        // Only a pod that has a node is given time to end.
        let binding = json!({ "apiVersion": "v1", "kind": "Binding", "metadata": { "name": name }, "target": { "name": "node" } });
        self.kubectl("create --filename=-").stdin(binding.to_string()).ok();

        let variables = self.variables(pod);
        let podman = self.world.command("podman").args(["run", "--pull=never", "--network=host", "--name", name]);
        let podman = podman
            .args((pod["spec"]["shareProcessNamespace"] == true).then_some("--init"))
            .args(["--hostname", name, "--workdir", text(&container["workingDir"])])
            .arg(format!("--tmpfs={}:exec,mode=777", text(&container["volumeMounts"][0]["mountPath"])))
            .arg(format!("--volume={}:/outside", self.world.root.join("outside").display()))
            .args(variables.iter().map(|(name, value)| format!("--env={name}={value}")))
            .arg(text(&container["image"]));
        let words = ["command", "args"].into_iter().flat_map(|key| container[key].as_array().unwrap());
        let podman = podman.args(words.map(|word| expand(text(word), &variables)));
        self.started.insert(name.to_owned(), podman.streams(Stdio::null(), Stdio::inherit(), Stdio::inherit()).start());
    }

    /// Those of the Secret, and the one that the controller adds.
    fn variables(&self, pod: &Value) -> HashMap<String, String> {
        let container = &pod["spec"]["containers"][0];
        let secret = self.get(&format!("secret/{}", text(&container["envFrom"][0]["secretRef"]["name"])));
        let decode = |value: &Value| self.world.script("base64 -d").stdin(text(value)).ok().stdout;
        let secrets = secret["data"].as_object().unwrap().iter().map(|(name, value)| (name.clone(), decode(value)));
        let fields = container["env"].as_array().unwrap().iter().map(|variable| {
            let field = text(&variable["valueFrom"]["fieldRef"]["fieldPath"]);
            let label = field.strip_prefix("metadata.labels['").unwrap().trim_end_matches("']");
            (text(&variable["name"]).to_owned(), text(&pod["metadata"]["labels"][label]).to_owned())
        });
        secrets.chain(fields).collect()
    }

    fn report(&self, pod: &str, code: i32) {
        let status = json!({ "status": {
            "phase": if code == 0 { "Succeeded" } else { "Failed" },
            "containerStatuses": [{ "name": "boop", "state": { "terminated": { "exitCode": code } } }],
        } });
        self.kubectl(&format!("patch pod {pod} --subresource=status --type=merge --patch={status}")).ok();
    }
}

/// Its user is not root, and has no home.
fn make_image(world: &World) {
    containers::set_up_podman(world);
    let boop = binaries().join("git-boop").display().to_string();
    containers::make_root(world, &["/usr/lib/git-core/git-remote-http", &boop]);
    let import = format!(
        "mkdir -m 777 outside; ln -s \"$0\" image/usr/bin
         tar -C image -c . | podman import --change 'ENV PATH=/usr/bin' --change 'USER 1234' - {IMAGE}"
    );
    world.script(&import).arg(boop).at("..").ok();
}

/// As Kubernetes reads a command: `$$` is `$`, and `$(NAME)` a variable, if there is one.
fn expand(word: &str, variables: &HashMap<String, String>) -> String {
    let replace = |found: &Captures| match found.get(1) {
        Some(name) => variables.get(name.as_str()).cloned().unwrap_or_else(|| found[0].to_owned()),
        None => "$".to_owned(),
    };
    Regex::new(r"\$\$|\$\(([^)]*)\)").unwrap().replace_all(word, replace).into_owned()
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
