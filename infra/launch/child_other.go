//go:build !linux

package main

import "syscall"

// dieWithParent has no kernel support here; the reaper does the job alone.
func dieWithParent(*syscall.SysProcAttr) {}
