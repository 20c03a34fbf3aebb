package saltcheck

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/doctor/internal/pycheck"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
)

// fakeMachine is a Debian machine under systemd, made of files and canned answers.
type fakeMachine struct {
	files map[string]string
	// answers has the output of each command whose line holds the words of the key.
	answers map[string]string
	env     []string
}

const unitRunning = "LoadState=loaded\nUnitFileState=enabled\nActiveState=active\nFragmentPath=/unit\n"

func (s fakeMachine) setup(t *testing.T, request Request) *Setup {
	t.Helper()
	h := &host.Host{Root: t.TempDir(), Env: s.env}
	write := func(path, data string) {
		if err := os.MkdirAll(filepath.Dir(h.Path(path)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := host.Replace(h.Path(path), []byte(data), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	write("/etc/os-release", "ID=debian\n")
	write("/run/systemd/system/.keep", "")
	write("/usr/bin/apt-get", "")
	for path, data := range s.files {
		write(path, data)
	}
	h.Runner = func(_ context.Context, c host.Cmd) host.Result {
		lacks := func(word string) bool { return !strings.Contains(strings.Join(c.Args, " "), word) }
		for key, output := range s.answers {
			if !slices.ContainsFunc(strings.Fields(key), lacks) {
				return host.Result{Stdout: output}
			}
		}
		return host.Result{}
	}
	machine, err := check.NewMachine(t.Context(), h)
	if err != nil {
		t.Fatal(err)
	}
	setup := ReadSetup(t.Context(), machine, request)
	program, err := pycheck.Find(t.Context(), machine, pycheck.Request{}, setup.SaltProfile())
	if err != nil {
		t.Fatal(err)
	}
	setup.Attach(program)
	return setup
}

// wantIssues runs a check. Each finding, written as "severity kind: summary" and
// then "[fix]" if it has a repair, must hold the text in its place.
func wantIssues(t *testing.T, f *Setup, run func(*Setup, context.Context) ([]check.Issue, error), want ...string) []check.Issue {
	t.Helper()
	issues, err := run(f, t.Context())
	if err != nil && !check.IsSkip(err) {
		t.Fatal(err)
	}
	var got []string
	for _, found := range issues {
		line := fmt.Sprintf("%s %s: %s", found.Severity, found.Kind, found.Summary)
		if found.Repair.Possible() {
			line += " [fix]"
		}
		got = append(got, line+".")
	}
	if !slices.EqualFunc(got, want, strings.Contains) {
		t.Fatalf("got:\n  %s\nwant:\n  %s", strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
	return issues
}

func applyRepair(t *testing.T, f *Setup, found check.Issue) {
	t.Helper()
	if _, err := (plan.Plan{Host: f.host, Steps: found.Repair.Steps}).Apply(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
}

func journalOf(lines ...string) string {
	out := ""
	for _, line := range lines {
		out += fmt.Sprintf("{\"_PID\":\"9\",\"MESSAGE\":%q}\n", line)
	}
	return out
}

// What real Salt 3008 logs.
const (
	logPending = "[ERROR   ] The Salt Master has cached the public key for this node, " +
		"this salt minion will wait for 10 seconds before attempting to re-authenticate"
	logRejected = "[CRITICAL] The Salt Master has rejected this minion's public key!"
	logChanged  = "[ERROR   ] The master key has changed, the salt master could have been subverted, verify salt master's public key"
)

func TestServiceStates(t *testing.T) {
	const stopped = "LoadState=loaded\nUnitFileState=enabled\n"
	const failed = "LoadState=loaded\nActiveState=failed\nExecMainCode=1\nExecMainStatus=1\n"
	crash := journalOf("Traceback (most recent call last):", "OSError: no space", "The Salt Minion is shutdown.")
	for name, c := range map[string]struct {
		unit, journal, config string
		want                  []string
	}{
		"running": {unit: unitRunning},
		"masked": {unit: "LoadState=masked\n",
			want: []string{"error service: salt-minion is masked, so systemd refuses to start it [fix]"}},
		"failed": {unit: failed, journal: crash,
			want: []string{"error service: salt-minion has failed with exit status 1: OSError: no space [fix]"}},
		"bad config": {unit: failed, journal: crash, config: "[", want: []string{"no space."}},
		"rejected":   {unit: failed, journal: journalOf(logRejected)},
		"gave up":    {unit: stopped, journal: crash, want: []string{"error service: salt-minion has failed: OSError: no space [fix]"}},
		"stopped": {unit: stopped, journal: crash + journalOf("Minion received a SIGTERM. Exiting."),
			want: []string{"warning service: salt-minion is enabled, but is not running [fix]"}},
		"restart loop": {unit: unitRunning + "MainPID=9\nNRestarts=4\nExecMainStartTimestamp=Mon 2999-01-01 00:00:00 UTC\n",
			want: []string{"warning service: salt-minion keeps dying"}},
		"not at boot": {unit: "LoadState=loaded\nActiveState=active\nFragmentPath=/unit\n",
			want: []string{"info service: salt-minion is running, but"}},
		"unwanted": {unit: "LoadState=loaded\n", want: []string{"info service: None of Salt's daemons is running."}},
	} {
		t.Run(name, func(t *testing.T) {
			s := fakeMachine{files: map[string]string{"/etc/salt/minion": c.config},
				answers: map[string]string{"show salt-minion": c.unit, "journalctl": c.journal}}
			wantIssues(t, s.setup(t, Request{}), (*Setup).CheckServices, c.want...)
		})
	}
}

func TestConfigurationFaults(t *testing.T) {
	s := fakeMachine{env: []string{"SALT_CONFIG_DIR=/conf"}, files: map[string]string{
		"/conf/master":          "a: 1\na: 2\n",
		"/conf/minion":          "\nmaster: https://me:secret@m\n",
		"/conf/minion.d/a.conf": "id: a\n  b: c\n",
	}}
	wantIssues(t, s.setup(t, Request{}), (*Setup).CheckConfiguration,
		`error configuration: Salt cannot use /conf/master, line 2: "a" is already set`,
		"/conf/minion.d/a.conf, line 2: not valid YAML",
		`/conf/minion, line 2: "https://xxxxx@m" is not a master's address`)
}

func TestSupport(t *testing.T) {
	now := time.Date(2026, time.December, 1, 0, 0, 0, 0, time.UTC)
	for version, want := range map[string]string{
		"3008.2":   "",
		"3006.30":  "",
		"3010.0":   "",
		"3006.9":   "Salt 3006.9 lacks security fixes that 3006.17 has; saltup install 3006",
		"3007.14":  "Salt 3007.14 is past its support: security fixes for 3007 ended in June 2026; saltup install lts",
		"2018.3.0": "Salt 2018.3.0 is past its support, and gets no security fixes; saltup install lts",
	} {
		got := ""
		for _, found := range supportIssues(salt.LooseVersion(version), false, now) {
			got += found.Summary + "; " + found.Commands[0]
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", version, got, want)
		}
	}
}
