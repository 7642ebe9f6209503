package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/aws/aws-lambda-go/lambda/messages"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/process"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/service"
)

const region = "us-east-1"

// localAWS stands in for AWS: the program moto for SQS and Secrets Manager, and AWS's emulator for Lambda.
type localAWS struct {
	moto *process.Process
	env  []string
}

// startLocalAWS starts moto with one queue, and one secret that holds the broker's token.
func startLocalAWS(ctx context.Context, token string) (*localAWS, error) {
	addresses, err := service.FreeAddresses(1)
	if err != nil {
		return nil, err
	}
	address := addresses[0]
	url := "http://" + address.String()
	c := &localAWS{env: []string{
		"AWS_EC2_METADATA_DISABLED=true", "AWS_REGION=" + region,
		"AWS_ENDPOINT_URL=" + url, "AWS_ENDPOINT_URL_SQS=" + url, "AWS_ENDPOINT_URL_SECRETS_MANAGER=" + url,
		"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_SESSION_TOKEN=test",
		"AWS_PROFILE=", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}}
	if c.moto, err = process.Start([]string{"AWS_EC2_METADATA_DISABLED=true"}, "moto_server", "-H", address.IP.String(), "-p", fmt.Sprint(address.Port)); err != nil {
		return nil, err
	}
	if err = service.AwaitListener(ctx, address, c.moto.Output); err == nil {
		err = c.provision(ctx, url, token)
	}
	if err != nil {
		c.stop()
		return nil, err
	}
	return c, nil
}

func (c *localAWS) provision(ctx context.Context, url, token string) error {
	keys := credentials.NewStaticCredentialsProvider("test", "test", "")
	queue, err := sqs.New(sqs.Options{Region: region, BaseEndpoint: &url, Credentials: keys}).CreateQueue(ctx,
		&sqs.CreateQueueInput{QueueName: new("bench.fifo"), Attributes: map[string]string{"FifoQueue": "true"}})
	if err != nil {
		return err
	}
	secret, err := secretsmanager.New(secretsmanager.Options{Region: region, BaseEndpoint: &url, Credentials: keys}).CreateSecret(ctx,
		&secretsmanager.CreateSecretInput{Name: new("bench"), SecretString: new(fmt.Sprintf(`{"token":%q}`, token))})
	if err != nil {
		return err
	}
	c.env = append(c.env, "PULSYNC_SECRETS="+*secret.ARN, "PULSYNC_GITPUSH_QUEUE_URL="+*queue.QueueUrl, "PULSYNC_CRCHANGE_QUEUE_URL="+*queue.QueueUrl)
	return nil
}

func (c *localAWS) stop() { _ = c.moto.Stop() }

// invokeOnce times the first invocation under a new emulator, which starts the function only then.
func (c *localAWS) invokeOnce(ctx context.Context, bootstrap string, env []string, event []byte) (s sample, reply []byte, err error) {
	addresses, err := service.FreeAddresses(2)
	if err != nil {
		return s, nil, err
	}
	address, runtimeAPI := addresses[0], addresses[1]
	emulator, err := process.Start(slices.Concat(c.env, env), "aws-lambda-rie",
		"--runtime-interface-emulator-address", address.String(), "--runtime-api-address", runtimeAPI.String(), bootstrap)
	if err != nil {
		return s, nil, err
	}
	defer func() { _ = emulator.Stop() }() // its exit code says nothing about the function
	if err := service.AwaitListener(ctx, address, emulator.Output); err != nil {
		return s, nil, err
	}
	start := time.Now()
	_, reply, err = service.Send(ctx, http.DefaultClient, http.MethodPost, "http://"+address.String()+"/2015-03-31/functions/function/invocations", event)
	s = elapsed(start)

	// The emulator answers 200 for an error or a time-out too.
	var failure messages.InvokeResponse_Error
	if err != nil || json.Unmarshal(reply, &failure) != nil || failure.Message != "" {
		return s, nil, errors.Join(err, fmt.Errorf("the invocation answered %s, and logged:\n%s", reply, emulator.Output()))
	}
	return s, reply, nil
}
