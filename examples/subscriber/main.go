// Subscriber prints one line for each outcome that pulsync publishes.
//
//	PULSYNC_BROKER_URL=pulsar://localhost:6650 go run ./examples/subscriber
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	pulsarlog "github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/kelseyhightower/envconfig"

	"github.com/pulsync/pulsync/pkg/outcome"
)

const retryDelay = 500 * time.Millisecond

type settings struct {
	BrokerURL       string `envconfig:"PULSYNC_BROKER_URL"`
	AdminURL        string `envconfig:"PULSYNC_ADMIN_URL"`
	Token           string `envconfig:"PULSYNC_TOKEN"`
	SystemNamespace string `envconfig:"PULSYNC_SYSTEM_NAMESPACE"`
	Subscription    string `envconfig:"PULSYNC_SUBSCRIPTION"`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "subscriber:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, stdout, stderr io.Writer) error {
	var s settings
	if err := envconfig.Process("", &s); err != nil {
		return err
	}
	client, err := connect(s)
	if err != nil {
		return err
	}
	defer client.Close()

	subscription := outcome.Subscription{
		Topic:     outcome.Topic(cmp.Or(s.SystemNamespace, "pulsync/system")),
		Name:      cmp.Or(s.Subscription, "example"),
		FromStart: true,
		OnGap: func(_ context.Context, gap *outcome.GapError) error {
			_, err := fmt.Fprintln(stdout, "gap:", gap)
			return err
		},
	}
	show := func(_ context.Context, event outcome.Event) error {
		_, err := fmt.Fprintln(stdout, describe(event))
		return err
	}
	// The topic does not exist until pulsync's first apply.
	for attempt := 0; ; attempt++ {
		err := outcome.Subscribe(ctx, client, subscription, show)
		if err == nil {
			return nil
		}
		if attempt == 0 {
			_, _ = fmt.Fprintln(stderr, "subscriber: waiting:", printable(err.Error()))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(retryDelay):
		}
	}
}

func connect(s settings) (pulsar.Client, error) {
	options := pulsar.ClientOptions{
		// Given the admin URL, the client asks it where the broker is.
		URL:               cmp.Or(s.BrokerURL, s.AdminURL),
		ConnectionTimeout: 5 * time.Second,
		OperationTimeout:  5 * time.Second,
		Logger:            pulsarlog.DefaultNopLogger(),
	}
	if options.URL == "" {
		return nil, errors.New("set PULSYNC_BROKER_URL or PULSYNC_ADMIN_URL")
	}
	if token := strings.TrimSpace(s.Token); token != "" {
		options.Authentication = pulsar.NewAuthenticationToken(token)
	}
	return pulsar.NewClient(options)
}
