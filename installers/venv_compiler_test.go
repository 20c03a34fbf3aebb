package installers

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
)

// recordingManager has the packages that it was asked to install.
type recordingManager struct {
	pkgmgr.Manager
	installs []string
}

func (m *recordingManager) InstalledOf(context.Context, ...string) map[string]string {
	installed := map[string]string{"pkgconf": "1"}
	for name := range strings.FieldsSeq(strings.Join(m.installs, " ")) {
		installed[name] = "1"
	}
	return installed
}

func (m *recordingManager) Do(_ context.Context, _ pkgmgr.Tx, _ pkgmgr.Op, names ...string) error {
	m.installs = append(m.installs, strings.Join(names, " "))
	return nil
}

func TestBuildToolsComeOnlyWhenPipNeedsThem(t *testing.T) {
	const (
		noCompiler = "error: command 'x86_64-linux-gnu-gcc' failed: No such file or directory\nERROR: Failed building wheel for timelib"
		noRust     = "Rust not found, installing into a temporary directory\nerror: metadata-generation-failed"
		noClone    = "error: subprocess-exited-with-error\n× git clone --filter=blob:none did not run successfully."
	)
	for _, c := range []struct {
		family, python string
		// failures are pip's answers in turn. After the last one, it succeeds.
		failures, want []string
		fails          bool
	}{
		{"debian", "/usr/bin/python3", nil, nil, false},
		{"debian", "/usr/bin/python3", []string{noCompiler}, []string{"gcc g++ python3-dev"}, false},
		{"debian", "python3", []string{noCompiler, noRust}, []string{"gcc g++ python3-dev", "cargo libssl-dev pkg-config"}, false},
		{"debian", "/opt/python/bin/python3", []string{noCompiler, noCompiler}, []string{"gcc g++"}, true},
		{"debian", "/usr/bin/python3", []string{noClone}, nil, true},
		{"rhel", "/usr/bin/python3.11", []string{noCompiler}, []string{"gcc gcc-c++ python3.11-devel"}, false},
		{"suse", "/usr/bin/python3.11", []string{noCompiler}, []string{"gcc gcc-c++ python311-devel"}, false},
		{"alpine", "/usr/bin/python3", []string{noCompiler}, []string{"g++ linux-headers python3-dev"}, false},
		{"freebsd", "/usr/local/bin/python3", []string{noRust}, []string{"rust"}, false},
	} {
		manager, answers := &recordingManager{}, c.failures
		pip := func() (result host.Result, _ error) {
			if len(answers) == 0 {
				return result, nil
			}
			result.Stderr, answers = answers[0], answers[1:]
			return result, errors.New("pip has failed")
		}
		_, err := Plan{Host: host.New(t.TempDir()), Steps: []plan.Step{{Apply: func(ctx context.Context, tx *plan.Tx) error {
			_, err := buildTools{manager, c.family, c.python}.runPip(ctx, tx, pip)
			return err
		}}}}.Apply(t.Context(), nil)
		if (err != nil) != c.fails || !slices.Equal(manager.installs, c.want) {
			t.Errorf("%s, %s, after %q: installed %q, with the error %v", c.family, c.python, c.failures, manager.installs, err)
		}
	}
	forbidden := (&machine{packages: &recordingManager{}}).buildTools(Request{NoDependencies: true}, "python3")
	if names := forbidden.lacking(t.Context(), host.Result{Stderr: noCompiler}); names != nil || forbidden.details() != nil {
		t.Errorf("with NoDependencies, it would install %q", names)
	}
}
