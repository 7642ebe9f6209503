package place

import (
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/config"
)

var defaultPorts = map[string]string{"http": ":80", "https": ":443", "git": ":9418", "ssh": ":22"}

// addresses returns Git URLs without their credentials, and local ones as absolute paths. A relative path starts at root.
func addresses(root string, urls ...string) []string {
	var found []string
	for _, text := range urls {
		if normalised, ok := normalise(root, text); ok {
			found = append(found, normalised)
		}
	}
	return found
}

func normalise(root, text string) (string, bool) {
	if filepath.IsAbs(text) {
		return resolve(path.Clean(filepath.ToSlash(text))), true
	}
	if text = config.ExpandGitURL(text); !strings.Contains(text, "://") {
		return resolve(path.Join(root, filepath.ToSlash(text))), true
	}
	parsed, err := url.Parse(text)
	switch {
	case err != nil:
		return "", false
	case parsed.Scheme == "file":
		return resolve(path.Clean(parsed.Path)), true
	case parsed.RawQuery != "" || parsed.Fragment != "" || strings.ContainsAny(parsed.Path, "@?#"):
		// Such a URL has a misplaced or unescaped token in it, which must not be recorded.
		return "", false
	}
	return parsed.Scheme + "://" + strings.TrimSuffix(parsed.Host, defaultPorts[parsed.Scheme]) + parsed.Path, true
}

// address is the part of a repository's URL that is the same over HTTP and SSH, with the scheme and port kept apart.
type address struct {
	scheme, host, port, path string
}

func parse(text string) address {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" {
		return address{path: withoutGitSuffix(text)}
	}
	host, name := strings.ToLower(parsed.Hostname()), strings.ToLower(withoutGitSuffix(parsed.Path))
	// GitHub, GitLab and Azure DevOps have a second host for SSH. Bitbucket Data Center and Azure DevOps add to the path.
	port := parsed.Port()
	if prefix, rest, _ := strings.Cut(host, "."); prefix == "ssh" || prefix == "altssh" {
		host, port = rest, ""
	}
	name = strings.TrimPrefix(strings.TrimPrefix(strings.Replace(name, "/_git/", "/", 1), "/scm/"), "/v3/")
	return address{scheme: parsed.Scheme, host: host, port: port, path: strings.TrimPrefix(name, "/")}
}

func withoutGitSuffix(name string) string {
	return strings.TrimRight(strings.TrimSuffix(strings.TrimRight(name, "/"), ".git"), "/")
}

func (a address) isLocal() bool { return a.host == "" }

// isAmong reports whether one of the URLs is the same repository. Ports count only within a protocol, because one server has several.
func (a address) isAmong(others []string) bool {
	return slices.ContainsFunc(others, func(text string) bool {
		b := parse(text)
		return a.host == b.host && a.path == b.path && (a.scheme != b.scheme || a.port == b.port)
	})
}
