package bootstrap

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/kballard/go-shellquote"

	"github.com/saltup/saltup/detect"
	"github.com/saltup/saltup/installers"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/saltconf"
)

var debian = detect.Platform{OS: "linux", Family: "debian", Method: "package"}

// machine is an empty root with a /tmp.
type machine struct {
	*host.Host
	t        testing.TB
	platform detect.Platform
}

func newMachine(t testing.TB, files ...string) *machine {
	m := &machine{host.New(t.TempDir()), t, debian}
	m.Env = nil
	must(t, os.Mkdir(m.Path("/tmp"), 0o755))
	for _, path := range files {
		m.write(path, "from "+path, 0o644)
	}
	return m
}

func (m *machine) write(path, content string, mode fs.FileMode) {
	must(m.t, os.MkdirAll(filepath.Dir(m.Path(path)), 0o755))
	must(m.t, os.WriteFile(m.Path(path), []byte(content), mode))
	must(m.t, os.Chmod(m.Path(path), mode))
}

// try reads a shell's line, which may start with variables.
func (m *machine) try(line string) (installers.Request, string, error) {
	args, err := shellquote.Split(line)
	must(m.t, err)
	for m.Env = nil; len(args) > 0 && strings.HasPrefix(args[0], "BS_"); args = args[1:] {
		m.Env = append(m.Env, args[0])
	}
	c, err := Parse(args, m.Getenv)
	if err != nil {
		return installers.Request{}, "", err
	}
	request, warnings, err := c.Request(m.t.Context(), m.Host, m.platform)
	return request, strings.Join(warnings, "\n"), err
}

func (m *machine) request(line string) installers.Request {
	m.t.Helper()
	request, _, err := m.try(line)
	must(m.t, err)
	return request
}

func (m *machine) wantWarning(line, part string) {
	m.t.Helper()
	if _, warnings, err := m.try(line); err != nil || !strings.Contains(warnings, part) {
		m.t.Errorf("%s: got the warnings %q (%v), want %q", line, warnings, err, part)
	}
}

func (m *machine) wantError(line, part string) {
	m.t.Helper()
	if _, _, err := m.try(line); err == nil || !strings.Contains(err.Error(), part) {
		m.t.Errorf("%s: got the error %v, want %q", line, err, part)
	}
}

// placed describes each file in a line.
func placed(request installers.Request) []string {
	var lines []string
	for _, f := range request.Files {
		line := fmt.Sprintf("%s %o", strings.TrimPrefix(f.Path, "/etc/salt/"), f.Mode)
		for word, on := range map[string]bool{" bak": f.Bak, " forced": f.Overwrite && !f.Bak} {
			if on {
				line += word
			}
		}
		if f.Source != "" {
			line += " moved"
		}
		lines = append(lines, line)
	}
	return slices.Sorted(slices.Values(lines))
}

func readYAML(t testing.TB, data []byte) any {
	t.Helper()
	node, err := saltconf.Parse("file", data)
	must(t, err)
	return saltconf.Value(node)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, append(options, cmpopts.EquateEmpty())...); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

type request = installers.Request

// wantRequest fills in the defaults, and leaves the files to other checks.
func wantRequest(t *testing.T, got, want request) {
	t.Helper()
	if want.Roles == nil {
		want.Roles = []string{"minion"}
	}
	if want.Settle == 0 {
		want.Settle = installers.DefaultSettle
	}
	equal(t, got, want, cmpopts.IgnoreFields(request{}, "Files"))
}

func TestRequests(t *testing.T) {
	plainDefault := strings.Replace(repo.DefaultURL, "https", "http", 1)
	for line, want := range map[string]request{
		"":                                       {},
		"-- stable 3006":                         {Version: "3006"},
		"onedir 3008.1-1 --dry-run":              {Version: "3008.1-1", DryRun: true},
		"default 3006":                           {Version: "latest"},
		"onedir_rc 3009.0rc1":                    {Version: "3009.0rc1"},
		"-M -N -D":                               {Roles: []string{"master"}},
		"-MSWLX":                                 {Roles: []string{"master", "syndic", "api", "minion", "cloud"}, NoStart: true},
		"-QN git":                                {Version: "latest", Roles: []string{"master", "minion"}, AcceptKey: true},
		"git":                                    {Method: "venv", GitRef: "master"},
		"-x python311 -g /src -aV /v git 3008":   {Method: "venv", GitRef: "3008.x", GitURL: "/src", VenvDir: "/v", Python: "python3.11"},
		"-x python3.11 stable":                   {},
		"-R mirror.test/artifactory":             {Repo: "https://mirror.test/artifactory"},
		"-rR http://mirror.test:81/a":            {Repo: "http://mirror.test:81/a"},
		"-lR https://mirror.test":                {Repo: "http://mirror.test"},
		"-l":                                     {Repo: plainDefault},
		"-r":                                     {KeepRepos: true},
		"-b":                                     {KeepRepos: true, NoDependencies: true},
		"-UI -H http://proxy.test:3128":          {UpgradeSystem: true, Insecure: true, Proxy: "http://proxy.test:3128"},
		"-p git -p 'vim  jq' -pgit":              {Packages: []string{"git", "vim", "jq"}},
		"-s 10 -s0.5":                            {Settle: time.Second / 2},
		"-s 1m":                                  {Settle: time.Minute},
		"-C -R mirror.test -p git stable 3006":   {ConfigOnly: true},
		"-CN":                                    {ConfigOnly: true, Roles: []string{}},
		"BS_UPGRADE_SYS=1 BS_INSECURE_DL=0":      {UpgradeSystem: true},
		"BS_VIRTUALENV_DIR=/a -V /b git v3007.1": {Method: "venv", GitRef: "v3007.1", VenvDir: "/b"},
		"BS_SALT_ETC_DIR=/srv/etc/":              {ConfigDir: "/srv/etc"},
		"BS_SALT_ETC_DIR=/etc/salt/":             {},
	} {
		t.Run(line, func(t *testing.T) { wantRequest(t, newMachine(t).request(line), want) })
	}
}

