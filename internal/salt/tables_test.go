package salt

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/saltup/saltup/internal/cause"
)

func TestNeedsFollowTheRelease(t *testing.T) {
	for _, c := range []struct {
		release, module string
		want            bool
	}{
		{"2018.3.0", "tornado", true}, {"3006.9", "tornado", false}, {"3007.0rc1", "tornado", true},
		{"3006.0", "Cryptodome", true}, {"3006.0", "cryptography", false}, {"3006.9", "cryptography", true},
		{"3007.1", "Cryptodome", true}, {"3007.0", "cryptography", false}, {"3007.2", "Cryptodome", false},
		{"3007.2", "cryptography", true}, {"3006.26", "Cryptodome", false}, {"3006.26", "cryptography", true},
		{"3005.1", "looseversion", false}, {"3007.1", "psutil", false},
		{"3008.2", "psutil", true}, {"", "yaml", true}, {"", "tornado", false},
	} {
		got := slices.ContainsFunc(Needs(LooseVersion(c.release)), func(n Need) bool { return n.Module == c.module })
		if got != c.want {
			t.Errorf("Salt %q needs %s: got %v", c.release, c.module, got)
		}
	}
}

func TestConflicts(t *testing.T) {
	type installed = map[string]string
	for _, c := range []struct {
		release string
		have    installed
		want    string
	}{
		{"3004.1", installed{"Jinja2": "3.1.2"}, "[Jinja2<3.1 3004.2]"},
		{"3003.4", installed{"Jinja2": "3.1"}, "[Jinja2<3.1 3003.5]"},
		{"3003.5", installed{"Jinja2": "3.1.2"}, "[]"},
		{"3004.1", installed{"Jinja2": "3.0.3"}, "[]"},
		{"3006.10", installed{"pygit2": "1.15.1"}, "[]"},
		{"3007.1", installed{"pygit2": "1.15.1"}, "[pygit2<1.15 3007.2]"},
		{"", installed{"docker": "7.0.0", "requests": "2.32.3"}, "[docker>=7.1 ]"},
		{"3008.2", installed{"requests": "2.32.3"}, "[]"},
		{"", installed{"Jinja2": "3.1.2", "msgpack": "1.0.3"}, "[]"},
	} {
		v := LooseVersion(c.release)
		var got []string
		for _, conflict := range cause.InstalledPairs(PairsBreaking(v), func(project string) string { return c.have[project] }) {
			got = append(got, conflict.Requirement(), strings.TrimPrefix(conflict.FixedIn, "Salt "))
		}
		if fmt.Sprint(got) != c.want {
			t.Errorf("Salt %q with %v: got %v, want %s", c.release, c.have, got, c.want)
		}
	}
}

func TestAdvisoriesNameTheNearestFix(t *testing.T) {
	for release, want := range map[string]string{
		"3006.17": "[]", "3008.0": "[]", "": "[]", "3006.12": "[3006.17]", "3007.3": "[3007.4 3007.9]", "3005.5": "[3006.12 3006.17]",
	} {
		var got []Version
		for _, a := range Advisories(LooseVersion(release)) {
			got = append(got, a.Fixed)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%q: got %v, want %s", release, got, want)
		}
	}
}

func TestSupportEndsWithItsLastMonth(t *testing.T) {
	lastDay := time.Date(2027, time.June, 30, 23, 0, 0, 0, time.UTC)
	for release, want := range map[string]bool{"3005.5": true, "3006.30": false, "3007.17": true, "3009.0": false, "": false} {
		if got := Ended(LooseVersion(release), lastDay); got != want {
			t.Errorf("%q ended: got %v", release, got)
		}
	}
	if !Ended(LooseVersion("3006.30"), lastDay.Add(time.Hour)) {
		t.Error("3006 has not ended in July 2027")
	}
}

func TestSupportsPython(t *testing.T) {
	for _, c := range []struct {
		release, python string
		want            bool
	}{
		{"3006.25", "3.11.9", true}, {"3006.25", "3.12.0", false}, {"3006.26", "3.14.0rc1", true},
		{"3008.2", "3.8.10", false}, {"3008.2", "3", true}, {"3009.0", "3.15", true}, {"", "2.7", true},
	} {
		if got := SupportsPython(LooseVersion(c.release), c.python); got != c.want {
			t.Errorf("Salt %q on Python %s: got %v", c.release, c.python, got)
		}
	}
}

func TestBackends(t *testing.T) {
	backendOf := map[string]string{"mysql_user.present": "mysql", "dockermod": "docker", "git_pillar": "gitfs", "git.latest": ""}
	for name, want := range backendOf {
		if got, _ := BackendFor(name); got.Name != want {
			t.Errorf("the backend of %s: got %q, want %q", name, got.Name, want)
		}
	}
}
