package cli_test

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pulsync/pulsync/pkg/internal/cli"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"pulsync": func() { os.Exit(cli.Main()) }})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Setup: func(env *testscript.Env) error {
			env.Values[clusterKey{}] = &cluster{t: env.T().(testing.TB)}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":       verb(exits, 2, "CODE PROGRAM [ARG...]"),
			"replace":     verb(replace, 3, "FILE OLD NEW"),
			"cloudevents": verb(cloudEvents, 1, "COUNT"),
			"isjson":      verb(isJSON, 0, ""),
			"printed":     verb(printed, 0, ""),
			"cluster":     verb(startCluster, 0, ""),
			"unreachable": verb(unreachable, 0, ""),
			"latency":     verb(latency, 1, "DURATION"),
			"wrote":       verb(wrote, 0, "[REQUEST...]"),
			"forget":      verb(forget, 0, ""),
			"holds":       verb(holds, 2, "PATH REPLY"),
			"lacks":       verb(lacks, 1, "PATH"),
		},
	})
}

// verb makes a script command that cannot be negated.
func verb(do func(*testscript.TestScript, []string), minArgs int, usage string) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < minArgs {
			ts.Fatalf("this command takes no ! and these arguments: %s", usage)
		}
		do(ts, args)
	}
}
