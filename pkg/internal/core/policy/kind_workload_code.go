package policy

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/manifest"
)

const (
	codeName      = "code"
	transformName = "transformFunction"
	builtinScheme = "builtin://"
)

// codeWire identifies a workload's code. The worker returns none of this, so it is compared with the claim in the ledger, and any difference means new code.
type codeWire struct {
	Runtime  string `json:"runtime,omitempty"`
	URL      string `json:"url,omitempty"`
	Path     string `json:"path,omitempty"`
	Checksum string `json:"checksum,omitempty"`
	Revision string `json:"revision,omitempty"`
}

var runtimeOfField = map[string]string{"jar": "JAVA", "py": "PYTHON", "go": "GO"}

// codePolicy builds the policy for a workload's code. The first of the fields that a manifest sets is used.
func codePolicy(fields ...string) *Policy {
	form := codeForm(
		Samples{Set: "{" + fields[0] + ": {path: first.jar}}", Changed: "{" + fields[0] + ": {path: second.jar}}"},
		func(in *Input, _ string) *codeWire { return declareCode(in, fields) },
	)
	form.fields = fields
	p := &Policy{Name: codeName, Form: form, WriteOnly: true, writtenWithRecord: true}
	p.Precheck = func(ctx context.Context, t Target, declared resource.Value) error {
		if t.ID.Kind != resource.Function {
			return nil
		}
		// A failed read is ignored here, because the policies that are read from the record report it.
		live, _ := p.kind.readRecord(ctx, t)
		return decoded[codeWire](declared).checkRuntime(live)
	}
	return p
}

func transformPolicy() *Policy {
	samples := Samples{Set: "function://acme/orders/transform@1", Changed: "function://acme/orders/transform@2"}
	p := &Policy{Name: transformName, Form: codeForm(samples, converted(codeAtURL)), WriteOnly: true, writtenWithRecord: true}
	return p.unclearable()
}

func codeForm(samples Samples, declare func(*Input, string) *codeWire) Form {
	form := typedForm[codeWire]{unit: "location of code", samples: samples, declare: declare, show: codeWire.String}.form()
	return withSecrets(form, masking(func(code *codeWire) { code.URL = withoutCredentials(code.URL) }))
}

func (c codeWire) String() string {
	text := cmp.Or(c.Path, c.URL)
	if c.Checksum != "" {
		text += " (" + shortChecksum(c.Checksum) + ")"
	}
	if c.Revision != "" {
		text += ", revision " + c.Revision
	}
	return text
}

// isFetchedOnDemand reports whether the worker fetches the code whenever it needs it, instead of storing it.
func (c codeWire) isFetchedOnDemand() bool {
	return strings.HasPrefix(c.URL, "file:") || strings.HasPrefix(c.URL, "http")
}

// checkRuntime refuses code in another language than the live function's.
func (c codeWire) checkRuntime(live record) error {
	if runtime := live["runtime"]; c.Runtime != "" && !isEmpty(runtime) && string(runtime) != resource.ValueOf(c.Runtime).JSON {
		return needsReplacement("the function's runtime, " + string(runtime) + ",")
	}
	return nil
}

func declareCode(in *Input, fields []string) *codeWire {
	var code *codeWire
	first := ""
	for _, field := range fields {
		switch {
		case fieldOf(in.Spec, field, false).IsNil():
		case first != "":
			in.failUnlessLenient(field, "has no effect beside "+first, "keep one of them")
		case field == "sinkType":
			first, code = field, codeAtURL(in, field, builtinScheme+*get[string](in, field))
		default:
			first, code = field, locateCode(in, field, *get[manifest.Code](in, field))
		}
	}
	if code != nil {
		code.Runtime = runtimeOfField[first]
	}
	return code
}

func locateCode(in *Input, field string, spec manifest.Code) (code *codeWire) {
	location, path := valueOr(spec.URL, ""), valueOr(spec.Path, "")
	switch {
	case (location == "") == (path == ""):
		in.fail(field, "needs either url or path", "give one of them")
	case strings.Contains(path, "://"):
		in.fail(field+".path", "is a URL", "write it as url")
	case path != "":
		code = codeInFile(in, field+".path", path)
	default:
		code = codeAtURL(in, field+".url", location)
	}
	if code != nil {
		code.Revision = valueOr(spec.Revision, "")
	}
	return code
}

func codeInFile(in *Input, field, path string) *codeWire {
	read, err := in.Open(path)
	if !in.resolved(field, err) {
		return nil
	}
	content, err := read()
	if !in.resolved(field, err) {
		return nil
	}
	in.Content[codeName] = read
	return &codeWire{Path: path, Checksum: checksumOf(content)}
}

func codeAtURL(in *Input, field, location string) *codeWire {
	scheme, rest, _ := strings.Cut(location, "://")
	scheme = strings.ToLower(scheme)
	code := &codeWire{URL: scheme + "://" + rest}
	_, malformed := url.Parse(code.URL)
	switch {
	case isPackageURL(code.URL):
		if code.URL = packageName(in, field, code.URL); code.URL == "" {
			return nil
		}
		code.Checksum = decoded[string](in.Declared(resource.ID{Kind: resource.Package, Name: code.URL})[packageContentName])
	case rest == "", malformed != nil, scheme != "file" && scheme != "http" && scheme != "https" && scheme != "builtin":
		in.fail(field, "is not a location that the worker can fetch", "write a package's name or a builtin://, file://, http:// or https:// URL; for a file beside the manifest, use path")
		return nil
	case scheme == "file":
		// The path is on the worker, so it need not exist here.
		if read, err := in.Open(code.URL); err == nil {
			if content, err := read(); err == nil {
				code.Checksum = checksumOf(content)
			}
		}
	}
	return code
}

// checksumOf returns a checksum in the format of pulsar-resources-operator.
func checksumOf(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }

func shortChecksum(checksum string) string { return fmt.Sprintf("%.19s", checksum) }
