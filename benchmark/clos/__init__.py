"""Recordings of a BGP-EVPN Clos fabric, in the shapes that FRR 8.4 prints."""
