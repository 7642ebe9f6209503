package main

import (
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

// modules are a program and its dependencies. It links tagged and bare only under those build tags.
var modules = map[string]string{
	"go.mod": `module example.com/app
go 1.26
require (
	example.com/used v1.2.3
	example.com/tagged v0.1.0
	example.com/bare v0.2.0
)
replace (
	example.com/used => ./used
	example.com/tagged => ./tagged
	example.com/bare => ./bare
)
`,
	"LICENSE":   "our own",
	"main.go":   `package main; import _ "example.com/used/borrowed/code"; func main() {}`,
	"tagged.go": "//go:build tagged\n\npackage main; import _ \"example.com/tagged\"",
	"bare.go":   "//go:build bare\n\npackage main; import _ \"example.com/bare/inner\"",

	"used/go.mod":                   "module example.com/used",
	"used/License.txt":              "used's terms",
	"used/NOTICE":                   "used's notice",
	"used/licenserc.toml":           "a tool's settings",
	"used/borrowed/MIT-LICENCE":     "the lender's terms",
	"used/borrowed/code/license.go": "package code",
	"used/unlinked/LICENSE":         "terms of code that is not linked",

	"tagged/go.mod":    "module example.com/tagged",
	"tagged/COPYING":   "tagged's terms",
	"tagged/tagged.go": "package tagged",

	"bare/go.mod":         "module example.com/bare",
	"bare/NOTICE":         "a notice is no licence",
	"bare/inner/LICENSE":  "nor is that of a part",
	"bare/inner/inner.go": "package inner",
}

// build returns the program, and stays in its module.
func build(t *testing.T, tags string) []byte {
	t.Helper()
	files := fstest.MapFS{}
	for name, text := range modules {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	t.Chdir(t.TempDir())
	check(t, os.CopyFS(".", files))
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-tags="+tags, "-o", "app").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	program, err := os.ReadFile("app")
	check(t, err)
	return program
}

func TestNoticesAreThoseOfWhatIsLinked(t *testing.T) {
	used := []string{
		"example.com/used@v1.2.3/License.txt: used's terms",
		"example.com/used@v1.2.3/NOTICE: used's notice",
		"example.com/used@v1.2.3/borrowed/MIT-LICENCE: the lender's terms",
	}
	section := regexp.MustCompile(`=\n(example\.com.*)\n=+\n\n(.*)\n`)
	for tags, want := range map[string][]string{"": used, "tagged": append([]string{"example.com/tagged@v0.1.0/COPYING: tagged's terms"}, used...)} {
		text, err := notices(build(t, tags))
		check(t, err)
		var got []string
		for _, match := range section.FindAllStringSubmatch(string(text), -1) {
			got = append(got, match[1]+": "+match[2])
		}
		if !slices.Equal(got, want) {
			t.Errorf("with the tags %q, the notices are %q, want %q", tags, got, want)
		}
		if _, golang, _ := strings.Cut(string(text), runtime.Version()+"/LICENSE\n"); !strings.Contains(golang, "The Go Authors") {
			t.Errorf("Go's licence is missing:\n%s", text)
		}
	}
}

func TestAModuleWithoutALicenceStopsTheRelease(t *testing.T) {
	stage := t.TempDir()
	check(t, os.CopyFS(stage, fstest.MapFS{"cli.zip/pulsync": {Data: build(t, "bare")}}))
	err := pack(stage, t.TempDir())
	if want := "cli.zip: the licences of pulsync: example.com/bare@v0.2.0 has no LICENSE"; err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}
