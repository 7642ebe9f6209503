package state

import "strings"

// Place is where a source lives: folders of a Git repository, folders of a disk, or a Kubernetes namespace.
type Place struct {
	// Repository has the repository's addresses, without credentials. The first is the main one.
	Repository []string `json:"repository,omitempty"`
	// Commit is a commit of the repository. It identifies a checkout that has none of those addresses.
	Commit string `json:"commit,omitempty"`
	// Paths are relative to the repository's root, and absolute without a repository. They are sorted.
	Paths      []string `json:"paths,omitempty"`
	Kubernetes string   `json:"kubernetes,omitempty"`
}

func (p Place) String() string {
	paths := strings.Join(p.Paths, " and ")
	switch {
	case p.Kubernetes != "":
		return "Kubernetes namespace " + p.Kubernetes
	case len(p.Repository) == 0:
		return paths
	case paths == ".":
		return "the root of " + strings.TrimSuffix(p.Repository[0], "/.git")
	}
	return paths + " in " + strings.TrimSuffix(p.Repository[0], "/.git")
}
