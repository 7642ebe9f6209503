package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/config/credentials"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
)

const mistyped = "hunter2xx"

func TestAMistypedCredentialIsNotEchoed(t *testing.T) {
	for _, field := range []string{"token:hunter2xx", "token=hunter2xx", "token hunter2xx", "token: a,hunter2xx", "token:hunter2xx, token:hunter2xx", `"token:hunter2xx": x`} {
		path := filepath.Join(t.TempDir(), "config.yaml")
		if err := os.WriteFile(path, []byte("connections: [{name: a, adminURL: 'http://localhost', "+field+"}]"), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := config.Read(path); err == nil || strings.Contains(err.Error(), mistyped) || !strings.Contains(err.Error(), "config.yaml:1") {
			t.Errorf("%s gave %v", field, err)
		}
	}
}

func TestACredentialInPlaceOfItsFileIsNotEchoed(t *testing.T) {
	for _, text := range []string{mistyped, filepath.Join(t.TempDir(), mistyped), "/" + mistyped, mistyped + "/" + mistyped, strings.Repeat(mistyped, 600)} {
		for _, connection := range []config.Connection{{TokenFile: text}, {CertFile: os.DevNull, KeyFile: text}, {CertFile: text, KeyFile: text}} {
			if _, err := credentials.For(connection); err == nil || strings.Contains(err.Error(), mistyped) {
				t.Errorf("got %.200v", err)
			}
		}
	}
	folder := t.TempDir()
	if _, err := credentials.For(config.Connection{TokenFile: filepath.Join(folder, "token")}); err == nil || !strings.Contains(err.Error(), folder) {
		t.Errorf("the folder that lacks the file is not named: %v", err)
	}
}

func TestAManifestDoesNotEchoAMistypedCredential(t *testing.T) {
	for _, text := range []string{
		"apiVersion: resource.streamnative.io/v1alpha1\nkind: PulsarConnection\nmetadata: {name: a}\nspec: {adminServiceURL: 'http://localhost', authentication: {token: {value:hunter2xx}}}",
		"apiVersion: pulsync.io/v1alpha1\nkind: PulsarNamespace\nspec: {name: a/b, properties: {password:hunter2xx}}",
	} {
		snapshot := &source.Snapshot{Documents: []source.Document{{Path: "a.yaml", Data: []byte(text)}}}
		problems := strings.Join(load.Load(snapshot, load.Options{Config: &config.Config{}, Local: true, Offline: true}).Problems.Strings(), "\n")
		if strings.Contains(problems, mistyped) || !strings.Contains(problems, "no space after its colon") {
			t.Errorf("got %s", problems)
		}
	}
}
