package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	logName       = "broker.log"
	tailLines     = 40
	startAttempts = 3
)

var errBrokerExited = errors.New("the broker exited")

// broker is a running Pulsar standalone and its temporary directory.
type broker struct {
	description description
	token       string
	dir         string
	command     []string
	jvm         *child
}

// installation is the Java and the jars that run one version of Pulsar.
type installation struct{ version, java, libDir string }

func install(ctx context.Context) (in installation, err error) {
	if in.version, err = pulsarVersion(); err != nil {
		return in, err
	}
	c, err := findCache()
	if err != nil {
		return in, err
	}
	if in.java, err = findJava(ctx, c, releaseOf(in.version).java); err != nil {
		return in, err
	}
	in.libDir, err = installJars(ctx, c, in.version)
	return in, err
}

// startBroker returns once the broker serves requests.
func startBroker(ctx context.Context, opts *options) (*broker, error) {
	in, err := install(ctx)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	for attempt := 1; ; attempt++ {
		b, err := spawnBroker(in, opts)
		if err != nil {
			return nil, err
		}
		if err = b.awaitReady(ctx, opts.functions); err == nil {
			logf("Pulsar %s is ready at %s after %.1f s; its log is %s", in.version, b.description.AdminURL, time.Since(began).Seconds(), filepath.Join(b.dir, logName))
			return b, nil
		}
		// Another process can take a port between our choosing it and Java binding it.
		portTaken := strings.Contains(b.log(), "Address already in use")
		if ctx.Err() == nil {
			err = b.withLogTail(err)
		}
		b.stop()
		if !portTaken || attempt == startAttempts {
			return nil, fmt.Errorf("start Pulsar %s: %w", in.version, err)
		}
	}
}

func spawnBroker(in installation, opts *options) (_ *broker, err error) {
	dir, err := os.MkdirTemp("", "pulsync-broker-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}()

	config, err := writeConfig(dir, opts)
	if err != nil {
		return nil, err
	}
	b := &broker{description: describe(in, config), token: config.Token, dir: dir, command: append([]string{in.java}, javaArguments(dir, in.libDir, opts)...)}
	return b, b.startJVM()
}

func (b *broker) startJVM() error {
	log, err := os.Create(filepath.Join(b.dir, logName))
	if err != nil {
		return err
	}
	defer log.Close()

	cmd := exec.Command(b.command[0], b.command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = b.dir, log, log
	// Its own process group keeps the broker up through Ctrl-C, while clients clean up.
	jvm, err := startChild(cmd, childOptions{dataDir: b.dir})
	if err == nil {
		b.jvm = jvm
	}
	return err
}

// restart kills the broker, as a crash would, and returns once it serves the same data on the same ports.
func (b *broker) restart(ctx context.Context, functions bool) error {
	b.jvm.stop()
	if err := b.startJVM(); err != nil {
		return err
	}
	if err := b.awaitReady(ctx, functions); err != nil {
		return b.withLogTail(err)
	}
	return nil
}

// stop does not wait for an orderly shutdown: the data is deleted anyway.
func (b *broker) stop() {
	b.jvm.stop()
	if err := os.RemoveAll(b.dir); err != nil {
		logf("%v", err)
	}
}

func (b *broker) log() string {
	content, err := os.ReadFile(filepath.Join(b.dir, logName))
	if err != nil {
		return err.Error()
	}
	return string(content)
}

func (b *broker) withLogTail(err error) error {
	return fmt.Errorf("%w; its log ends:\n%s", err, tail(b.log()))
}

func tail(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}
