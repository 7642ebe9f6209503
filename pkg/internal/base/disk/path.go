package disk

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
)

var drive = regexp.MustCompile(`^/?[A-Za-z]:([/\\]|$)`)

// PathOf converts a file: URL to a path on the operating system goos, which is a value of runtime.GOOS.
func PathOf(address *url.URL, goos string) (string, error) {
	host, name := address.Host, address.Path
	if strings.EqualFold(host, "localhost") {
		host = ""
	}
	switch {
	case name == "", host != "" && goos != "windows":
		return "", errors.New("the URL names no file on this machine; write it with three slashes, like file:///opt/code.jar")
	case goos != "windows":
		return name, nil
	case drive.MatchString(host + name):
		name = strings.TrimPrefix(host+name, "/")
	case host != "":
		name = "//" + host + name
	}
	return strings.ReplaceAll(name, "/", `\`), nil
}
