package lambdatest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/testbed/process"
)

const functions = "github.com/pulsync/pulsync/functions/"

var binaries, emulator, motoURL string

func TestMain(m *testing.M) {
	if err := setUpAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func setUpAndRun(m *testing.M) (err error) {
	if emulator, err = tool("aws-lambda-rie"); err != nil {
		return err
	}
	motoServer, err := tool("moto_server")
	if err != nil {
		return err
	}
	address, err := freeAddress()
	if err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(address)
	moto, err := process.Start([]string{"AWS_EC2_METADATA_DISABLED=true"}, motoServer, "-H", host, "-p", port)
	if err != nil {
		return err
	}
	defer func() { _ = moto.Stop() }()
	motoURL = "http://" + address

	if binaries, err = os.MkdirTemp("", "pulsync-lambda-"); err != nil {
		return err
	}
	defer os.RemoveAll(binaries)
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-tags=lambda.norpc", "-o", binaries,
		functions+"webhook", functions+"crchange", functions+"gitpush", functions+"sweep")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the functions: %w\n%s", err, output)
	}
	if err := awaitListener(address, moto); err != nil {
		return err
	}
	m.Run()
	return nil
}

// tool looks first where make puts what PATH has no working copy of.
func tool(name string) (string, error) {
	if path, err := exec.LookPath(filepath.Join("../../../.cache/lambda/bin", name)); err == nil {
		return filepath.Abs(path)
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%w; run make lambda-tools", err)
	}
	return path, nil
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func awaitListener(address string, server *process.Process) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			return conn.Close()
		}
	}
	return fmt.Errorf("nothing listens on %s after:\n%s", address, server.Output())
}
