"""A Kubernetes cluster with NVIDIA's Network Operator. One entry in the inventory speaks for all of its nodes."""

from snapval import state
from snapval.platforms.kubernetes import nodes, operator, sriov
from snapval.platforms.platform import Platform, Reader

PLATFORM = Platform(
    aliases=("k8s", "openshift"),
    api="kubernetes",
    inspect={"device": "kubectl get nicclusterpolicies,nodes"},
    readers=(
        Reader(state.KUBE_NODES, (nodes.NODES,), nodes.parse_nodes, required=True),
        Reader(state.KUBE_RESOURCES, (nodes.NODES,), nodes.parse_resources, required=True),
        Reader(state.NIC_POLICIES, (operator.POLICIES,), operator.parse_policies),
        Reader(state.NIC_NODE_POLICIES, (operator.NODE_POLICIES,), operator.parse_node_policies),
        Reader(state.NIC_POLICY_STATES, (operator.POLICIES,), operator.parse_states),
        Reader(state.CONFIG, (operator.POLICIES,), operator.parse_config),
        Reader(state.DRIVER_PODS, (operator.DRIVER_PODS,), operator.parse_driver_pods),
        Reader(state.SRIOV_NODES, (sriov.NODE_STATES,), sriov.parse_nodes),
        Reader(state.SRIOV_PORTS, (sriov.NODE_STATES,), sriov.parse_ports),
    ),
)
