package saltcheck

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/internal/host"
)

func TestValuesOfTheWrongType(t *testing.T) {
	for config, want := range map[string][]string{
		"\nauth_timeout: 60s":          {`line 2: auth_timeout must be a whole number, and is the text "60s"`},
		"grains: [a]":                  {"error configuration: /etc/salt/minion, line 1: grains must be a mapping, and is a list"},
		"grains:\n# role: web":         {"error configuration: /etc/salt/minion, line 1: grains must be a mapping, and is empty"},
		"acceptance_wait_time: 10s":    {"warning configuration"},
		"master_port: '4506'":          nil,
		"master_port: default":         {"master_port must be a whole number, and is"},
		"worker_threads: five":         {"info configuration"},
		"auth_timeout: 1.5\nid: 1234":  nil,
		"auth_timeout: sdb://a/b":      nil,
		"auth_timeout:\ngrains: []":    nil,
		"mysql.port: a\nsite_own: [b]": nil,
	} {
		t.Run(config, func(t *testing.T) {
			s := fakeMachine{files: map[string]string{"/etc/salt/minion": config}}
			wantIssues(t, s.setup(t, Request{}), (*Setup).CheckConfiguration, want...)
		})
	}
}

func TestTheGrainsFile(t *testing.T) {
	for grains, want := range map[string][]string{
		"":                     nil,
		"role: web\nrole: db":  nil,
		"role: web\nrack: [4":  {"error configuration: Salt cannot use /etc/salt/grains, line 2: not valid YAML"},
		"- role: web\n- b: c":  {"Salt cannot use /etc/salt/grains, line 1"},
		"role: web\r\nrack: 4": nil,
	} {
		s := fakeMachine{files: map[string]string{"/etc/salt/grains": grains}}
		wantIssues(t, s.setup(t, Request{}), (*Setup).CheckConfiguration, want...)
	}
}

// stranger owns none of a test's files, and is in none of their groups.
var stranger = host.User{Name: "salt", UID: 54321, GID: 54321, Home: "/home/salt"}

func chmodAll(t *testing.T, h *host.Host, modes map[string]os.FileMode) {
	t.Helper()
	for path, mode := range modes {
		if err := os.Chmod(h.Path(path), mode); err != nil {
			t.Fatal(err)
		}
	}
}

func TestWhatADaemonsUserMustReadAndWrite(t *testing.T) {
	const cache, keys, log = "/var/cache/salt/master", "/etc/salt/pki/master", "/var/log/salt/master"
	type modes = map[string]os.FileMode
	for name, c := range map[string]struct {
		startsAsRoot bool
		modes        modes
		want         []string
	}{
		"healthy":                     {},
		"as the rpms leave it":        {startsAsRoot: true, modes: modes{"/etc/salt/master": 0o640}},
		"the main file, as the user":  {modes: modes{"/etc/salt/master": 0o640}, want: []string{"cannot read /etc/salt/master"}},
		"a drop-in":                   {startsAsRoot: true, modes: modes{"/etc/salt/master.d/a.conf": 0o600}, want: []string{"a.conf"}},
		"the key":                     {startsAsRoot: true, modes: modes{keys + "/master.pem": 0o400}, want: []string{"master.pem"}},
		"a key that it does not use":  {modes: modes{keys + "/old.pem": 0o400}},
		"what a start as root mends":  {startsAsRoot: true, modes: modes{log: 0o600, cache: 0o755}},
		"the log":                     {modes: modes{log: 0o644}, want: []string{"cannot write to " + log}},
		"the way to the log":          {startsAsRoot: true, modes: modes{"/var/log/salt": 0o750}, want: []string{"cannot enter"}},
		"the cache, and its jobs too": {modes: modes{cache: 0o755, cache + "/jobs": 0o755}, want: []string{"cannot write to " + cache}},
		"the jobs":                    {modes: modes{cache + "/jobs": 0o755}, want: []string{"cannot write to " + cache + "/jobs"}},
		"the sockets":                 {modes: modes{"/var/run/salt/master": 0o755}, want: []string{"write to /var/run/salt/master"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := fakeMachine{files: map[string]string{},
				answers: map[string]string{"show salt-master": "LoadState=loaded\nActiveState=failed\n"}}
			for _, path := range []string{"/etc/salt/master", "/etc/salt/master.d/a.conf", log, cache + "/jobs/a", "/var/run/salt/master/a",
				keys + "/master.pem", keys + "/master.pub", keys + "/old.pem"} {
				s.files[path] = ""
			}
			setup := s.setup(t, Request{})
			chmodAll(t, setup.host, modes{log: 0o666, cache: 0o777, cache + "/jobs": 0o777, "/var/run/salt/master": 0o777})
			chmodAll(t, setup.host, c.modes)
			wantIssues(t, setup, func(setup *Setup, ctx context.Context) ([]check.Issue, error) {
				return accessCheck{setup, setup.host, setup.daemons()[0], daemonAccount{stranger, c.startsAsRoot}}.faults(ctx), nil
			}, c.want...)
		})
	}
}

