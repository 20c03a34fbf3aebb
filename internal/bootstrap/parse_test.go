package bootstrap

import (
	"encoding/json"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/kballard/go-shellquote"
	"pgregory.net/rapid"
)

// scriptOptions is the getopts string of bootstrap-salt.sh.
const scriptOptions = "hvnDc:g:Gx:k:s:MSWNXCPFUKIA:i:Lp:dH:bflV:J:j:rR:T:aqQ"

func TestMain(m *testing.M) {
	// The same cases on every run, unless -rapid.seed is given.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func noEnv(string) string { return "" }

func TestEveryOptionOfTheScriptIsKnownAndDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/bootstrap.md")
	must(t, err)
	var ours []string
	for _, o := range options {
		name, spec := "-"+string(o.letter), string(o.letter)
		if o.value != "" {
			spec += ":"
		}
		ours = append(ours, spec)
		if !strings.Contains(Help(), name) || !strings.Contains(string(page), "| `"+strings.TrimSpace(name+" "+o.value)+"`") ||
			!strings.Contains(string(page), o.variable) {
			t.Errorf("%s is missing from the help or from the table in docs/bootstrap.md", name)
		}
	}
	for _, v := range ignoredVariables {
		if !strings.Contains(string(page), v.name) {
			t.Errorf("%s is missing from docs/bootstrap.md", v.name)
		}
	}
	var theirs []string
	for _, r := range scriptOptions {
		if r == ':' {
			theirs[len(theirs)-1] += ":"
		} else {
			theirs = append(theirs, string(r))
		}
	}
	equal(t, slices.Sorted(slices.Values(ours)), slices.Sorted(slices.Values(theirs)))
}

func TestOwnFlagsStandAnywhereButInAValue(t *testing.T) {
	c, err := Parse([]string{"--json", "-i", "--dry-run", "stable", "--json"}, noEnv)
	must(t, err)
	equal(t, []any{c.JSON, c.DryRun, c.value('i'), c.words}, []any{true, false, "--dry-run", []string{"stable"}})
}

func TestHelpAndVersionEndTheLine(t *testing.T) {
	for line, want := range map[string][2]bool{"-Mhz": {true, false}, "--help -z": {true, false}, "-v -z": {false, true}} {
		c, err := Parse(strings.Fields(line), noEnv)
		must(t, err)
		equal(t, [2]bool{c.Help, c.Version}, want)
	}
}

func TestClusteringChangesNothing(t *testing.T) {
	usable := slices.DeleteFunc(slices.Clone(options), func(o option) bool { return o.letter == 'h' || o.letter == 'v' })
	rapid.Check(t, func(t *rapid.T) {
		var args []string
		want, open := map[rune][]string{}, false
		for _, o := range rapid.SliceOfN(rapid.SampledFrom(usable), 0, 12).Draw(t, "options") {
			if !open || rapid.Bool().Draw(t, "apart") {
				args = append(args, "-")
			}
			args[len(args)-1] += string(o.letter)
			value := ""
			if open = o.value == ""; !open {
				value = rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"-M", "--", "--json", "git"})).Draw(t, "value")
				if value != "" && rapid.Bool().Draw(t, "attached") {
					args[len(args)-1] += value
				} else {
					args = append(args, value)
				}
			}
			want[o.letter] = append(want[o.letter], value)
		}
		c, err := Parse(append(args, "stable", "3006"), noEnv)
		if diff := cmp.Diff(want, c.given); err != nil || diff != "" || c.JSON || !slices.Equal(c.words, []string{"stable", "3006"}) {
			t.Fatalf("%q: %v, words %q\n%s", args, err, c.words, diff)
		}
	})
}

// FuzzCommandLine takes arguments with a NUL between them.
func FuzzCommandLine(f *testing.F) {
	for _, line := range []string{
		"-MNX stable 3006", "-P git v3006.8", `-j{"a":[1e3,"no",{"b":null}]} -iweb:1`, "-A[a,b] -s0.5 -xpython38",
		"-CJ {} --json", "-lR a/b -p- --",
	} {
		f.Add(strings.ReplaceAll(line, " ", "\x00"))
	}
	m := newMachine(f)
	f.Fuzz(func(t *testing.T, line string) {
		c, err := Parse(strings.Split(line, "\x00"), noEnv)
		if err != nil || strings.Contains(c.value('c'), "://") {
			return
		}
		request, _, err := c.Request(t.Context(), m.Host, debian)
		if err != nil {
			return
		}
		if request.Settle < 0 || (len(request.Roles) == 0 && !request.ConfigOnly) {
			t.Errorf("%q gives %+v", line, request)
		}
		for _, file := range request.Files {
			if !strings.HasPrefix(file.Path, "/etc/salt/") {
				t.Errorf("%q writes %s", line, file.Path)
			}
			if file.Path != "/etc/salt/minion_id" {
				readYAML(t, file.Data)
			}
		}
	})
}

func TestAnyStringInJSONComesBack(t *testing.T) {
	tricky := rapid.SampledFrom([]string{"no", "1.10", "010", "1:30", "2020-01-01", "~", "", "<<", "=", `\"`, "a: b", " x "})
	word := rapid.OneOf(rapid.String(), tricky)
	m := newMachine(t)
	rapid.Check(t, func(rt *rapid.T) {
		want := map[string]any{word.Draw(rt, "key"): []any{word.Draw(rt, "item"), map[string]any{"a": word.Draw(rt, "value")}}}
		document, _ := json.Marshal(want)
		files := m.request(shellquote.Join("-j", string(document))).Files
		if diff := cmp.Diff(any(want), readYAML(t, files[0].Data)); diff != "" {
			rt.Fatal(diff)
		}
	})
}
