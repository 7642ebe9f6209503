package policy

// ManifestKinds lists the kinds by their names in manifests.
func ManifestKinds() []string {
	var names []string
	for _, kind := range kinds {
		names = append(names, kind.Manifest)
	}
	return names
}
