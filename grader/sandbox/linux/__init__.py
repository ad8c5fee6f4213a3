"""Confining a process tree with Landlock or a chroot, and seccomp. See docs/security.md."""
