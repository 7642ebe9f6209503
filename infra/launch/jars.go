package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

const defaultPulsarVersion = "4.0.7"

var pulsarVersionPattern = regexp.MustCompile(`^\d+\.\d+\.\d+[\w.-]*$`)

func pulsarVersion() (string, error) {
	version := cmp.Or(os.Getenv("PULSYNC_TEST_PULSAR_VERSION"), defaultPulsarVersion)
	if !pulsarVersionPattern.MatchString(version) {
		return "", fmt.Errorf("PULSYNC_TEST_PULSAR_VERSION is %q; want a version such as %s", version, defaultPulsarVersion)
	}
	return version, nil
}

// pomValues fill in templates/pom.xml.
type pomValues struct{ Version, LogBinding string }

// installJars returns the directory that holds the broker's class path.
func installJars(ctx context.Context, c cache, java, version string) (string, error) {
	dir, err := c.ensure("pulsar-"+version, func(dir string) error {
		mvn, err := findMaven(ctx, c)
		if err != nil {
			return err
		}
		values := pomValues{Version: version, LogBinding: "log4j-slf4j2-impl"}
		if strings.HasPrefix(version, "3.0.") {
			values.LogBinding = "log4j-slf4j-impl"
		}
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		if err := render(dir, "pom.xml", values); err != nil {
			return err
		}

		cmd := exec.Command(mvn, "--batch-mode", "--quiet", "dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=lib")
		cmd.Dir = dir
		// Maven must find the Java chosen here, which may not be on PATH.
		cmd.Env = append(os.Environ(), "JAVA_HOME=", "PATH="+filepath.Dir(java)+string(os.PathListSeparator)+os.Getenv("PATH"))
		return runInstaller(ctx, cmd)
	})
	return filepath.Join(dir, "lib"), err
}
