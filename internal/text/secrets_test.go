package text

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRedactHidesEverySecretOfAURL(t *testing.T) {
	for given, want := range map[string]string{
		"https://user:1abc/SECRET@host/":                        "https://user:xxxxx@host/",
		"https://user:1234/SECRET@host/":                        "https://user:xxxxx@host/",
		"https://first.last:12/SECRET@mirror.example.org":       "https://first.last:xxxxx@mirror.example.org",
		"https://user:12?SECRET@host":                           "https://user:xxxxx@host",
		"https://user:#SECRET@host":                             "https://user:xxxxx@host",
		"https://user:a@b/SECRET@host/x":                        "https://user:xxxxx@host/x",
		"https://me@example.org:a/SECRET@host/x":                "https://me@example.org:xxxxx@host/x",
		"get 'https://user:my SECRET@host/x': refused":          "get 'https://user:xxxxx@host/x': refused",
		"git+https://me:a/SECRET@host/lib@v1":                   "git+https://me:xxxxx@host/lib@v1",
		"https://SECRET@host/x":                                 "https://xxxxx@host/x",
		"https://SEC/RET@mirror.test/x":                         "https://xxxxx@mirror.test/x",
		"https://SECRET:@host https://SECRET:x-oauth-basic@h":   "https://xxxxx:xxxxx@host https://xxxxx:xxxxx@h",
		`{"url": "https:\/\/me:SECRET@host\/x"}`:                `{"url": "https:\/\/me:xxxxx@host\/x"}`,
		"socks5h://me:SECRET@[::1]:1080":                        "socks5h://me:xxxxx@[::1]:1080",
		"https_proxy=me:SECRET@proxy:3128":                      "https_proxy=me:xxxxx@proxy:3128",
		"pip --proxy me:a/SECRET@proxy:3128 install":            "pip --proxy me:xxxxx@proxy:3128 install",
		"see https://host/a?token=SECRET.":                      "see https://host/a?token=xxxxx.",
		"https://host/a?ref=master&X-Amz-Signature=ab":          "https://host/a?ref=master&X-Amz-Signature=xxxxx",
		"https://host/a?t=SECRET#egg=library":                   "https://host/a?t=xxxxx#egg=library",
		"https://host/a?SECRET":                                 "https://host/a?xxxxx",
		"https://host/#access_token=SECRET":                     "https://host/#access_token=xxxxx",
		"Max retries exceeded with url: /simple/?key=S (Caused": "Max retries exceeded with url: /simple/?key=xxxxx (Caused",
	} {
		if got := Redact(given); got != want || Redact(got) != got {
			t.Errorf("%s gives %s, and then %s; want %s", given, got, Redact(got), want)
		}
	}
}

func TestRedactLeavesWhatIsNoSecret(t *testing.T) {
	for _, s := range []string{
		"git+https://git.test:8443/lib@v1.2", "git+ssh://git@gitlab/team/lib@feature/x", "https://gitlab:8443/lib.git@release.next",
		"https://lists.example.org/archive/me@example.org/", "http://nexus:8081/npm/@scope/name", "file:///srv/me@example.org/x",
		"https://host:8080: no answer for me@example.org", "https://host: ask me@example.org",
		`{"url":"https://host","to":"me@example.org"}`,
		"https://mirrors.example.org/metalink?repo=epel-9&arch=x86_64&page=2", "https://host/a.whl#sha256=0123456789abcdef",
		"https://host/manual#installing", "ls /usr/lib/python3.?/site-packages", "Go ahead? #!/bin/sh", "salt-proxy@web1.service: failed",
	} {
		if got := Redact(s); got != s || WithoutCredentials(s) != s || HasUnescapedLogin(s) {
			t.Errorf("%s is shown as %s, and stored as %s", s, got, WithoutCredentials(s))
		}
	}
}

func TestNoPasswordSurvives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		noise := rapid.StringMatching(`[a-c0-2/?#@ :%&=+!$]{0,5}`)
		password := rapid.StringMatching(`[a-c0-2/?#]`).Draw(t, "first") + noise.Draw(t, "start") + "SECRET" + noise.Draw(t, "end") + "z"
		if strings.Contains(":"+password, "://") {
			t.Skip("the password holds the start of another URL")
		}
		url := "https://user:" + password + "@mirror.test/simple"
		logged := "fatal: unable to access '" + url + "': refused"
		for _, got := range []string{Safe(logged), Command("pip", url), WithoutCredentials(url), RedactURL(url)} {
			if strings.Contains(got, "SECRET") || !strings.Contains(got, "mirror.test/simple") {
				t.Fatalf("%s gives %s", url, got)
			}
		}
	})
}

func TestSecretParametersAreNotStored(t *testing.T) {
	for given, want := range map[string]string{
		"https://host/simple?token=SECRET":                     "https://host/simple",
		"lib @ https://host/get?sig=SECRET&file=lib.whl#egg=a": "lib @ https://host/get?file=lib.whl#egg=a",
		"https://me:SECRET@host/a.whl?key=SECRET#sha256=01":    "https://host/a.whl#sha256=01",
	} {
		if got := WithoutCredentials(given); got != want {
			t.Errorf("%s gives %s, want %s", given, got, want)
		}
	}
}

func TestARefusedURLShowsNothingBeforeItsLastAt(t *testing.T) {
	for given, want := range map[string]string{
		"me:SECRET@host":           "xxxxx@host",
		"https:/me:a://SECRET@h":   "xxxxx@h",
		"ftp://me: SECRET@host":    "ftp://xxxxx@host",
		"host/simple?token=SECRET": "host/simple?token=xxxxx",
	} {
		if got := RedactURL(given); got != want {
			t.Errorf("%s gives %s, want %s", given, got, want)
		}
	}
}
