package saltconf

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

func mustRead(t testing.TB, data []byte) any {
	t.Helper()
	root, err := Parse("f", data)
	if err != nil {
		t.Fatalf("%v in:\n%s", err, data)
	}
	return Value(root)
}

func TestEncodeQuotesWhatYAML11WouldChange(t *testing.T) {
	for _, s := range []string{
		"web: 1", "no", "Off", "null", "1.10", "0123", "089", "1:30", "1_000", "0x1F", "1e3", ".inf", "2024-01-01",
		"2024-01-01 10:00:00", "~", "", "=", "<<", "#a", "a #b", "- a", "*a", "&a", "!a", "[a]", "a:", " a", "::1",
	} {
		if got, want := string(Encode(map[string]string{"id": s})), `id: "`+s+"\"\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEncodeWritesWhatAPersonWould(t *testing.T) {
	got := Encode(map[string]any{
		"master": []string{"salt.example.org:4506", "127.0.0.1"}, "id": "web1", "empty": map[string]any{}, "no": nil,
		"port": 4506, "ipv6": false, "big": json.Number("12345678901234567890123"), "float": json.Number("1E5"),
	})
	want := `big: 12345678901234567890123
empty: {}
float: 1.0e+5
id: web1
ipv6: false
master:
  - salt.example.org:4506
  - 127.0.0.1
"no": null
port: 4506
`
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Error(diff)
	}
}

func roundTrip(t testing.TB, s string) {
	t.Helper()
	want := map[string]any{s: []any{s, map[string]any{"id": s}}}
	if diff := cmp.Diff(any(want), mustRead(t, Encode(want))); diff != "" {
		t.Errorf("%q:\n%s", s, diff)
	}
}

func TestStringsComeBackUnchanged(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := strings.Split("a|yes|NO|0|1|9|.|:|-|_|e|x| |\t|\n|\r|#|'|\"|\\|{|%|~|\x00|\u0085|\u2028|\ufeff|é|😀|<<|---", "|")
	for range 2000 {
		s := ""
		for range random.IntN(6) {
			s += pieces[random.IntN(len(pieces))]
		}
		roundTrip(t, s)
	}
	roundTrip(t, strings.Repeat("long key ", 200))
}

func TestValuesHaveSaltsTypes(t *testing.T) {
	for source, want := range map[string]any{
		"no": false, "On": true, "y": "y", "~": nil, "'no'": "no", "!!str 1": "1", "1.10": 1.1, "1e3": "1e3", "0644": int64(644),
		"0x10": int64(16), "1_000": int64(1000), "1:30": int64(90), "2024-01-01": "2024-01-01", "10.0.0.1": "10.0.0.1",
		"a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}": map[string]any{
			"a": map[string]any{"x": int64(1), "y": int64(2)}, "b": map[string]any{"x": int64(1), "y": int64(3)},
		},
	} {
		if diff := cmp.Diff(want, mustRead(t, []byte(source))); diff != "" {
			t.Errorf("%s:\n%s", source, diff)
		}
	}
}

