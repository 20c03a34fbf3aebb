package bootstrap

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/detect"
	"github.com/saltup/saltup/installers"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/salt"
)

// translation holds the state while a Command is turned into an installers.Request.
type translation struct {
	Command
	h        *host.Host
	platform detect.Platform
	request  installers.Request
	// etcDir is Salt's configuration directory.
	etcDir string
}

// Request says what the command line asks of this machine, with a warning for
// each option that is dangerous or has no effect. It reads the files that the
// options name, and changes nothing.
func (c Command) Request(ctx context.Context, h *host.Host, platform detect.Platform) (installers.Request, []string, error) {
	t := &translation{Command: c, h: h, platform: platform, etcDir: salt.ConfigDir(platform.OS)}
	t.warnings = slices.Clone(c.warnings)
	// The files come last, since they may have to be downloaded.
	for _, read := range []func() error{
		t.readType, t.readSwitches, t.readSettle, t.readVenv, t.readRepository, t.readPackages, t.readDirectories,
		func() error { return t.readFiles(ctx) },
	} {
		if err := read(); err != nil {
			return installers.Request{}, nil, err
		}
	}
	if c.has('C') {
		t.dropInstall()
	}
	return t.request, t.warnings, nil
}

// OptionNames maps the fields that the package installers names in its messages to the script's options for them.
func OptionNames() map[string]string {
	return map[string]string{
		"Request.Repo": "-R", "Request.Python": "-x", "Request.GitURL": "-g", "Request.VenvDir": "-V", "Request.NoStart": "-X",
		"Request.Master": "-A", "Request.ID": "-i", "Request.Settle": "-s", "File.Overwrite": "-F",
	}
}

func (t *translation) warn(format string, args ...any) {
	t.warnings = append(t.warnings, fmt.Sprintf(format, args...))
}

func (t *translation) warnOfNoEffect(what, why string) { t.warn("%s", noEffect(what, why)) }

func (t *translation) readSwitches() error {
	r := &t.request
	if t.has('Q') {
		t.warn("-Q starts a master that listens on every address, and accepts this machine's minion key without asking: " +
			"use it for trying Salt, not on an open network")
		if r.GitRef != "" || (r.Version != "" && r.Version != "latest") {
			t.warnOfNoEffect(fmt.Sprintf("%q", strings.Join(t.words, " ")), "-Q installs the latest release")
		}
		if t.has('N') {
			t.warnOfNoEffect("-N", "-Q always installs a minion")
		}
		r.Version, r.Method, r.GitRef, r.AcceptKey = "latest", "", "", true
	}
	if err := t.check(r.GitRef != ""); err != nil {
		return err
	}
	for _, role := range []struct {
		name   string
		wanted bool
	}{
		{salt.Master, t.has('M') || t.has('Q')}, {salt.Syndic, t.has('S')}, {salt.API, t.has('W')},
		{salt.Minion, t.minion()}, {salt.Cloud, t.has('L')},
	} {
		if role.wanted {
			r.Roles = append(r.Roles, role.name)
		}
	}
	r.DryRun, r.NoStart = t.DryRun, t.has('X')
	r.UpgradeSystem, r.NoDependencies = t.has('U'), t.has('b')
	for _, o := range options {
		switch name := "-" + string(o.letter); {
		case !t.has(o.letter):
		case o.whyIgnored != "":
			t.warnOfNoEffect(name, o.whyIgnored)
		case o.value != "" && o.letter != 'p' && t.value(o.letter) == "":
			t.warnOfNoEffect(name, "its value is empty")
		}
	}
	return nil
}

func (t *translation) readSettle() error {
	t.request.Settle = installers.DefaultSettle
	value := t.value('s')
	if value == "" {
		return nil
	}
	// The script hands the value to sleep, which also takes a unit.
	settle, err := time.ParseDuration(value + "s")
	if last := value[len(value)-1]; last > '9' {
		settle, err = time.ParseDuration(value)
	}
	if err != nil || settle < 0 {
		return fmt.Errorf("-s takes a number of seconds, not %q", value)
	}
	t.request.Settle = settle
	return nil
}

var pythonName = regexp.MustCompile(`^python(\d)\.?(\d*)`)

