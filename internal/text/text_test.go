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

func TestWithoutCredentials(t *testing.T) {
	for given, want := range map[string]string{
		"https://me:p@ss@mirror.test:8443/salt":     "https://mirror.test:8443/salt",
		"HTTPS://token@mirror.test":                 "HTTPS://mirror.test",
		"lib @ git+ssh://me:secret@git.test/lib@v1": "lib @ git+ssh://git.test/lib@v1",
		"ssh://git@git.test/salt.git":               "ssh://git@git.test/salt.git",
		"git@git.test:salt.git":                     "git@git.test:salt.git",
		"https://git.test:8443/lib@v1":              "https://git.test:8443/lib@v1",
		"https://me:se/cret@mirror.test":            "https://me:xxxxx@mirror.test",
	} {
		if got := WithoutCredentials(given); got != want {
			t.Errorf("%s gives %s, want %s", given, got, want)
		}
	}
}
