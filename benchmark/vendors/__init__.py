"""Recordings of EOS, NX-OS and Junos fabrics. The large tables are laid out as the devices print them."""
