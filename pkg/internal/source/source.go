// Package source is what a source holds at one moment, before it is parsed.
package source

import (
	"context"
	"errors"
	"path"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/disk"
	"github.com/pulsync/pulsync/pkg/internal/base/secret"
)

// Limits on what one source may hold.
const (
	MaxFileSize  = disk.MaxFileSize
	MaxFiles     = 100_000
	MaxTotalSize = 256 << 20
)

// ErrNoFolder means that a commit or checkout lacks a source's folder.
var ErrNoFolder = errors.New("the folder does not exist")

// Snapshot is one revision of a source.
type Snapshot struct {
	// Revision is the commit id. It is empty for a folder.
	Revision string
	// Author is the commit's, as it states.
	Author string
	// Files are the manifest files, sorted by path.
	Files []File
	// Skipped are the files that have manifests in them, and are not read because of their names.
	Skipped []File
	// Partial means that the user named files, so an absent resource may be declared elsewhere.
	Partial bool
	// Open reads another file of the source, such as a function's jar, unless it has more than
	// limit bytes. The name is slash-separated and relative to the same root as File.Path.
	Open func(name string, limit int64) ([]byte, error)
	// Folder, if set, reads another folder of the same commit, by its path in the repository.
	Folder func(ctx context.Context, path string) (*Snapshot, error)

	// Separate means that each file is a custom resource. One's fault stops no
	// other, and one that is simply missing has not asked for anything's deletion.
	Separate bool
	// Deleting are the custom resources that are being deleted, and wait for us.
	Deleting []File
	// Unlisted are the endings of the file names of the kinds that Kubernetes does not serve.
	Unlisted []string
	// Secret, if set, resolves a secretRef in place of the Secrets among the files.
	Secret func(name, key string) (secret.Text, error)
	// Namespaces is nil unless templates may select Kubernetes namespaces.
	Namespaces []Namespace
}

// Namespace is a Kubernetes namespace.
type Namespace struct {
	Name                string
	Labels, Annotations map[string]string
}

// File is one manifest file.
type File struct {
	// Path is the name that messages show. In Git it is relative to the repository's root.
	Path string
	Data []byte
}

// IsManifest reports whether a file's name marks it as a manifest, a manifest template or a kustomization.
func IsManifest(name string) bool {
	if IsKustomization(name) {
		return true
	}
	name = strings.TrimSuffix(strings.ToLower(name), ".tmpl")
	switch path.Ext(name) {
	case ".yaml", ".yml", ".json":
		return true
	}
	return false
}

// IsKustomization reports whether a file has one of the three names that kustomize looks for.
func IsKustomization(name string) bool {
	base := path.Base(name)
	return base == "Kustomization" || strings.EqualFold(base, "kustomization.yaml") || strings.EqualFold(base, "kustomization.yml")
}

// IsHidden reports whether a file or folder below the source's root is left
// unread. That covers .git, editors' lock files and a mounted ConfigMap's ..data.
func IsHidden(base string) bool {
	return strings.HasPrefix(base, ".")
}
