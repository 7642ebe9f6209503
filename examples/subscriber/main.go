// Subscriber prints one line for each outcome that pulsync publishes.
//
//	PULSYNC_BROKER_URL=pulsar://localhost:6650 go run ./examples/subscriber
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	pulsarlog "github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/pulsync/pulsync/pkg/outcome"
)

const retryDelay = 500 * time.Millisecond

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "subscriber:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	client, err := connect()
	if err != nil {
		return err
	}
	defer client.Close()

	subscription := outcome.Subscription{
		Topic:     outcome.Topic(cmp.Or(os.Getenv("PULSYNC_SYSTEM_NAMESPACE"), "pulsync/system")),
		Name:      cmp.Or(os.Getenv("PULSYNC_SUBSCRIPTION"), "example"),
		FromStart: true,
		OnGap: func(_ context.Context, gap *outcome.GapError) error {
			_, err := fmt.Println("gap:", gap)
			return err
		},
	}
	show := func(_ context.Context, event outcome.Event) error {
		_, err := fmt.Println(describe(event))
		return err
	}
	// Keep trying to subscribe, because the topic does not exist until pulsync's first apply.
	for attempt := 0; ; attempt++ {
		err := outcome.Subscribe(ctx, client, subscription, show)
		if err == nil {
			return nil
		}
		if attempt == 0 {
			fmt.Fprintln(os.Stderr, "subscriber: waiting:", printable(err.Error()))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(retryDelay):
		}
	}
}

func connect() (pulsar.Client, error) {
	options := pulsar.ClientOptions{
		// If it is given the admin URL, the client looks up the broker's address there.
		URL:               cmp.Or(os.Getenv("PULSYNC_BROKER_URL"), os.Getenv("PULSYNC_ADMIN_URL")),
		ConnectionTimeout: 5 * time.Second,
		OperationTimeout:  5 * time.Second,
		Logger:            pulsarlog.DefaultNopLogger(),
	}
	if options.URL == "" {
		return nil, errors.New("set PULSYNC_BROKER_URL or PULSYNC_ADMIN_URL")
	}
	if token := strings.TrimSpace(os.Getenv("PULSYNC_TOKEN")); token != "" {
		options.Authentication = pulsar.NewAuthenticationToken(token)
	}
	return pulsar.NewClient(options)
}
