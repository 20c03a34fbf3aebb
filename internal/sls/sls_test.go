package sls

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saltup/saltup/internal/saltconf"
)

// describe writes each state as "id function arguments".
func describe(t testing.TB, sources ...string) []string {
	t.Helper()
	var files []File
	for _, source := range sources {
		file, err := Parse("a.sls", []byte(source))
		if err != nil {
			t.Fatalf("%v in:\n%s", err, source)
		}
		files = append(files, file)
	}
	var lines []string
	for _, s := range Compile(files...) {
		args, _ := json.Marshal(s.Args)
		lines = append(lines, fmt.Sprintf("%s %s %s", s.ID, s.Calls(), args))
	}
	return lines
}

const plain = `lib pip.installed {"bin_env":"/v","name":"lib"}`

var forms = map[string]struct {
	source string
	want   []string
}{
	"dotted":           {"lib:\n  pip.installed:\n    - bin_env: /v\n", []string{plain}},
	"function in list": {"lib:\n  pip:\n    - bin_env: /v\n    - installed\n", []string{plain}},
	"flow":             {"{lib: {pip.installed: [{bin_env: /v}]}}", []string{plain}},
	"no arguments":     {"lib:\n  pip.installed\n", []string{`lib pip.installed {"name":"lib"}`}},
	"a trailing colon": {"lib:\n  pip.installed:\n", []string{`lib pip.installed {"name":"lib"}`}},
	"two modules": {"x:\n  pkg.installed: []\n  service.running:\n    - enable: yes\n",
		[]string{`x pkg.installed {"name":"x"}`, `x service.running {"enable":true,"name":"x"}`}},
	"names": {"x:\n  pip.installed:\n    - bin_env: /v\n    - names:\n      - a\n      - b:\n        - bin_env: /w\n",
		[]string{`x pip.installed {"bin_env":"/v","name":"a"}`, `x pip.installed {"bin_env":"/w","name":"b"}`}},
	"anchors": {"a:\n  pip.installed: &args\n    - bin_env: /v\nlib:\n  pip.installed: *args\n",
		[]string{`a pip.installed {"bin_env":"/v","name":"a"}`, plain}},
	"include and extend": {
		"include:\n  - base\nexclude:\n  - sls: x\nlib:\n  pip.installed\n" +
			"extend:\n  lib:\n    pip:\n      - bin_env: /v\n  elsewhere:\n    pip.installed: []\n",
		[]string{plain},
	},
	"jinja comments":    {"{# one\n{{ two }} #}\nlib:\n  pip.installed:\n    - bin_env: /v {#- why #}\n", []string{plain}},
	"raw block":         {"x:\n  cmd.run:\n    - name: {% raw %}'a {{ b }}'{% endraw %}\n", []string{`x cmd.run {"name":"a {{ b }}"}`}},
	"no jinja renderer": {"#!yaml\nx:\n  cmd.run:\n    - name: a {{ b }}\n", []string{`x cmd.run {"name":"a {{ b }}"}`}},
	"only comments":     {"# nothing yet\n", nil},
	"show_sls": {
		`{"local": {"lib": {"pip": [{"bin_env": "/v"}, "installed"], "__sls__": "a", "__env__": "base"}}}`,
		[]string{plain},
	},
	"show_sls as YAML":   {"web1:\n  lib:\n    __sls__: a\n    pip:\n    - bin_env: /v\n    - installed\n", []string{plain}},
	"without the minion": {`{"lib": {"pip": [{"bin_env": "\/v"}, "installed"], "__sls__": "a"}}`, []string{plain}},
	"several minions": {"{\"a\": {\"lib\": {\"pip\": [{\"bin_env\": \"/v\"}, \"installed\"]}}}\n{\"b\": {}}\n" +
		"{\"c\": {\"x\": {\"cmd\": [\"run\", {\"name\": \"{{ \\ud83d\\ude00\"}]}}}\n",
		[]string{plain, `x cmd.run {"name":"{{ 😀"}`}},
	"show_highstate with an extension": {
		`{"local": {"__extend__": [{"lib": {"pip": [{"bin_env": "/v"}], "__sls__": "b"}}], "lib": {"pip": ["installed"], "__sls__": "a"}}}`,
		[]string{plain},
	},
	"show_lowstate": {`{"local": [{"__id__": "x", "state": "pip", "fun": "installed", "name": "lib"}]}`,
		[]string{`x pip.installed {"__id__":"x","fun":"installed","name":"lib","state":"pip"}`}},
}

func TestEveryFormHoweverItIsSaved(t *testing.T) {
	for name, form := range forms {
		t.Run(name, func(t *testing.T) {
			for _, source := range []string{form.source, "\ufeff" + strings.ReplaceAll(form.source, "\n", "\r\n"), form.source + "\n\n"} {
				if diff := cmp.Diff(form.want, describe(t, source)); diff != "" {
					t.Errorf("%q:\n%s", source, diff)
				}
			}
		})
	}
}

