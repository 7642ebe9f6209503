package main

import "path/filepath"

// openedPackages are the JDK internals that Pulsar, BookKeeper and Netty use.
var openedPackages = []string{
	"java.base/java.io",
	"java.base/java.nio",
	"java.base/java.util.zip",
	"java.base/jdk.internal.misc",
	"java.base/jdk.internal.platform",
	"java.base/sun.net",
	"java.management/sun.management",
	"jdk.management/com.sun.management.internal",
}

// javaArguments start a standalone broker whose working directory is dir.
func javaArguments(dir, libDir string, opts *options) []string {
	args := []string{
		"-Dio.netty.tryReflectionSetAccessible=true",
		"-Djava.net.preferIPv4Stack=true",
		"-Dlog4j.configurationFile=log4j2.properties",
		// A function with a logTopic can leave a stopped appender on the broker's loggers, and every later log call then throws.
		// With asynchronous logging that happens on the logging thread, and not in the broker's requests.
		"-Dlog4j2.contextSelector=org.apache.logging.log4j.core.async.AsyncLoggerContextSelector",
		"-Dlog4j2.asyncLoggerRingBufferSize=4096",
		// The broker is killed, not shut down, so it must leave nothing outside dir.
		"-Djava.io.tmpdir=" + dir,
		"-XX:-UsePerfData",
		"-XX:MaxDirectMemorySize=1g",
	}
	for _, name := range openedPackages {
		args = append(args, "--add-opens="+name+"=ALL-UNNAMED")
	}
	if opts.benchmark {
		args = append(args, "-Xmx6g")
	} else {
		args = append(args, "-Xms256m", "-Xmx2g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
	}

	args = append(args, "-cp", filepath.Join(libDir, "*"), "org.apache.pulsar.PulsarStandaloneStarter",
		"--config", "broker.conf", "--advertised-address", "127.0.0.1", "--no-stream-storage")
	if opts.functions {
		return append(args, "--functions-worker-conf", filepath.Join(dir, "worker.yml"))
	}
	return append(args, "--no-functions-worker")
}
