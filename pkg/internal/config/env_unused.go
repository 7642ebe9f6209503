package config

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
)

// checkUnused finds variables that have no effect, because they describe the environment's connection or source and only the file defines any. That is
// an error if a run would lose a safety check or read the wrong manifests, and otherwise a warning in Ignored. The configuration must be complete, so
// that a variable which only repeats the file or a default is accepted.
func (env environment) checkUnused(c *Config, supplied []string) error {
	var errs []error
	var gits []*Git
	for _, source := range c.Sources {
		if source.Git != nil {
			gits = append(gits, source.Git)
		}
	}
	anyGit := func(has func(*Git) bool) bool { return slices.ContainsFunc(gits, has) }
	conflicts := map[string]bool{
		"PULSYNC_CLUSTER_NAME":          !slices.ContainsFunc(c.Connections, func(c Connection) bool { return c.ClusterName == env.ClusterName }),
		"PULSYNC_GIT_SIGNING_KEYS_FILE": !anyGit(func(g *Git) bool { return g.SigningKeysFile == env.SigningKeysFile }),
		"PULSYNC_GIT_PATH":              !anyGit(func(g *Git) bool { return g.Path == env.GitPath }),
		"PULSYNC_GIT_BRANCH":            env.GitBranch != defaultBranch && !anyGit(func(g *Git) bool { return g.Branch == env.GitBranch }),
	}
	for field := range reflect.TypeFor[environment]().Fields() {
		name, key := field.Tag.Get("envconfig"), field.Tag.Get("connection")
		what, requiredVariable, onlyInFile := "connection", "PULSYNC_ADMIN_URL", env.AdminURL == "" && len(c.Connections) > 0
		if key == "" {
			what, requiredVariable, onlyInFile, key = "source", "PULSYNC_GIT_URL", env.GitURL == "" && len(gits) > 0, field.Tag.Get("source")
		}
		if key == "" || !onlyInFile || os.Getenv(name) == "" {
			continue
		}
		text := fmt.Sprintf("%s has no effect, because it belongs to the %s that %s makes, and that is not set; write %s on the %s in %s, and unset it",
			name, what, requiredVariable, key, what, env.Config)
		switch isConflict, isCritical := conflicts[name]; {
		case isConflict:
			errs = append(errs, errors.New(text))
		case !isCritical && !slices.Contains(supplied, name) && os.Getenv(name) != field.Tag.Get("harmless"):
			c.Ignored = append(c.Ignored, text)
		}
	}
	return errors.Join(errs...)
}