func TestParseNamesTheLineAtFault(t *testing.T) {
	bomb := "a: &a [x, x, x, x, x, x, x, x, x, x]\n"
	for name := 'b'; name < 'k'; name++ {
		bomb += string(name) + ": &" + string(name) + " [" + strings.Repeat("*"+string(name-1)+",", 10) + "]\n"
	}
	for source, want := range map[string]string{
		"a: b: c\n":                               "line 1: not valid YAML: mapping values",
		"a: 1\nb: 2\n  c: 3\nd: 4\n":              "line 3: not valid YAML",
		"# top\na:\n  - 1\n  - 2\n - 3\nb: 1\n":   "line 5: not valid YAML",
		"a: [1,\n  2]\nmaster: [x, y\nid: z\n":    "line 3: not valid YAML",
		"master: \"x\nid: y\n\nb: 1\n":            "line 1: not valid YAML",
		"a: 1\nmaster salt\nb: 2\n":               "line 2: not valid YAML",
		"a:\n\tb: 1\n":                            "line 2: not valid YAML: the line is indented with a tab",
		"a: 1\r\n\r\nb: *nothing\r\nc: 1\r\n":     "line 3: not valid YAML: unknown anchor",
		"a: 1\n# caf\xe9 noir\nb: 2\n":            "line 2: not valid YAML",
		"master: a\nid: b\nmaster: c\n":           `line 3: "master" is already set on line 1`,
		"a:\n  yes: 1\n  on: 2\n":                 `line 3: "on" is already set on line 2`,
		"a: 1\n---\nb: 2\n":                       "line 2: a second YAML document",
		"a: 1\nb: !vault x\n":                     "line 2: Salt does not know the YAML tag !vault",
		"id: {{ grains.id }}\n":                   "line 1: a list or a mapping is used as a key",
		"a: &a [*a]\n":                            "nested more than 100 deep",
		"a: {<<: 1}\n":                            "<< takes a mapping",
		bomb:                                      "more than 1000000 values",
		strings.Repeat("#", MaxSize) + "\na: 1\n": "f: the file is larger than 4 MiB",
	} {
		if _, err := Parse("f", []byte(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", source, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"master: [a, b]\n", "a: &a {x: 1}\nb: {<<: *a}\n", "a:\n\tb", "\ufeffid: 0123\r\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if root, err := Parse("f", data); err == nil {
			Value(root)
		} else if fault, ok := errors.AsType[*Error](err); !ok || fault.Path != "f" {
			t.Errorf("the error does not name the file: %v", err)
		}
		if utf8.Valid(data) {
			roundTrip(t, string(data))
		}
	})
}

// Each verdict here is that of Salt 3008.2's loader, on PyYAML 6 with libyaml 0.2.5.
func TestVerdictsAreSalts(t *testing.T) {
	for source, want := range map[string]string{
		`["a\/b", 'a\/b', a\/b, "a\\/b"]`:  `["a/b","a\\/b","a\\/b","a\\/b"]`,
		"[http://h/a?b=1, a ? b, c?]":      `["http://h/a?b=1","a ? b","c?"]`,
		"? a\n: {b?: 1}":                   `{"a":{"b?":1}}`,
		"# top\n%YAML 1.2\n---\na: yes":    `{"a":true}`,
		"a: [1]\n\ufeff# b\nc: 2":          `{"a":[1],"c":2}`,
		"=: '='":                           `{"=":"="}`,
		"{a:: b}":                          `{"a:":"b"}`,
		`['C:\', "\\'"]`:                   `["C:\\","\\'"]`,
		"[!!int '1', !!float 1, !!null a]": `[1,1,null]`,
		"[!!bool yEs, 1:30.5]":             `[true,90.5]`,
		"<<: [{a: 1}, {a: 2}]\na: 3":       `{"a":3}`,
	} {
		if got, _ := json.Marshal(mustRead(t, []byte(source))); string(got) != want {
			t.Errorf("%s gives %s, want %s", source, got, want)
		}
	}
	for source, want := range map[string]string{
		"a: &x 1\nb: &x 2":     "line 2: the anchor &x is already set on line 1",
		"a: [1]\n\ufeffb: 2":   "line 2: not valid YAML",
		"# a\n\t# b\nc: 1":     "line 2: not valid YAML: the line is indented with a tab",
		"x: =":                 "a bare = is not text",
		"- <<":                 "a bare << is not text",
		"x: 0x_":               "a bare 0x_ is not text",
		"x: !!int a":           "its tag !!int",
		"x: !!float a":         "its tag !!float",
		"x: !!bool y":          "its tag !!bool",
		"x: !!binary a":        "its tag !!binary",
		"x: !!str [a]":         "its tag !!str",
		"x: !!map [a]":         "its tag !!map",
		"x: !!pairs [a]":       "its tag !!pairs",
		"a: 1\nb: \"it\\'s\"":  "line 2: not valid YAML: found unknown escape",
		"a: [x?]\nb: c: d":     "line 2: not valid YAML",
		"master: [fe80::]":     "a colon needs a space",
		"x: {a:}":              "a colon needs a space",
		"1: a\ntrue: b":        "already set on line 1",
		"<<: [{a: 1}, {a: 2}]": `<< merges "a" in twice`,
		"%YAML 1.3\n---\na: 1": "not valid YAML",
	} {
		if _, err := Parse("f", []byte(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", source, err, want)
		}
	}
}
