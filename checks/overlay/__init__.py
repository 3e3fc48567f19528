"""EVPN and VXLAN: VNIs, their routes, and the hosts and MACs in them."""
