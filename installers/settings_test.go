package installers

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/saltconf"
)

// told applies a request, and returns whether that changed anything, and all that the user was told.
func (c configured) told(req Request) (changed bool, all string) {
	c.t.Helper()
	req.ConfigOnly, req.Root = true, c.Root
	change, err := Install(c.t.Context(), req)
	if err != nil {
		c.t.Fatal(err)
	}
	result, err := change.Plan.Apply(c.t.Context(), nil)
	if err != nil {
		c.t.Fatal(err)
	}
	return result.Changed, fmt.Sprint(change.Plan.Notes, change.Plan.Warnings, change.Findings, result.Steps)
}

func (c configured) wantTold(req Request, texts ...string) {
	c.t.Helper()
	_, all := c.told(req)
	for _, text := range texts {
		if !strings.Contains(all, text) {
			c.t.Errorf("want %q in %s", text, all)
		}
	}
}

func (c configured) wantValue(role, key, want string) {
	c.t.Helper()
	value, _ := saltconf.Read(c.Host, "/etc/salt", role).Get(key)
	if got := saltconf.Inline(value); got != want {
		c.t.Errorf("the %s's %s is %s, want %s", role, key, got, want)
	}
}

func TestSettingsAreKeptAndTakenBack(t *testing.T) {
	c := configured{host.New(t.TempDir()), t}
	req := Request{
		Roles: []string{"master,minion"}, MasterFinger: strings.Repeat("1A", 32),
		Settings: []string{"log_level=info", "master:auto_accept=True", "saltenv=1.10", "foo=1", "foo_02=2", "grains={rack: {row: 4}}"},
		Grains:   []string{"roles=[web, db]", "note=a: b # c", "user=nobody"},
	}
	c.told(req)
	if changed, _ := c.told(req); changed {
		t.Error("a second run changed something")
	}
	c.told(Request{Grains: []string{"roles=[web]"}, Settings: []string{"foo=3"}})
	c.wantValue("minion", "grains", `{note: "a: b # c", rack: {row: 4}, roles: [web], user: nobody}`)
	c.wantValue("minion", "saltenv", `"1.10"`)
	c.wantValue("minion", "foo_02", "2")
	c.wantValue("minion", "master_finger", `"`+strings.Repeat("1a:", 31)+`1a"`)
	c.wantValue("master", "auto_accept", "true")

	back := Request{Roles: req.Roles, RemoveSettings: []string{"foo", "master:auto_accept"}, RemoveGrains: []string{"note", "rack", "user"}}
	c.told(back)
	c.wantValue("minion", "grains", "{roles: [web]}")
	c.wantValue("minion", "foo", "null")
	c.wantValue("master", "auto_accept", "null")
	if changed, all := c.told(back); changed || !strings.Contains(all, "nothing to take back") {
		t.Errorf("a second removal: %v, %s", changed, all)
	}
	inventory, err := describe(t.Context(), c.Host)
	if got := fmt.Sprint(inventory.Grains, len(inventory.Settings), err); got != "[{minion roles [web] "+
		"/etc/salt/minion.d/99-saltup_grain-roles.conf}] 4 <nil>" {
		t.Errorf("the status has %s", got)
	}
}

func TestTheUsersOwnSettingsArePointedOut(t *testing.T) {
	c := configured{host.New(t.TempDir()), t}
	c.write("/etc/salt/minion", "log_level: debug\ngrains: {old: 1}\n")
	c.write("/etc/salt/grains", "env: test\n")
	c.write("/etc/salt/minion.d/zz.conf", "multiprocessing: False\nmodule_dirs: [/a]\n")
	c.wantTold(Request{Settings: []string{"log_level=info", "multiprocessing=True", "module_dirs=[/b]"}, Grains: []string{"env=prod"}},
		"/etc/salt/minion, line 1 sets the minion's log_level to debug. The new value overrides",
		"zz.conf, line 1 sets the minion's multiprocessing to false, which will override", "Your own setting wins",
		"Salt merges the two", "/etc/salt/grains, line 1 sets the grain env to test", "line 2 (old) stop counting")

	const ours = "/etc/salt/minion.d/99-saltup-log_level.conf"
	c.write(ours, "log_level: trace\n")
	c.wantTold(Request{RemoveSettings: []string{"log_level"}}, ours+", line 1 still sets")
	c.told(Request{Settings: []string{"log_level=error"}})
	c.wantValue("minion", "log_level", "error")
	if !c.Exists(ours) || c.ReadText(ours) != "log_level: trace\n" {
		t.Error("the edited file was changed")
	}
}

func TestMistakenSettingsAreWarnedOf(t *testing.T) {
	c := configured{host.New(t.TempDir()), t}
	c.wantTold(Request{
		Settings: []string{"log_levl=info", "wibble=1", "master_port=soon", "worker_threads=5"}, Grains: []string{"release=1.10"},
		MasterFinger: strings.Repeat("ab", 16),
	}, "Did you mean log_level?", "no setting named wibble", "is text, and Salt expects a whole", "give master:worker_threads",
		"as the number 1.1", "no fingerprint by sha256")
	if _, all := c.told(Request{Settings: []string{"mysql.host=db", "tcp_keepalive=False"}}); strings.Contains(all, "no setting") {
		t.Errorf("a false warning in %s", all)
	}
}

