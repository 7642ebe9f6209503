package testbed

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

// Start runs a broker for this test alone and stops it at clean-up. It costs
// seconds, so prefer Shared unless the test needs other settings or a second
// cluster. launchArgs are flags of "launch broker", such as "--cluster", "west".
// The shared broker's tokens work on it.
func Start(t testing.TB, launchArgs ...string) *Broker {
	t.Helper()
	b, _ := StartRestartable(t, launchArgs...)
	return b
}

// StartRestartable is Start with a function that kills the broker, and returns
// once it serves the same data on the same ports again.
func StartRestartable(t testing.TB, launchArgs ...string) (_ *Broker, restart func() error) {
	t.Helper()
	args := append([]string{"broker", "--key", Shared(t).TokenKey}, launchArgs...)
	launcher := os.Getenv(launcherVariable)
	if launcher == "" {
		t.Fatal(launcherVariable + " is not set: run make test")
	}

	cmd := exec.Command(launcher, args...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	// The launcher stops when its stdin closes, which also happens if the test binary dies.
	stdin, stdout := must.Value(cmd.StdinPipe())(t), must.Value(cmd.StdoutPipe())(t)
	must.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = stdin.Close()
		if err := cmd.Wait(); err != nil {
			t.Errorf("private broker: %v\n%s", err, stderr.String())
		}
	})

	descriptions := bufio.NewReader(stdout)
	description, err := descriptions.ReadBytes('\n')
	if err != nil {
		t.Fatal("the private broker did not start")
	}
	return must.Value(parseBroker(description))(t), func() error {
		if _, err := io.WriteString(stdin, "restart\n"); err != nil {
			return err
		}
		_, err := descriptions.ReadBytes('\n')
		return err
	}
}