func TestExtendReachesAnotherFile(t *testing.T) {
	got := describe(t, "extend:\n  lib:\n    pip.installed:\n      - bin_env: /v\n", "lib:\n  pip.removed:\n    - bin_env: /old\n")
	if diff := cmp.Diff([]string{plain}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTemplatesAreNeverGuessed(t *testing.T) {
	for source, line := range map[string]int{
		"{% for x in y %}\na: pip.installed\n{% endfor %}\n":               1,
		"{# a\nb #}\nx:\n  pip.installed:\n    - bin_env: '{{ venv }}'\n":  5,
		"{{ name }}:\n  pip.installed\n":                                   1,
		"#!jinja | yaml\nx:\n  cmd.run:\n    - name: {{ salt.cmd.run() }}": 4,
		"#!py\ndef run():\n  return {}\n":                                  1,
		"x: pip.installed\n{# never closed\n":                              2,
	} {
		_, err := Parse("a.sls", []byte(source))
		if got, ok := errors.AsType[*TemplateError](err); !ok || got.Line != line || !strings.Contains(err.Error(), "state.show_sls") {
			t.Errorf("%q: got %v, want a template at line %d", source, err, line)
		}
	}
}

func TestErrorsNameTheCauseAndTheLine(t *testing.T) {
	for source, want := range map[string]string{
		"a:\n  pip.installed:\n    - name: x\n   - user: y\n": "a.sls, line 4: not valid YAML",
		"a: pip.installed\n\na: pip.removed\n":                `line 3: "a" is already set on line 1`,
		"a:\n  pip.installed:\n    pkgs: [x]\n":               "line 2: the arguments of pip.installed",
		"a:\n  pip:\n    - name: x\n":                         "names no function of pip",
		"port: 80\n":                                          `"port" is not a state`,
		"just some words\n":                                   "not a state file",
		`{"local": ["No matching sls found for 'x'"]}`:        "said: No matching sls found",
		`{"web1": "Minion did not return. [No response]"}`:    "said: Minion did not return",
		"{\n\"local\": {\n\"a\": {\"pip\": [":                 "line 3: not valid JSON: the file ends too soon",
		`{"a":` + strings.Repeat("[", 20000):                  "nested more than 100 deep",
		strings.Repeat(" ", MaxSize+1):                        "larger than 16 MiB",
	} {
		if _, err := Parse("a.sls", []byte(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", source, err, want)
		}
	}
}

// The same states must come out of an SLS file and of Salt's JSON for it.
func TestYAMLAndJSONAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "no", ": ", "#", "1.10", "'", `"`, "\n", "é", "- ", "~", "/", "}", " "}
	word := func() (s string) {
		for range 1 + random.IntN(4) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	for range 300 {
		written, shown := map[string]any{}, map[string]any{}
		for range 1 + random.IntN(3) {
			id, args := word(), []any{map[string]any{"bin_env": word()}, map[string]any{"env_vars": map[string]any{word(): word()}}}
			written[id] = map[string]any{"pip.installed": args}
			shown[id] = map[string]any{"pip": append(args, "installed"), "__sls__": "a"}
		}
		output, _ := json.Marshal(map[string]any{"local": shown})
		fromYAML := describe(t, string(saltconf.Encode(written)))
		if diff := cmp.Diff(fromYAML, describe(t, string(output))); diff != "" || len(fromYAML) != len(written) {
			t.Fatalf("%s: %d states\n%s", output, len(fromYAML), diff)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, form := range forms {
		f.Add([]byte(form.source))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Parse("a.sls", data)
		if err != nil && !strings.HasPrefix(err.Error(), "a.sls") {
			t.Errorf("the error does not name the file: %v", err)
		}
		for _, s := range Compile(file) {
			if _, named := s.Args["name"]; !named || s.Function == "" || s.Line < 1 {
				t.Errorf("an incomplete state: %+v", s)
			}
		}
	})
}

// BenchmarkCompile shows that reading is linear: the time for a state is the same at each size.
func BenchmarkCompile(b *testing.B) {
	for _, shape := range []struct{ name, state, end string }{
		{"states", "lib%d:\n  pip.installed:\n    - bin_env: /v {# why #}\n", ""},
		{
			"minions that extend one state",
			`{"m%d": {"__extend__": [{"lib": {"pip": [{"user": "a"}]}}], "lib": {"pip": ["installed"]}}}`, "",
		},
		{"blank lines at the end", `{"m%d": {"lib": {"pip": ["installed"]}}}`, "\n\n\n\n"},
	} {
		for _, n := range []int{2000, 16000} {
			var source []byte
			for i := range n {
				source = fmt.Appendf(source, shape.state, i)
			}
			source = append(source, strings.Repeat(shape.end, n)...)
			b.Run(fmt.Sprintf("%s/%d", shape.name, n), func(b *testing.B) {
				for b.Loop() {
					if file, err := Parse("a.sls", source); err != nil || len(Compile(file)) != n {
						b.Fatalf("want %d states: %v", n, err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/state")
			})
		}
	}
}
