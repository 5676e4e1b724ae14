---
# The demo's nsys on machines other than x86-64. The Makefile sets demo_mirror from this machine's apt settings.
nsight_nsys_source:
  apt: "{{ demo_mirror }}"
  suite: trixie
  component: non-free
  packages: [nsight-systems-target, nsight-systems]
  keyring: /usr/share/keyrings/debian-archive-keyring.gpg
