package saltconf

import (
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestArgumentsAreReadAsOnSaltsCommandLine(t *testing.T) {
	for typed, want := range map[string]string{
		"info": "info", "4506": "4506", "'4506'": `"4506"`, "yes": "true", "None": "null", "": `""`, "1.0": "1.0", "1_000": `"1_000"`,
		"[a, 1]": "[a, 1]", "{a: {b: no}}": "{a: {b: false}}", "a: b": `"a: b"`, "- a": `"- a"`, "a #b": `"a #b"`, "[a": `"[a"`,
		"'a#b'": `"a#b"`, "*": `"*"`, "{{ x }}": `"{{ x }}"`, "a\nb": `"a\nb"`, "2026-01-01": `"2026-01-01"`, "1.0e+30": "1.0e+30",
	} {
		if got := Inline(Argument(typed)); got != want {
			t.Errorf("%q is %s, want %s", typed, got, want)
		}
	}
}

func TestInlineTextComesBackUnchanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a-c0-9 :,#'"\[\]{}@-]{0,200}`)).Draw(t, "text")
		want := map[string]any{"key": []any{s, map[string]any{"inner": s}}}
		line := Inline(want)
		node, err := Parse("", []byte(line))
		if err != nil || strings.Contains(line, "\n") || !reflect.DeepEqual(Value(node), want) {
			t.Fatalf("%q is written as %s: %v", s, line, err)
		}
	})
}

func TestSecretsAreRecognised(t *testing.T) {
	for assignment, want := range map[string]bool{
		"mysql.pass=1234": true, "proxy_password=a": true, "s3.key=a": true, "proxy={host: a, passwd: b}": true,
		"gitfs_remotes=[https://me:pw@host.test/a.git]": true, "token_expire=60": false, "log_level=info": false,
		"password=": true, "bypass=True": false, "keysize=4096": false, "master_finger=ab:cd": false,
	} {
		if name, value, _ := strings.Cut(assignment, "="); IsSecret(name, Argument(value)) != want {
			t.Errorf("%s: want %v", assignment, want)
		}
	}
}
