package forge

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/config"
)

// remote is the parts of a Git URL. It is empty for a local path.
type remote struct {
	// site is the scheme and host of the web server.
	site string
	host string
	path []string
	ssh  bool
}

// address locates a repository in a forge's API.
type address struct {
	root       string
	repository []string
}

func parseRemote(gitURL string) remote {
	u, err := url.Parse(config.ExpandGitURL(gitURL))
	if err != nil || u.Host == "" {
		return remote{}
	}
	r := remote{site: u.Scheme + "://" + u.Host, host: strings.ToLower(u.Hostname())}
	r.path = segments(strings.TrimSuffix(strings.TrimRight(u.Path, "/"), ".git"))
	if u.Scheme != "http" && u.Scheme != "https" {
		r.ssh, r.site = true, "https://"+strings.TrimSuffix(u.Host, ":"+u.Port())
	}
	return r
}

func segments(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

// apiAt treats the last two path segments as the repository. Over HTTP, the rest is the prefix under which the forge serves apiPath.
func (r remote) apiAt(apiPath string) address {
	cut := max(len(r.path)-2, 0)
	if !r.ssh && cut > 0 {
		apiPath = "/" + escapePath(r.path[:cut]) + apiPath
	}
	return address{r.site + apiPath, r.path[cut:]}
}

func escapePath(path []string) string {
	escaped := make([]string, len(path))
	for i, segment := range path {
		escaped[i] = url.PathEscape(segment)
	}
	return strings.Join(escaped, "/")
}

// findAddress combines the configured forge settings with the Git URL's defaults. Its errors quote no URL, which may hold a password.
func findAddress(git config.Git, forge *Forge) (address, error) {
	remote := parseRemote(git.URL)
	at := forge.defaultAddress(remote, strings.TrimRight(git.ForgeURL, "/"))
	if git.ForgeURL != "" {
		at.root = strings.TrimRight(git.ForgeURL, "/")
	} else if remote.site == "" {
		return address{}, errors.New("the Git URL names no host: set PULSYNC_FORGE_URL to the root of the forge's API")
	}
	root, err := url.Parse(at.root)
	if err != nil || root.Scheme != "https" && root.Scheme != "http" || root.Host == "" || root.User != nil || strings.ContainsAny(at.root, "?#") {
		return address{}, errors.New("set PULSYNC_FORGE_URL to the root of the forge's API: an http or https URL without user or query")
	}
	if git.ForgeRepository != "" {
		at.repository = segments(git.ForgeRepository)
	}
	if len(at.repository) < 2 || len(at.repository) > 2 && forge != gitlab || slices.Contains(at.repository, "..") || slices.Contains(at.repository, ".") {
		return address{}, errors.New("cannot tell the repository: set PULSYNC_FORGE_REPOSITORY to its path, such as owner/name")
	}
	return at, nil
}
