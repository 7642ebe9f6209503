package main

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"flag"
	"fmt"
	"strings"
)

// tokenKeyBytes is the shortest key that Pulsar accepts for HS256.
const tokenKeyBytes = 32

// options are the broker flags that both subcommands share.
type options struct {
	cluster   string
	settings  []string // key=value lines appended to broker.conf
	functions bool
	benchmark bool
	tokenKey  []byte
}

func newOptions(flags *flag.FlagSet) *options {
	o := &options{tokenKey: make([]byte, tokenKeyBytes)}
	rand.Read(o.tokenKey)

	flags.StringVar(&o.cluster, "cluster", "standalone", "the cluster's `name`")
	flags.BoolVar(&o.functions, "functions", false, "start the functions worker")
	flags.BoolVar(&o.benchmark, "benchmark", false, "leave off the JVM flags that trade peak speed for a fast start, and use a larger heap")
	flags.Func("set", "override a broker.conf setting with `key=value` (repeatable)", o.addSetting)
	flags.Func("key", "sign tokens with this `base64` key instead of a random one", o.setTokenKey)
	return o
}

func (o *options) addSetting(setting string) error {
	if key, _, ok := strings.Cut(setting, "="); !ok || key == "" || strings.ContainsAny(setting, "\r\n") {
		return errors.New("want key=value on one line")
	}
	o.settings = append(o.settings, setting)
	return nil
}

func (o *options) setTokenKey(encoded string) error {
	key, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return err
	}
	if len(key) < tokenKeyBytes {
		return fmt.Errorf("want at least %d bytes, got %d", tokenKeyBytes, len(key))
	}
	o.tokenKey = key
	return nil
}

func parseFlags(flags *flag.FlagSet, args []string) error {
	err := flags.Parse(args)
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		return errUsage
	}
	return err
}
