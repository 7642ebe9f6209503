package config

import (
	"fmt"
	"net/url"
	"path"
	"strings"
)

// Hosts lists the hosts that a source's manifests may make pulsync connect to: names, name:port pairs or patterns such as *.example.com.
type Hosts []string

// Allow refuses a URL whose host is not listed.
func (h Hosts) Allow(address string) error {
	parsed, err := url.Parse(address)
	if err != nil {
		parsed = &url.URL{}
	}
	for _, pattern := range h {
		for _, host := range []string{parsed.Host, parsed.Hostname()} {
			if matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(host)); host != "" && (matched || pattern == host) {
				return nil
			}
		}
	}
	return fmt.Errorf("this source may not reach %q; add it to the source's hosts in pulsync's configuration", parsed.Host)
}