func TestSecretSettingsStayPrivate(t *testing.T) {
	c := configured{host.New(t.TempDir()), t}
	c.write("/etc/salt/minion", "mysql.pass: hunter1\n")
	req := Request{
		Settings: []string{"mysql.pass=hunter2", "vault={auth: {token: hunter2}}", "source=https://me:hunter2@host.test/"},
		Grains:   []string{"api_key=hunter2"},
	}
	_, all := c.told(req)
	inventory, _ := describe(t.Context(), c.Host)
	if all += fmt.Sprint(inventory); strings.Contains(all, "hunter") {
		t.Errorf("a secret is shown in %s", all)
	}
	for _, path := range append(c.Glob("/etc/salt/minion.d/*"), c.Glob("/var/lib/saltup/*.json")...) {
		if info, _ := os.Stat(c.Path(path)); strings.Contains(c.ReadText(path), "hunter2") && info.Mode().Perm() != 0o600 {
			t.Errorf("%s has the mode %s", path, info.Mode())
		}
	}
	c.wantValue("minion", "mysql.pass", "hunter2")
	if changed, _ := c.told(req); changed {
		t.Error("a second run changed something")
	}
	other := configured{host.New(t.TempDir()), t}
	other.told(req)
	if path := "/etc/salt/minion.d/99-saltup-mysql.pass.conf"; other.ReadText(path) == c.ReadText(path) {
		t.Error("the file's digest depends on the secret alone")
	}
}

func TestAMasterEndsMasterless(t *testing.T) {
	c := configured{host.New(t.TempDir()), t}
	c.told(Request{Masterless: true})
	if !saltconf.Read(c.Host, "/etc/salt", "minion").Masterless() {
		t.Error("it is not masterless")
	}
	c.told(Request{Master: "salt.test"})
	c.wantValue("minion", "file_client", "null")
	c.wantValue("minion", "master_type", "null")
}

func TestWrongSettingsAreRefused(t *testing.T) {
	for want, req := range map[string]Request{
		"has no value":         {Settings: []string{"log_level"}},
		`"../x" is not a name`: {Settings: []string{"../x=1"}},
		`"pass:…" is not a`:    {Settings: []string{"pass: hunter2"}},
		"is a mapping":         {Grains: []string{"rack:row=4"}},
		"both set the minion":  {Settings: []string{"master=a"}, Master: "b"},
		"not a master's":       {Settings: []string{"master=a b"}},
		"sets and removes":     {Grains: []string{"a=1"}, RemoveGrains: []string{"a"}},
		"Request.User root":    {RemoveSettings: []string{"user"}},
		"salt-key -F":          {MasterFinger: "ab:cd"},
		"name of an account":   {User: "-r"},
		"without a master":     {Masterless: true, Master: "a"},
		"a proxy's service":    {Proxies: []string{"a/b"}},
		"needs the id":         {Roles: []string{"proxy"}},
		"add master to":        {Settings: []string{"master:timeout=5"}},
		"grains are a minion":  {Roles: []string{"master"}, Grains: []string{"a=1"}},
	} {
		req.Root, req.ConfigOnly = t.TempDir(), true
		_, err := Install(t.Context(), req)
		if _, wrong := errors.AsType[*UsageError](err); !wrong || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", req, err, want)
		}
	}
}

func TestAccountsAreMadeWithThePlatformsTool(t *testing.T) {
	for want, c := range map[string]struct{ os, tool, groups string }{
		"[[useradd --system --no-create-home --home-dir /var/lib/salt/ops --shell /bin/false --comment Salt --user-group ops]]": {
			tool: "useradd"},
		"[[useradd --system --no-create-home --home-dir /var/lib/salt/ops --shell /bin/false --comment Salt --gid ops ops]]": {
			tool: "useradd", groups: "ops:x:5:\n"},
		"[[addgroup -S ops] [adduser -S -D -H -h /var/lib/salt/ops -s /bin/false -g Salt -G ops ops]]": {tool: "adduser"},
		"[[pw useradd -n ops -c Salt -d /var/db/salt/ops -s /usr/sbin/nologin -h -]]":                  {os: "freebsd", tool: "pw"},
		"[]": {tool: "nothing"},
	} {
		image := configured{host.New(t.TempDir()), t}
		image.write("/etc/group", c.groups)
		image.write("/usr/sbin/"+c.tool, "")
		m := &machine{h: image.Host}
		m.platform.OS = c.os
		err := os.Chmod(image.Path("/usr/sbin/"+c.tool), 0o755)
		if got := fmt.Sprint(m.accountCommands("ops")); got != want || err != nil {
			t.Errorf("got %s, want %s: %v", got, want, err)
		}
	}
}
