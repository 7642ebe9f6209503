package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestArchivesHaveAProgramItsNoticesAndAChecksum(t *testing.T) {
	program := build(t, "")
	stage, out := t.TempDir(), t.TempDir()
	check(t, os.CopyFS(stage, fstest.MapFS{
		"cli.tar.gz/pulsync":   {Data: program},
		"lambda.zip/bootstrap": {Data: program},
	}))
	check(t, pack(stage, out))
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(out, name))
		check(t, err)
		return data
	}
	tarred, zipped := read("cli.tar.gz"), read("lambda.zip")

	unpacked, err := gzip.NewReader(bytes.NewReader(tarred))
	check(t, err)
	cli := tar.NewReader(unpacked)
	header, err := cli.Next()
	check(t, err)
	if header.Name != "cli/pulsync" || header.Mode != 0o755 || header.Size != int64(len(program)) {
		t.Errorf("the tar starts with %+v", header)
	}
	wantNotices, err := notices(program)
	check(t, err)
	header, err = cli.Next()
	check(t, err)
	if header.Name != "cli/THIRD_PARTY_NOTICES" || header.Mode != 0o644 || header.Size != int64(len(wantNotices)) {
		t.Errorf("the tar goes on with %+v", header)
	}

	lambda, err := zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))
	check(t, err)
	bootstrap, err := fs.ReadFile(lambda, "bootstrap")
	check(t, err)
	if mode := lambda.File[0].Mode(); mode != 0o755 || !bytes.Equal(bootstrap, program) {
		t.Errorf("bootstrap is %v and has %d of %d bytes", mode, len(bootstrap), len(program))
	}
	if got, err := fs.ReadFile(lambda, "THIRD_PARTY_NOTICES"); !bytes.Equal(got, wantNotices) {
		t.Errorf("the zip's notices are %q: %v", got, err)
	}

	want := fmt.Sprintf("%x  cli.tar.gz\n%x  lambda.zip\n", sha256.Sum256(tarred), sha256.Sum256(zipped))
	if got := string(read("checksums.txt")); got != want {
		t.Errorf("checksums.txt = %q, want %q", got, want)
	}
}

func TestUnknownFormatIsRefused(t *testing.T) {
	if _, err := archive("cli.rar", nil); err == nil {
		t.Error("cli.rar was packed")
	}
}

func TestAFolderWithoutAGoProgramIsRefused(t *testing.T) {
	for _, name := range []string{"cli.zip/README.md", "cli.zip/pulsync"} {
		stage := t.TempDir()
		check(t, os.CopyFS(stage, fstest.MapFS{name: {Data: []byte("text")}}))
		if err := pack(stage, t.TempDir()); err == nil {
			t.Errorf("%s was packed", name)
		}
	}
}
