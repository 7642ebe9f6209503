//go:build !linux

package main

import "syscall"

// dieWithParent does nothing, because only Linux has a parent-death signal. The reaper kills the child instead.
func dieWithParent(*syscall.SysProcAttr) {}
