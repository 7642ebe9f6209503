package javacode

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/service"
)

// ScalableClient is Pulsar 5's Java client in a process of its own. The Go client cannot use scalable topics.
type ScalableClient struct {
	t        testing.TB
	process  *exec.Cmd
	commands io.Writer
	replies  *bufio.Scanner
}

// StartScalableClient connects as a role, until the test ends. The broker must be Pulsar 5 or later.
func StartScalableClient(t testing.TB, broker *testbed.Broker, role string) *ScalableClient {
	t.Helper()
	// The launcher installs this Java for Pulsar 5 if PATH has none that is new enough.
	java := must.Value(service.Program("java-25", "java"))(t)
	source := must.RepoPath("pkg/internal/test/testbed/javacode/testdata/scalable/ScalableClient.java")
	process := exec.CommandContext(t.Context(), java, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", filepath.Join(broker.LibDir, "*"), source, broker.BrokerURL, broker.Token(role))
	c := &ScalableClient{t: t, process: process, commands: must.Value(process.StdinPipe())(t), replies: bufio.NewScanner(must.Value(process.StdoutPipe())(t))}
	process.Stderr = process.Stdout
	must.NoError(t, process.Start())
	t.Cleanup(func() { _ = process.Wait() })
	return c
}

// Do carries out one of these commands, and fails the test unless it succeeds:
//
//	send TOPIC COUNT                        publishes messages of 1,000 bytes, each with another key
//	drain TOPIC SUBSCRIPTION COUNT          receives and acknowledges messages, and stays connected
//	producer TOPIC                          publishes one message, and stays connected
//	queue or stream TOPIC SUBSCRIPTION      stays connected, and acknowledges nothing
//	close                                   closes the last that stayed connected
//	disconnect                              closes all that stayed connected
func (c *ScalableClient) Do(command string) {
	c.t.Helper()
	hang := time.AfterFunc(must.HangTimeout, func() { _ = c.process.Process.Kill() })
	defer hang.Stop()
	// If the process has ended, its output says why.
	_, _ = fmt.Fprintln(c.commands, command)
	var output []string
	for c.replies.Scan() {
		if c.replies.Text() == "reply ok" {
			return
		}
		if output = append(output, c.replies.Text()); strings.HasPrefix(c.replies.Text(), "reply ") {
			break
		}
	}
	c.t.Fatalf("%s:\n%s", command, strings.Join(output, "\n"))
}
