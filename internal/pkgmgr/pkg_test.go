package pkgmgr

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/saltup/saltup/internal/host"
)

const origin = "sysutils/py-salt"

// recorded returns what the real pkg answered, the first time that it was given
// a command after a heading of the transcripts.
func recorded(t *testing.T, heading, command string) host.Result {
	t.Helper()
	data, err := os.ReadFile("testdata/pkg-transcripts.txt")
	must(t, err)
	m := regexp.MustCompile(`(?s)\n## ` + regexp.QuoteMeta(heading) + `.*?\n\$ ` + regexp.QuoteMeta(command) +
		`\n(.*?)\[exit (\d+)\]`).FindSubmatch(data)
	if m == nil {
		t.Fatalf("the transcripts have no %q under %q", command, heading)
	}
	var result host.Result
	result.Code, _ = strconv.Atoi(string(m[2]))
	for line := range strings.Lines(string(m[1])) {
		if rest, ok := strings.CutPrefix(line, "[stderr] "); ok {
			result.Stderr += rest
		} else {
			result.Stdout += line
		}
	}
	return result
}

func TestPkgAnswers(t *testing.T) {
	m := newMachine(t, map[string][]host.Result{
		"pkg query %n %v": {
			recorded(t, "version, empty state", "pkg query '%n %v' py311-salt"),
			recorded(t, "the other flavour", "pkg query '%n %v'"),
		},
		"pkg which -q /usr/local/bin/salt-call": {recorded(t, "query, which", "pkg which -q /usr/local/bin/salt-call")},
		"pkg which -q /bin/ls":                  {recorded(t, "query, which", "pkg which -q /bin/ls")},
		"pkg rquery -U %n %v %o %R py311-salt":  {recorded(t, "rquery", "pkg rquery -U '%n %v %o %R' py311-salt")},
		"pkg rquery -U %n %v %o %R salt":        {recorded(t, "rquery", "pkg rquery -U '%n %v %o %R' salt")},
		"pkg rquery -U -a":                      {{Code: 1}, out("py311-salt\n")},
	})
	pkg := For(m.Host, "pkg")
	equal(t, pkg.InstalledOf(t.Context(), "py311-salt"), nil)
	equal(t, pkg.InstalledOf(t.Context(), "py311-salt", "py312-salt"), map[string]string{"py312-salt": "3006.9_1,1"})
	for path, want := range map[string]string{"/usr/local/bin/salt-call": "py311-salt", "/bin/ls": ""} {
		got, _ := pkg.Owner(t.Context(), path)
		equal(t, got, want)
	}
	equal(t, pkg.Versions(t.Context(), "py311-salt"), []string{"3006.9_1,1"})
	equal(t, pkg.Available(t.Context(), "salt"), NoLists)
	equal(t, pkg.Available(t.Context(), "salt"), No)
}

func TestOfferedPortsPutsTheBestFlavourFirst(t *testing.T) {
	offered := recorded(t, "rquery", "pkg rquery -U '%n %v %o %R' sysutils/py-salt")
	offered.Stdout += "py39-salt 3006.9_1,1 sysutils/py-salt lab\n"
	for want, c := range map[string]struct{ installed, defaultPython host.Result }{
		"py312 py311 py39": {},
		"py39 py312 py311": {defaultPython: out("python39\n")},
		"py311 py39 py312": {recorded(t, "query, which", "pkg query '%n %v' sysutils/py-salt"), out("python39\n")},
	} {
		m := newMachine(t, map[string][]host.Result{
			"pkg rquery -U %n": {offered}, "pkg rquery -U %dn python3": {c.defaultPython}, "pkg query %n %v " + origin: {c.installed},
		})
		var got []string
		for _, port := range OfferedPorts(t.Context(), m.Host, origin) {
			got = append(got, port.Flavour())
		}
		equal(t, strings.Join(got, " "), want)
	}
}

func TestPkgIsBootstrappedOnlyWhenItIsTheStub(t *testing.T) {
	m := newMachine(t, map[string][]host.Result{"pkg -N": {
		fails(1, "pkg: pkg is not installed\n"), recorded(t, "version, empty state", "pkg -N"), recorded(t, "query, which", "pkg -N"),
	}})
	must(t, m.do("pkg", Refresh))
	must(t, m.do("pkg", Install, "py311-salt"))
	must(t, m.do("pkg", Reinstall, "py311-salt"))
	m.wantChanges("pkg bootstrap -y", "pkg update", "pkg install -y py311-salt", "pkg install -f -y py311-salt")
	wantAll(t, m.changes[0].Env, "ASSUME_ALWAYS_YES=yes")
}

