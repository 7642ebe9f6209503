package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
)

const oldestJava = 17

var javaVersionPattern = regexp.MustCompile(`version "(\d+)`)

// findJava returns the path of a Java of that release or a later one.
func findJava(ctx context.Context, c cache, minimumJava int) (string, error) {
	if java, err := exec.LookPath("java"); err == nil {
		banner, _ := exec.CommandContext(ctx, java, "-version").CombinedOutput()
		if match := javaVersionPattern.FindSubmatch(banner); match != nil {
			if release, _ := strconv.Atoi(string(match[1])); release >= minimumJava {
				return java, nil
			}
		}
	}
	return condaTool(ctx, c, minimumJava, "java")
}

func findMaven(ctx context.Context, c cache) (string, error) {
	if mvn, err := exec.LookPath("mvn"); err == nil {
		return mvn, nil
	}
	return condaTool(ctx, c, oldestJava, "mvn")
}

// condaTool returns a program from an environment holding Java and Maven.
func condaTool(ctx context.Context, c cache, minimumJava int, program string) (string, error) {
	dir, err := c.ensure("java-"+strconv.Itoa(minimumJava), func(dir string) error {
		for _, name := range []string{"micromamba", "mamba", "conda"} {
			if conda, err := exec.LookPath(name); err == nil {
				return runInstaller(ctx, exec.Command(conda, "create", "--yes", "--quiet", "--prefix", dir,
					"--override-channels", "--channel", "conda-forge", "openjdk="+strconv.Itoa(minimumJava), "maven"))
			}
		}
		return fmt.Errorf("put Java %d or later and Maven on PATH, or install micromamba to have them fetched", minimumJava)
	})
	return filepath.Join(dir, "bin", program), err
}
