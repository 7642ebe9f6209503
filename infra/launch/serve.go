package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
)

// serveBroker implements "launch broker".
func serveBroker(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("launch broker", flag.ContinueOnError)
	opts := newOptions(flags)
	keep := flags.Bool("keep", false, "ignore stdin and run until a signal arrives")
	exports := flags.Bool("exports", false, "print shell export lines instead of JSON")
	if err := parseFlags(flags, args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		logf("unexpected argument %q", flags.Arg(0))
		return errUsage
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	restarts := make(chan struct{}, 1)
	if !*keep {
		go func() {
			defer cancel()
			for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
				if lines.Text() == "restart" {
					restarts <- struct{}{}
				}
			}
		}()
	}

	b, err := startBroker(ctx, opts)
	if err != nil {
		return err
	}
	defer b.stop()

	for {
		if *exports {
			err = printExports(b.description)
		} else {
			_, err = fmt.Println(b.description.json())
		}
		if err != nil {
			return err
		}

		select {
		case <-ctx.Done():
			return nil
		case <-b.jvm.exited:
			return b.withLogTail(errBrokerExited)
		case <-restarts:
			if err := b.restart(ctx, opts.functions); err != nil {
				return err
			}
		}
	}
}

func printExports(d description) error {
	variables, err := d.environment()
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		fmt.Printf("export %s='%s'\n", name, strings.ReplaceAll(value, "'", `'\''`))
	}
	return err
}
