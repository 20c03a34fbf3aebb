package text

import "testing"

func TestDecodeGivesOneTextHoweverItWasSaved(t *testing.T) {
	for _, saved := range []string{"a\nb", "a\r\nb", "a\rb", "\ufeffa\nb", "\xff\xfea\x00\r\x00\n\x00b\x00", "\xfe\xff\x00a\x00\n\x00b"} {
		if got := Decode([]byte(saved)); got != "a\nb" {
			t.Errorf("%q gives %q", saved, got)
		}
	}
}

func TestSafeHidesSecretsAndEscapes(t *testing.T) {
	for given, want := range map[string]string{
		"https://me:p@ss@host/x and http://host:80/a@b":           "https://me:xxxxx@host/x and http://host:80/a@b",
		"https://0123456789abcdefghijklm@host/x":                  "https://xxxxx@host/x",
		"ssh://git@host/x":                                        "ssh://git@host/x",
		"a\n-----BEGIN RSA PRIVATE KEY-----\nMII":                 "a\n[private key]",
		"\x1b[31mred\x1b[0m\x1b]52;c;eA==\x07\u009b\u202e\r\tend": "red\tend",
		"https://me:\x1b[1msecret@host":                           "https://me:xxxxx@host",
	} {
		if got := Safe(given); got != want {
			t.Errorf("%q gives %q, want %q", given, got, want)
		}
	}
}

func TestCommandQuotesWhatAShellWouldRead(t *testing.T) {
	if got, want := Command("pip", "a>=1", "it's", "", "$(x)", "a=b/c"), `pip 'a>=1' 'it'\''s' '' '$(x)' a=b/c`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
