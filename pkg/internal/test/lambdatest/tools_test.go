package lambdatest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/process"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/service"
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
	if emulator, err = service.Program("lambda", "aws-lambda-rie"); err != nil {
		return err
	}
	motoServer, err := service.Program("lambda", "moto_server")
	if err != nil {
		return err
	}
	addresses, err := service.FreeAddresses(1)
	if err != nil {
		return err
	}
	address := addresses[0]
	moto, err := process.Start([]string{"AWS_EC2_METADATA_DISABLED=true"}, motoServer, "-H", address.IP.String(), "-p", fmt.Sprint(address.Port))
	if err != nil {
		return err
	}
	defer func() { _ = moto.Stop() }()
	motoURL = "http://" + address.String()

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
	if err := service.AwaitListener(context.Background(), address, moto.Output); err != nil {
		return err
	}
	m.Run()
	return nil
}