func TestRefusals(t *testing.T) {
	m := newMachine(t, "/srv/used/file")
	for line, want := range map[string]string{
		"stabel":                        `unknown install type "stabel"`,
		"unstable":                      "unknown install type",
		"-Mz":                           `unknown option "-z"`,
		"-é":                            `unknown option "-é"`,
		"--master x":                    `unknown option "--master"`,
		"-y":                            "was removed",
		"-M -A":                         "-A needs a value",
		"stable -M":                     "only allowed before",
		"stable 3006 extra":             "too many arguments",
		"testing 3006":                  "too many arguments",
		"stable 3005.1":                 "nothing older than 3006",
		"stable 3006.x":                 "unknown version",
		"onedir_rc":                     "exact name",
		"-NL":                           "nothing to install",
		"-MN -A m":                      "-A names",
		"BS_SALT_MASTER_ADDRESS=m -MN":  "-A names",
		"-MN -i x":                      "-i names",
		"-MN -j {}":                     "-j configures",
		"-J {}":                         "-J configures",
		"-V /v":                         "-V is only for",
		"-a git":                        "-a needs",
		"-V /srv/used git":              "already exists",
		"-x python2.7":                  "needs Python 3",
		"-s soon":                       "number of seconds",
		"-s -1":                         "number of seconds",
		"-p --allow-unauthenticated":    "not the name of a package",
		"-T /nowhere":                   "not a directory",
		"-c /nowhere":                   "does not exist",
		"-c ftp://mirror.test/conf.tgz": "-c: ",
		"-Mk /nowhere":                  "does not exist",
		"-Mk /tmp":                      "holds no minion keys",
		"-A 'm\nuser: x'":               "-A: ",
		"-i 'a\nb'":                     "cannot be a minion's id",
		"-i ../x":                       "cannot be a minion's id",
		`-j '{"a": }'`:                  "malformed at byte 7",
		`-j '{} {}'`:                    "malformed",
		`-j '["a"]'`:                    "not an object",
		"-j '" + strings.Repeat(`{"a":`, 200) + "1" + strings.Repeat("}", 200) + "'": "nested more than 100",
	} {
		m.wantError(line, want)
	}
}

func TestWarnings(t *testing.T) {
	m := newMachine(t)
	for line, want := range map[string]string{
		"-I": "-I is insecure", "-l": "-l is insecure", "-Q": "without asking", "-Q stable 3006": "-Q installs the latest",
		"-QA m": "-A has no effect", "-A ''": "value is empty", "testing": "EPEL", "latest 3006": "takes no version",
		"-r git": "sets up no package repository", "-R mirror.test git": "PIP_INDEX_URL",
		"-C -U stable": `"-U stable" has no effect`, "-c /tmp": "holds no configuration",
		"BS_CURL_ARGS=-k": "BS_CURL_ARGS has no effect", "BS_UPGRADE_SYS=true": "only 1",
		"BS_SALT_ETC_DIR=/x": "the daemons read /etc/salt",
	} {
		m.wantWarning(line, want)
	}
	if _, warnings, _ := m.try("-M -A m -i x -R mirror.test stable 3006"); warnings != "" {
		t.Errorf("a plain line warns: %s", warnings)
	}
}

func TestNoOptionIsSilentlyIgnored(t *testing.T) {
	m := newMachine(t, "/in/minion", "/keys/web1")
	values := map[rune]string{
		'A': "m", 'i': "x", 'c': "/in", 'k': "/keys", 'j': "{}", 'J': "{}", 's': "9", 'R': "r", 'p': "git",
		'H': "h", 'g': "g", 'V': "/v", 'x': "python3",
	}
	for _, kind := range []string{"stable", "git"} {
		plain := m.request("-M " + kind)
		for _, o := range options {
			if strings.ContainsRune("MhvnT", o.letter) { // The command itself acts on the last four.
				continue
			}
			name := "-" + string(o.letter)
			got, warnings, err := m.try(fmt.Sprintf("-M %s %s %s", name, values[o.letter], kind))
			if err == nil && cmp.Equal(got, plain) && !strings.Contains(warnings, name+" has no effect here: ") {
				t.Errorf("%s with %s does nothing, and does not say so", name, kind)
			}
		}
	}
}
