package uses

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
)

// readers has one reader for each first word of a sample's name.
func readers() map[string]func(string) Found {
	return map[string]func(string) Found{
		"states": InStates, "pillar": InPillar, "macros": InMacros, "template": InTemplate,
		"master": func(s string) Found { return InSettings(s, "master") },
		"minion": func(s string) Found { return InSettings(s, "minion") },
		"cloud":  func(s string) Found { return InConfiguration(s, "cloud") },
		"module": func(s string) Found { return InModule(s, "modules") },
		"runner": func(s string) Found { return InModule(s, "runners") },
	}
}

// samples returns the files of testdata/samples.txtar, with what each is expected to hold. A line that holds uses ends
// with "<<<" and their list, which is taken off before the sample is read.
func samples(t testing.TB) (sources map[string]string, want map[string][]string) {
	archive, err := txtar.ParseFile("testdata/samples.txtar")
	if err != nil {
		t.Fatal(err)
	}
	sources, want = map[string]string{}, map[string][]string{}
	for _, file := range archive.Files {
		var lines []string
		for i, line := range strings.Split(string(file.Data), "\n") {
			line, expected, _ := strings.Cut(line, "<<<")
			lines = append(lines, strings.TrimRight(line, " "))
			for use := range strings.FieldsSeq(expected) {
				want[file.Name] = append(want[file.Name], fmt.Sprintf("%03d %s", i+1, use))
			}
		}
		sources[file.Name] = strings.Join(lines, "\n")
		slices.Sort(want[file.Name])
	}
	return sources, want
}

func describe(found Found) []string {
	var got []string
	for _, use := range found.Uses {
		got = append(got, strings.TrimSuffix(fmt.Sprintf("%03d %s/%s.%s", use.Line, use.Loader, use.Name, use.Function), "."))
	}
	for _, line := range found.Computed {
		got = append(got, fmt.Sprintf("%03d computed", line))
	}
	if found.Unread > 0 {
		got = append(got, fmt.Sprintf("%03d unread", found.Unread))
	}
	slices.Sort(got)
	return got
}

func TestSamples(t *testing.T) {
	sources, want := samples(t)
	for name, source := range sources {
		kind, _, _ := strings.Cut(name, " ")
		if diff := cmp.Diff(want[name], describe(readers()[kind](source))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestNamesOf(t *testing.T) {
	for source, want := range map[string]string{
		"def f():\n    return 'x'\n": "file",
		"__virtualname__ = 'docker'\n__virtual_aliases__ = ('moby', \"dockerng\")\n" +
			"def __virtual__():\n    return True\n": "docker dockerng moby",
		"def __virtual__():\n\n    if ok:\n        return \"swarm\"\n    return False, 'no'\ndef f():\n    return 'x'\n": "swarm",
		"# __virtualname__ = 'docker'\ndef __virtual__():\n    # return 'nginx'\n    return True\n":                      "file",
	} {
		if got := strings.Join(NamesOf("file", source), " "); got != want {
			t.Errorf("%q: got %q, want %q", source, got, want)
		}
	}
}

// FuzzUses checks that no text makes a reader fail or name a line that the text lacks, and that a comment
// in front of a state file only moves its uses down.
func FuzzUses(f *testing.F) {
	sources, _ := samples(f)
	for _, source := range sources {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		lines := strings.Count(source, "\n") + 1
		for kind, read := range readers() {
			found := read(source)
			numbers := slices.Clone(found.Computed)
			for _, use := range found.Uses {
				if numbers = append(numbers, use.Line); use.Name == "" || isComputed(use.Name+use.Function) {
					t.Errorf("%s: the use %+v has no literal name", kind, use)
				}
			}
			if len(numbers) > 0 && (slices.Min(numbers) < 1 || slices.Max(numbers) > lines) {
				t.Errorf("%s: the lines %v are not all among the text's %d", kind, numbers, lines)
			}
		}
		NamesOf("file", source)
		if strings.HasPrefix(source, "#!") {
			return
		}
		moved := InStates("# mysql_user.present: salt['nginx.version']\n" + source).Uses
		for i := range moved {
			moved[i].Line--
		}
		if want := InStates(source).Uses; !slices.Equal(moved, want) {
			t.Errorf("after a comment, the uses are %v, and without it %v", moved, want)
		}
	})
}
