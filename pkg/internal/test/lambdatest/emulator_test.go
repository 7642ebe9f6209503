package lambdatest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/aws/aws-lambda-go/lambda/messages"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/process"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/service"
)

// lambda is one function under an emulator of its own.
type lambda struct {
	*process.Process
	stack    *stack
	url, dir string
}

// deploy starts a function with the stack's settings, and then its own.
func (s *stack) deploy(name string, env ...string) *lambda {
	s.T.Helper()
	addresses := must.Value(service.FreeAddresses(2))(s.T)
	address, runtimeAPI := addresses[0].String(), addresses[1].String()
	l := &lambda{stack: s, url: "http://" + address + "/2015-03-31/functions/function/invocations", dir: s.T.TempDir()}
	bootstrap := filepath.Join(l.dir, "bootstrap")
	script := fmt.Sprintf("#!/bin/sh\necho $$ >\"$TMPDIR/pid\"\nexec '%s'\n", filepath.Join(binaries, name))
	must.NoError(s.T, os.WriteFile(bootstrap, []byte(script), 0o700))

	env = append(append([]string{
		"AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=" + motoURL, "AWS_REGION=" + region,
		"AWS_ENDPOINT_URL_SQS=" + motoURL, "AWS_ENDPOINT_URL_SECRETS_MANAGER=" + motoURL,
		"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_SESSION_TOKEN=test",
		"AWS_PROFILE=", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_LAMBDA_FUNCTION_TIMEOUT=900", "TMPDIR=" + l.dir,
	}, s.env...), env...)
	l.Process = must.Value(process.Start(env, emulator,
		"--runtime-interface-emulator-address", address, "--runtime-api-address", runtimeAPI, bootstrap))(s.T)
	s.T.Cleanup(func() {
		_ = l.Stop() // the emulator's exit code says nothing about the function
		if strings.Contains(l.Output(), s.Config.Connections[0].Token.Reveal()) {
			s.T.Errorf("%s logged the Pulsar token", name)
		}
		if s.T.Failed() {
			s.T.Logf("%s logged:\n%s", name, l.Output())
		}
	})
	must.NoError(s.T, service.AwaitListener(s.T.Context(), addresses[0], l.Output))
	return l
}

// invoke calls a function, which must succeed.
func invoke[Reply, Event any](l *lambda, event Event) Reply {
	l.stack.T.Helper()
	return must.Value(tryInvoke[Reply](l, event))(l.stack.T)
}

// tryInvoke calls a function. The emulator answers 200 for an error or a timeout too, so the body is checked.
func tryInvoke[Reply, Event any](l *lambda, event Event) (reply Reply, err error) {
	s := l.stack
	s.T.Helper()
	response, err := http.Post(l.url, "application/json", bytes.NewReader(must.Value(json.Marshal(event))(s.T)))
	must.NoError(s.T, err)
	defer response.Body.Close()
	body := must.Value(io.ReadAll(response.Body))(s.T)
	var failure messages.InvokeResponse_Error
	if response.StatusCode != 200 || json.Unmarshal(body, &failure) != nil || failure.Message != "" {
		return reply, fmt.Errorf("the invocation failed: %d %s", response.StatusCode, body)
	}
	must.NoError(s.T, json.Unmarshal(body, &reply))
	return reply, nil
}

// pid returns the id of the function's own process, which exists once it has been invoked.
func (l *lambda) pid() int {
	text := must.Value(os.ReadFile(filepath.Join(l.dir, "pid")))(l.stack.T)
	return must.Value(strconv.Atoi(strings.TrimSpace(string(text))))(l.stack.T)
}

func (l *lambda) runs() int { return strings.Count(l.Output(), "run finished") }
