package source

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
)

// otherFormats are the extensions of prose, code and archives. Manifests in such a file are examples or fixtures.
var otherFormats = strings.Fields(`.md .mdx .rst .adoc .html .patch .diff .log .swp .swo .txtar
	.go .java .kt .scala .py .js .ts .rs .rb .sh .ps1 .tf .hcl .cue .jsonnet .libsonnet
	.jar .nar .class .zip .gz .tgz .tar .png .jpg .svg .pdf`)

// MayHideManifests reports whether a file that is not read as a manifest is worth a look with HasManifests.
// In a hidden folder, which may be a large cache, only those named as manifests are.
func MayHideManifests(name string, inHiddenFolder bool) bool {
	if inHiddenFolder {
		return IsManifest(name)
	}
	return !slices.Contains(otherFormats, strings.ToLower(path.Ext(name)))
}

// IsInternal reports whether a hidden folder holds nothing that a person put there: it is Git's, or a mounted ConfigMap's.
func IsInternal(base string) bool { return base == ".git" || strings.HasPrefix(base, "..") }

var ourVersionLine = regexp.MustCompile(`apiVersion["']?\s*:\s*["']?(pulsync\.io|resource\.streamnative\.io)/`)

// HasManifests reports whether a text names one of pulsync's API groups as an apiVersion.
func HasManifests(text []byte) bool {
	// Without its zero bytes, UTF-16 spells these words as UTF-8 does.
	if bytes.IndexByte(text, 0) >= 0 {
		text = bytes.ReplaceAll(text, []byte{0}, nil)
	}
	return ourVersionLine.Match(text)
}
