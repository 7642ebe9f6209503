// Command meter runs a program, and writes what it used to a file: nanoseconds
// of wall time, nanoseconds of processor time, and peak resident bytes.
//
// On Linux a child's peak memory starts at its parent's, so the parent must be this small program and not the benchmark.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

func main() {
	if len(os.Args) < 3 {
		fmt.Fprintln(os.Stderr, "usage: meter REPORT PROGRAM [ARGUMENT...]")
		os.Exit(2)
	}
	if err := measure(os.Args[1], exec.Command(os.Args[2], os.Args[3:]...)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func measure(report string, cmd *exec.Cmd) error {
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)

	start := time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Process.Signal(<-stop) }()
	if err := cmd.Wait(); err != nil {
		return err
	}
	took, state := time.Since(start), cmd.ProcessState
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak <<= 10
	}
	return os.WriteFile(report, fmt.Appendf(nil, "%d %d %d\n", took, state.UserTime()+state.SystemTime(), peak), 0o600)
}
