package process

import "syscall"

// dieWithParent has the kernel kill a program if the test binary ends without its clean-up, as after a time-out.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
