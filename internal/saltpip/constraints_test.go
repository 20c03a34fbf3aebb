package saltpip

import (
	"slices"
	"strings"
	"testing"
)

func TestOnlyAVersionOrASourceAsksForAnotherCopy(t *testing.T) {
	for requirement, want := range map[string]string{
		"requests":                                "",
		"requests[socks]":                         "",
		`requests; python_version >= "3"`:         "",
		"PyYAML==6.0.3":                           "pyyaml",
		"requests[socks] >= 2":                    "requests",
		"jinja2 @ https://h/x.zip":                "jinja2",
		"/w/zope.interface-7.1-py3-none-any.whl":  "zope-interface",
		"https://h/python-dateutil-2.9.0.tar.gz":  "python-dateutil",
		"git+https://user@h/requests.git@v2.99.0": "",
	} {
		if got := strings.Join(slices.Compact(chosenProjects([]string{requirement})), " "); got != want {
			t.Errorf("%s chooses %q, want %q", requirement, got, want)
		}
	}
}
