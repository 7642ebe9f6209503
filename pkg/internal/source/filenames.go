package source

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
)

// IsManifest reports whether a file's name marks it as a manifest, a manifest template or a kustomization.
func IsManifest(name string) bool {
	extension := path.Ext(strings.TrimSuffix(strings.ToLower(name), ".tmpl"))
	return extension == ".yaml" || extension == ".yml" || extension == ".json" || IsKustomization(name)
}

// IsKustomization reports whether a file has one of the three names that kustomize looks for.
func IsKustomization(name string) bool {
	base := path.Base(name)
	return base == "Kustomization" || strings.EqualFold(base, "kustomization.yaml") || strings.EqualFold(base, "kustomization.yml")
}

// IsHidden reports whether a file or folder below the source's root is left
// unread. That covers .git, editors' lock files and a mounted ConfigMap's ..data.
func IsHidden(base string) bool { return strings.HasPrefix(base, ".") }

// otherFormats are the extensions of prose, code and archives. Manifests in such a file are examples or fixtures.
var otherFormats = strings.Fields(`.md .mdx .rst .adoc .html .patch .diff .log .swp .swo .txtar
	.go .java .kt .scala .py .js .ts .rs .rb .sh .ps1 .tf .hcl .cue .jsonnet .libsonnet
	.jar .nar .class .zip .gz .tgz .tar .png .jpg .svg .pdf`)

// MayHideManifests reports whether a skipped file should be searched with HasManifests.
// In a hidden folder, which may be a large cache, only files that are named like manifests are searched.
func MayHideManifests(name string, inHiddenFolder bool) bool {
	if inHiddenFolder {
		return IsManifest(name)
	}
	return !slices.Contains(otherFormats, strings.ToLower(path.Ext(name)))
}

var apiVersionLine = regexp.MustCompile(`apiVersion["']?\s*:\s*["']?(pulsync\.io|resource\.streamnative\.io)/`)

// HasManifests reports whether a text names one of pulsync's API groups as an apiVersion.
func HasManifests(text []byte) bool {
	// Dropping the zero bytes turns the ASCII characters of UTF-16 into UTF-8.
	if bytes.IndexByte(text, 0) >= 0 {
		text = bytes.ReplaceAll(text, []byte{0}, nil)
	}
	return apiVersionLine.Match(text)
}
