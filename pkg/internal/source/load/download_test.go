package load

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/allocation"
)

func serveEndlessCode(t *testing.T, contentLength string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if contentLength != "" {
			w.Header().Set("Content-Length", contentLength)
		}
		_, _ = io.Copy(w, allocation.Endless{})
	}))
	t.Cleanup(server.Close)
	return server.URL + "/code.jar"
}

func TestCodeThatAnnouncesTooMuchIsNotDownloaded(t *testing.T) {
	address := serveEndlessCode(t, strconv.Itoa(512<<20+1))
	text := doc(native, "PulsarPackage", "packageURL: 'function://a/b/c@1', syncPolicy: Always, fileURL: '"+address+"'")
	settings := &config.Config{DefaultConnection: config.DefaultName, Connections: []config.Connection{{Name: config.DefaultName}}}
	allocation.AtMost(t, 16<<20, func() {
		result := Load(&source.Snapshot{Documents: []source.Document{{Path: "a.yaml", Data: []byte(text)}}},
			Options{Config: settings, Source: config.Source{Connection: config.DefaultName}, Local: true})
		got := strings.Join(result.Problems.Strings(), "\n")
		if !strings.Contains(got, "spec.fileURL") || !strings.Contains(got, "/code.jar: larger than 512 MiB") {
			t.Errorf("got %q", got)
		}
	})
}

func TestAnEndlessDownloadIsRefusedWithinItsLimitOfMemory(t *testing.T) {
	address, err := url.Parse(serveEndlessCode(t, ""))
	if err != nil {
		t.Fatal(err)
	}
	allocation.AtMost(t, 20<<20, func() {
		if _, err := download(t.Context(), address, nil, 16<<20); err == nil || !strings.Contains(err.Error(), "larger than 16 MiB") {
			t.Errorf("got %v", err)
		}
	})
}