func (t *translation) readVenv() error {
	r := &t.request
	if r.GitRef != "" {
		r.GitURL = t.value('g')
	} else if t.value('g') != "" {
		t.warnOfNoEffect("-g", "it is only for the install type git")
	}
	if dir := t.value('V'); dir != "" {
		var err error
		if r.VenvDir, err = filepath.Abs(dir); err != nil {
			return fmt.Errorf("-V: %w", err)
		}
		entries, _ := t.h.ReadDir(r.VenvDir)
		if record, _ := salt.ReadRecord(t.h); len(entries) > 0 && record.Dir != r.VenvDir {
			return fmt.Errorf("-V: %s already exists, and saltup did not make it: name a new directory", r.VenvDir)
		}
	}
	python := t.value('x')
	m := pythonName.FindStringSubmatch(filepath.Base(python))
	switch {
	case python == "":
	case m == nil || m[1] != "3":
		return fmt.Errorf("-x %s: Salt needs Python 3, named as in python3, python311 or python3.11", python)
	case r.GitRef == "" && t.platform.Method != salt.Venv:
		t.warnOfNoEffect("-x", "Salt's packages and onedirs come with their own Python")
	case python == "python3"+m[2] && m[2] != "" && t.h.LookPath(python) == "":
		// A name such as python311 is that of a package. The program is nearly always python3.11.
		r.Python = "python3." + m[2]
	default:
		r.Python = python
	}
	return nil
}

func (t *translation) readRepository() error {
	r := &t.request
	r.Proxy, r.Insecure = t.value('H'), t.has('I')
	if r.Insecure {
		t.warn("-I is insecure: TLS certificates are not checked, so anyone on the network path can replace what is installed as root")
	}
	r.Repo = t.value('R')
	// In the script -R implies -r, but the repository that -R names is still set up.
	r.KeepRepos = r.Repo == "" && (t.has('r') || t.has('b'))
	switch method := cmp.Or(r.Method, t.platform.Method); {
	case method == salt.Venv && (r.Repo != "" || t.has('l')):
		t.warnOfNoEffect("Salt's repository (-R, -l)", "a virtual environment comes from git and pip's index; use -g and PIP_INDEX_URL")
	case t.has('r') && method != salt.Package:
		t.warnOfNoEffect("-r", "the "+method+" method sets up no package repository")
	case t.has('r') && r.Repo != "":
		t.warnOfNoEffect("-r", "the repository of -R is set up, and saltup never adds another")
	}
	if r.Repo != "" && !strings.Contains(r.Repo, "://") {
		r.Repo = "https://" + r.Repo
	}
	if !t.has('l') {
		return nil
	}
	t.warn("-l is insecure: the repository is reached by plain http, so anyone on the network path can replace a onedir, " +
		"or the signing key of a mirror")
	if r.Repo == "" {
		r.Repo = repo.DefaultURL
	}
	if rest, ok := strings.CutPrefix(r.Repo, "https://"); ok {
		r.Repo = "http://" + rest
	}
	return nil
}

func (t *translation) readPackages() error {
	// The script splits each value into words, and people rely on it.
	for _, name := range strings.Fields(strings.Join(t.given['p'], " ")) {
		if err := pkgmgr.CheckName(name); err != nil {
			return fmt.Errorf("-p: %w", err)
		}
		if !slices.Contains(t.request.Packages, name) {
			t.request.Packages = append(t.request.Packages, name)
		}
	}
	return nil
}

func (t *translation) readDirectories() error {
	if t.TempDir != "" {
		if info, err := t.h.Stat(t.TempDir); err != nil || !info.IsDir() {
			return fmt.Errorf("-T: %s is not a directory: make it, or name another", t.TempDir)
		}
	}
	if t.configDir == "" || filepath.Clean(t.configDir) == t.etcDir {
		return nil
	}
	dir, err := filepath.Abs(t.configDir)
	if err != nil {
		return fmt.Errorf("BS_SALT_ETC_DIR: %w", err)
	}
	t.warn("BS_SALT_ETC_DIR puts the files in %s, but the daemons read %s unless they are started with -c", dir, t.etcDir)
	t.etcDir, t.request.ConfigDir = dir, dir
	return nil
}

// dropInstall reduces the request to what -C uses. The other options only cause a
// warning, because Vagrant sends its whole command line again with -C.
func (t *translation) dropInstall() {
	var unused []string
	for _, letter := range "RrbpUgVx" {
		if t.has(letter) {
			unused = append(unused, "-"+string(letter))
		}
	}
	if unused = append(unused, t.words...); len(unused) > 0 {
		t.warnOfNoEffect(fmt.Sprintf("%q", strings.Join(unused, " ")), "-C installs nothing")
	}
	r := t.request
	t.request = installers.Request{
		ConfigOnly: true, Roles: r.Roles, ConfigDir: r.ConfigDir, Files: r.Files, AcceptKey: r.AcceptKey,
		NoStart: r.NoStart, Settle: r.Settle, DryRun: r.DryRun,
	}
}
