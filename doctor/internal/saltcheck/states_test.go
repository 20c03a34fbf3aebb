package saltcheck

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func stateMachine(source string) fakeMachine {
	return fakeMachine{files: map[string]string{
		"/a.sls": source, "/srv/venv/bin/python": "", "/srv/venv/pyvenv.cfg": "", "/srv/empty/README": "",
	}}
}

func TestStateFaults(t *testing.T) {
	const (
		venv   = "v:\n  virtualenv.managed:\n    - name: /srv/new/\n"
		absent = "p:\n  pip.installed:\n    - bin_env: /srv/new\n"
		lost   = "error index-unreachable: The state v sets "
	)
	for source, want := range map[string]string{
		venv + "    - env_vars: {PIP_INDEX_URL: x, https_proxy: y, CFLAGS: z}\n":    lost + "PIP_INDEX_URL and https_proxy in env_vars",
		venv + "    - env_vars:\n      - HTTP_PROXY: y\n    - env: {LANG: C}\n":     lost + "HTTP_PROXY",
		venv + "    - index_url: x\n    - never_download: False\n":                  lost + "PIP_INDEX_URL in index_url",
		venv + "    - env_vars: {PIP_INDEX_URL: x}\n    - never_download: True\n":   "info index-unreachable",
		venv + "    - env_vars: {PIP_PROXY: x}\n    - env:\n      - PIP_PROXY: x\n": "",
		venv + "    - env_vars: {CFLAGS: z}\n    - index_url: x\n":                  "",

		absent:                                   "error broken-venv: The state p has bin_env /srv/new, which does not exist.",
		absent + "/srv/new:\n  file.directory\n": "error broken-venv",
		absent + "    - require:\n      - virtualenv: other\n":                                   "warning broken-venv",
		"include: [base]\n" + absent:                                                             "warning broken-venv",
		absent + venv:                                                                            "",
		strings.Replace(absent, "new", "new/bin/pip", 1) + venv:                                  "",
		absent + "python3 -m venv /srv/new:\n  cmd.run\n":                                        "",
		absent + "c:\n  cmd.run:\n    - name: python3 -m venv new\n    - cwd: /srv\n":            "",
		strings.Replace(absent, "new", "newer", 1) + venv:                                        "error broken-venv",
		strings.Replace(absent, "new", "venv", 1):                                                "",
		strings.Replace(absent, "new", "empty", 1):                                               "holds no Python",
		strings.Replace(absent, "/srv/new", "pip3", 1):                                           "does not exist as a path",
		strings.Replace(absent, "/srv/new", "/usr/bin/pip3", 1) + "python3-pip: pkg.installed\n": "",
	} {
		t.Run(source, func(t *testing.T) {
			var wanted []string
			if want != "" {
				wanted = []string{want}
			}
			wantIssues(t, stateMachine(source).setup(t, Request{States: []string{"/a.sls"}}), (*Setup).CheckStates, wanted...)
		})
	}
}

func TestIndexIsAskedOnlyWhereItMatters(t *testing.T) {
	var asked atomic.Int32
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer index.Close()
	s, withStates := stateMachine("v: virtualenv.managed\n"), Request{States: []string{"/a.sls"}}
	s.files["/etc/pip.conf"] = "[global]\nindex-url = " + index.URL + "/simple\n"

	wantIssues(t, s.setup(t, Request{}), (*Setup).CheckIndex)
	wantIssues(t, s.setup(t, withStates), (*Setup).CheckIndex)
	if n := asked.Load(); n != 1 {
		t.Errorf("the index was asked %d times, want once: for the states", n)
	}

	dead := fmt.Sprintf("http://127.0.0.1:%d/simple", closedPort(t))
	s.answers = map[string]string{"show salt-minion": unitRunning + "Environment=PIP_INDEX_URL=" + dead + "\n"}
	wantIssues(t, s.setup(t, Request{}), (*Setup).CheckIndex, "warning index-unreachable: pip's package index "+dead+" cannot be reached")
}