func TestAUnitThatNamesAnotherUser(t *testing.T) {
	s := fakeMachine{files: map[string]string{"/etc/salt/minion": "user: root"},
		answers: map[string]string{"show salt-minion": unitRunning + "User=54321\n"}}
	setup := s.setup(t, Request{})
	if _, fault := setup.accountOf(setup.daemons()[0]); fault == nil || !strings.Contains(fault.Summary, "cannot change to the user root") {
		t.Errorf("got %+v", fault)
	}
}

func TestGitKeys(t *testing.T) {
	const gitfs, closed, open = "fileserver_backend: [git]\n", "/etc/salt/closed", "/etc/salt/open"
	const home = "/home/salt/.ssh/id_ed25519"
	for config, want := range map[string][]string{
		gitfs + "gitfs_remotes: ['git@h:s.git']\ngitfs_privkey: " + closed:                         {"cannot read the gitfs key " + closed},
		gitfs + "gitfs_remotes: ['git@h:s.git']\ngitfs_privkey: " + open:                           nil,
		gitfs + "gitfs_remotes: ['https://h/s.git']\ngitfs_privkey: " + closed:                     nil,
		"gitfs_remotes: ['git@h:s.git']\ngitfs_privkey: " + closed:                                 nil,
		gitfs + "gitfs_remotes: [{'ssh://h/s': [privkey: /gone]}]\ngitfs_privkey: " + open:         {"The gitfs key /gone does not exist"},
		gitfs + "gitfs_remotes: ['ssh://h/s']":                                                     {"cannot read the gitfs key " + home},
		"ext_pillar: [git: [{'main git@h:p': [privkey: " + open + ", pubkey: " + closed + "]}]]\n": {"the git_pillar key " + closed},
	} {
		t.Run(config, func(t *testing.T) {
			s := fakeMachine{files: map[string]string{"/etc/salt/master": config, closed: "", open: "", home: ""},
				answers: map[string]string{"show salt-master": unitRunning}}
			setup := s.setup(t, Request{})
			chmodAll(t, setup.host, map[string]os.FileMode{closed: 0o600, home: 0o600})
			wantIssues(t, setup, func(setup *Setup, ctx context.Context) (issues []check.Issue, _ error) {
				for _, prefix := range []string{"gitfs", "git_pillar"} {
					issues = append(issues, gitKeyFaults(ctx, setup.host, setup.daemons()[0], stranger, prefix)...)
				}
				return issues, nil
			}, want...)
		})
	}
}

func TestGitCLIIsAProviderAndNoLibrary(t *testing.T) {
	s := fakeMachine{answers: map[string]string{"show salt-master": unitRunning}, files: map[string]string{
		"/etc/salt/master": "fileserver_backend: [gitfs]\ngitfs_provider: GitCLI\ngitfs_remotes: ['https://h/s']\n",
	}}
	if features := s.setup(t, Request{}).configuredFeatures(); len(features) > 0 {
		t.Errorf("got %+v", features)
	}
	wantIssues(t, s.setup(t, Request{}), (*Setup).CheckConfiguration, "needs the program git")
	s.files["/usr/bin/git"] = ""
	wantIssues(t, s.setup(t, Request{}), (*Setup).CheckConfiguration)
}
