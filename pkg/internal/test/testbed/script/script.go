// Package script runs testscript files against the pulsync command.
package script

import (
	"errors"
	"maps"
	"net"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// Commands are script commands by name.
type Commands = map[string]func(ts *testscript.TestScript, negated bool, args []string)

// Run runs the scripts in testdata. They can use exits, unreachable and the extra commands. setup may be nil.
func Run(t *testing.T, setup func(*testscript.Env) error, extra Commands) {
	commands := Commands{"exits": Command(exits, 2, "CODE PROGRAM [ARG...]"), "unreachable": Command(unreachable, 0, "")}
	maps.Copy(commands, extra)
	testscript.Run(t, testscript.Params{Dir: "testdata", RequireExplicitExec: true, RequireUniqueNames: true, Setup: setup, Cmds: commands})
}

// Command makes a script command that cannot be negated.
func Command(run func(*testscript.TestScript, []string), minArgs int, usage string) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < minArgs {
			ts.Fatalf("this command takes no ! and these arguments: %s", usage)
		}
		run(ts, args)
	}
}

// exits runs a program, and fails unless it exits with the given code.
func exits(ts *testscript.TestScript, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	err = ts.Exec(args[1], args[2:]...)
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("exit code %d, want %d", got, want)
	}
}

// unreachable points pulsync at a loopback port that refuses connections, and sets $CLOSED to its address. The port is the client end of an
// open connection, so that no other test's server can bind it.
func unreachable(ts *testscript.TestScript, _ []string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	connection, err := net.Dial("tcp", listener.Addr().String())
	ts.Check(err)
	ts.Defer(func() { _, _ = connection.Close(), listener.Close() })
	address := connection.LocalAddr().String()
	ts.Setenv("CLOSED", address)
	ts.Setenv("PULSYNC_ADMIN_URL", "http://"+address)
}