func TestPkgFailuresNameTheNextMove(t *testing.T) {
	for _, c := range []struct {
		op               Op
		heading, command string
		want             string
	}{
		{Install, "install", "pkg install -y nope", "No packages available to install matching 'nope'"},
		{Install, "lock", "pkg install -Uy py311-salt", "pkg unlock"},
		{Remove, "lock", "pkg delete -y py311-salt", "pkg unlock"},
		{Install, "unreachable repository", "pkg install -y py311-salt", "cannot be reached"},
		{Refresh, "unreachable repository", "pkg update", "cannot be reached"},
		{Refresh, "no repository configured", "pkg update", "enable one"},
	} {
		m := newMachine(t, map[string][]host.Result{
			"pkg": {recorded(t, c.heading, c.command)}, "pkg -N": {{}}, "pkg query %rn": {{}},
			"pkg query %n %v": {recorded(t, "lock", "pkg query '%n %v'")},
		})
		wantError(t, m.do("pkg", c.op, "py311-salt"), c.want)
	}
}

func TestPkgWaitsForItsDatabase(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t, map[string][]host.Result{"pkg install": {
			recorded(t, "locked database", "pkg install -Uy python312"), recorded(t, "after kill -9", "pkg install -Uy python312"),
		}})
		must(t, m.do("pkg", Install, "python312"))
		equal(t, m.notices, []string{"Waiting for pkg's lock, which process 667 holds"})
	})
}

func TestPkgRemovesNothingThatWasNotNamed(t *testing.T) {
	m := newMachine(t, map[string][]host.Result{"pkg query %n %v": {recorded(t, "lock", "pkg query '%n %v'")},
		"pkg query %rn": {out("py311-salt\n")}})
	wantError(t, m.do("pkg", Remove, "python311"), "would also remove py311-salt")
	must(t, m.do("pkg", Remove, "python311", "py311-salt", "py312-salt"))
	m.wantChanges("pkg delete -y python311 py311-salt")
}

func TestPkgIsForcedToDowngrade(t *testing.T) {
	m := newMachine(t, map[string][]host.Result{"pkg query %n %v": {out("py311-salt 3008.5,1\ngit 2.50\ngit-lfs 3.6\n")}})
	must(t, m.do("pkg", Install, "py311-salt-3008.5,1", "git-lfs"))
	must(t, m.do("pkg", Install, "py311-salt-3006.9_1,1"))
	m.wantChanges("pkg install -y py311-salt-3008.5,1 git-lfs", "pkg install -y py311-salt-3006.9_1,1",
		"pkg install -f -y py311-salt-3006.9_1,1")
}

func TestPkgPassesOverARepositoryThatIsDown(t *testing.T) {
	const heading = "one of two repositories is unreachable"
	for owner, wantErr := range map[string]bool{"FreeBSD": false, "zdead": true} {
		m := newMachine(t, map[string][]host.Result{
			"pkg update": {recorded(t, heading, "pkg update")}, "pkg install -y": {recorded(t, heading, "pkg install -y py311-salt")},
			"pkg -vv": {recorded(t, heading, "pkg -vv")}, "pkg rquery -U": {{Code: 1}},
			"pkg rquery -U -r " + owner + " %R": {out(owner + "\n")},
			"pkg rquery -U -r " + owner + " %n": {out("py311-salt 3008.5,1 " + origin + " " + owner + "\n")},
		})
		if err := m.do("pkg", Refresh, origin); wantErr {
			wantError(t, err, "cannot be reached")
			continue
		} else if err != nil {
			t.Fatal(err)
		}
		equal(t, m.notices, []string{"pkg cannot update zdead, and goes on with FreeBSD"})
		equal(t, OfferedPorts(t.Context(), m.Host, origin), []Port{{"py311-salt", "3008.5,1"}})
		must(t, m.do("pkg", Install, "py311-salt"))
		m.wantChanges("pkg update", "pkg install -y py311-salt", "pkg install -U -y py311-salt")
	}
}
