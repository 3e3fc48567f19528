"""A healthy cluster with the Network Operator, as objects that a test edits and then serves or records."""

import json

PATHS = {
    "nodes": "/api/v1/nodes",
    "pods": "/api/v1/namespaces/default/pods",
    "nicclusterpolicies": "/apis/mellanox.com/v1alpha1/nicclusterpolicies",
    "sriovnetworknodestates": "/apis/sriovnetwork.openshift.io/v1/namespaces/default/sriovnetworknodestates",
}
OLD, NEW = "25.04-0.6.1.0-2", "25.07-0.9.7.0-0"
SHARED, VFS, GPUS = "rdma/shared", "nvidia.com/rail0", "nvidia.com/gpu"
UPGRADE, AWAITS = "nvidia.com/ofed-driver-upgrade-state", "network.nvidia.com/operator.mofed.wait"
SECRET = "hunter2"


class Cluster:
    def __init__(self, names=("gpu01", "gpu02", "gpu03"), domain=""):
        self.nodes = {name: node(name + domain) for name in names}
        self.pods = {name: _pod(name + domain) for name in names}
        self.sriov = {name: _sriov(name + domain) for name in names}
        self.policy = _policy()
        self.objects = {
            "nodes": self.nodes,
            "pods": self.pods,
            "nicclusterpolicies": {"": self.policy},
            "sriovnetworknodestates": self.sriov,
        }

    def record(self, folder):
        """As `kubectl get RESOURCE -o json` saves them."""
        folder.mkdir(parents=True)
        for plural, objects in self.objects.items():
            (folder / f"kubectl_get_{plural}.txt").write_text(json.dumps({"items": list(objects.values())}))

    def offer(self, name, amounts):
        self.nodes[name]["status"]["allocatable"] |= amounts

    def set_state(self, name, state):
        states = self.policy["status"]["appliedStates"]
        next(each for each in states if each["name"] == name)["state"] = state
        unready = any(each["state"] in ("notReady", "error") for each in states)
        self.policy["status"]["state"] = "notReady" if unready else "ready"

    def ask_for_driver(self, version):
        self.policy["spec"]["ofedDriver"]["version"] = version

    def add_node_policy(self, name, version, *nodes):
        policy = _policy() | {"kind": "NicNodePolicy", "metadata": {"name": name}}
        policy["spec"] |= {"nodeSelector": {"pool": name}, "annotations": {"note": SECRET}}
        policy["spec"]["ofedDriver"]["version"] = version
        self.objects.setdefault("nicnodepolicies", {})[name] = policy
        for each in nodes:
            self.pods[each]["metadata"]["labels"]["ds-owner"] = f"nnp-{name}"
            self.load_driver(each, version)

    def load_driver(self, name, version):
        self.pods[name]["spec"]["containers"][0]["image"] = _image(version)

    def stall_upgrade(self, name, state):
        """What the operator leaves on a node whose new driver has not loaded."""
        self.nodes[name]["metadata"]["labels"] |= {UPGRADE: state, AWAITS: "true"}
        self.nodes[name]["spec"]["unschedulable"] = True
        self.offer(name, {SHARED: "0", VFS: "0"})
        waiting = {"waiting": {"reason": "CrashLoopBackOff"}}
        self.pods[name]["status"]["containerStatuses"][0] |= {"ready": False, "state": waiting}
        self.set_state("state-OFED", "notReady")


def node(name):
    resources = {"cpu": "224", "memory": "2113412Ki", SHARED: "1k", VFS: "8", GPUS: "8"}
    info = {"bootID": f"boot-{name}", "systemUUID": f"board-{name}", "osImage": "Ubuntu 22.04.5 LTS"}
    info |= {"kernelVersion": "5.15.0-130", "kubeletVersion": "v1.33.2", "containerRuntimeVersion": "containerd://1.7"}
    conditions = [{"type": "DiskPressure", "status": "False"}, {"type": "Ready", "status": "True"}]
    labels = {UPGRADE: "upgrade-done", AWAITS: "false", "kubernetes.io/os": "linux"}
    return {
        "metadata": {"name": name, "labels": labels, "annotations": {"bmc-password": SECRET}},
        "spec": {},
        "status": {"allocatable": resources, "capacity": dict(resources), "conditions": conditions, "nodeInfo": info},
    }


def _image(version):
    return f"registry.example:5000/mellanox/doca-driver:{version}-ubuntu22.04-amd64"


def _pod(name):
    container = {"name": "mofed-container", "image": _image(OLD), "env": [{"name": "TOKEN", "value": SECRET}]}
    status = {"name": "mofed-container", "ready": True, "state": {"running": {}}}
    return {
        "metadata": {"name": f"mofed-{name}", "labels": {"nvidia.com/ofed-driver": ""}},
        "spec": {"nodeName": name, "containers": [container]},
        "status": {"containerStatuses": [status]},
    }


def _policy():
    variables = [
        {"name": "HTTPS_PROXY", "value": f"http://build:{SECRET}@proxy.example:3128"},
        {"name": "SUBSCRIPTION_KEY", "value": SECRET},
        {"name": "UNLOAD_STORAGE_MODULES", "value": "true"},
    ]
    driver = {"image": "doca-driver", "repository": "registry.example:5000/mellanox", "version": OLD, "env": variables}
    states = {"state-OFED": "ready", "state-RDMA-device-plugin": "ready", "state-ipoib-cni": "ignore"}
    return {
        "apiVersion": "mellanox.com/v1alpha1",
        "kind": "NicClusterPolicy",
        "metadata": {"name": "nic-cluster-policy"},
        "spec": {"ofedDriver": driver},
        "status": {"state": "ready", "appliedStates": [{"name": name, "state": is_} for name, is_ in states.items()]},
    }


def _sriov(name):
    port = {"name": "eth2", "pciAddress": "0000:18:00.0", "numVfs": 8}
    found = {"mtu": 9000, "linkType": "ETH", "linkSpeed": "400000 Mb/s", "driver": "mlx5_core", "eSwitchMode": "legacy"}
    return {
        "apiVersion": "sriovnetwork.openshift.io/v1",
        "kind": "SriovNetworkNodeState",
        "metadata": {"name": name},
        "spec": {"interfaces": [port | {"vfGroups": [{"resourceName": "rail0"}]}]},
        "status": {"syncStatus": "Succeeded", "interfaces": [port | found], "system": {"rdmaMode": "shared"}},
    }
