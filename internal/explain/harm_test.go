package explain

import (
	"flag"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"pgregory.net/rapid"
)

// The test in this file makes a machine up, writes the log that the machine would write, and holds each command of
// explain against the truth about that machine. It uses none of the package's patterns and none of its tables.

// install is one Python on the made-up machine.
type install struct {
	// kind is "system", "onedir", "venv", "conda" or "prefix". A prefix is any other directory with a bin/ and a lib/.
	kind, root string
	// onlyVenv is true when the directory holds a venv and nothing else, so that nothing else moves with it.
	onlyVenv bool
}

func drawInstall(t *rapid.T) install {
	name := rapid.SampledFrom([]string{"app", "salt", "deploy", "secondary", "my app", "-rf", "environment",
		"venv-docs", "a$b"}).Draw(t, "name")
	account := rapid.SampledFrom([]string{"me", "venv", "env", "conda", "salt"}).Draw(t, "account")
	home := rapid.SampledFrom([]string{"/root", "/home/" + account, "/usr/home/" + account, "/Users/" + account}).Draw(t, "home")
	parent := rapid.SampledFrom([]string{home, "/opt", "/srv", "/var/lib", "/srv/" + name}).Draw(t, "parent")
	return rapid.SampledFrom([]install{
		{kind: "system", root: "/usr"},
		{kind: "onedir", root: "/opt/saltstack/salt"},
		{kind: "prefix", root: parent},
		{kind: "prefix", root: home + "/.local"},
		{kind: "prefix", root: parent + "/venv/.."},
		{kind: "venv", root: parent + "/" + name},
		{kind: "venv", root: parent + "/venv", onlyVenv: true},
		{kind: "venv", root: parent + "/.venv", onlyVenv: true},
		{kind: "venv", root: home + "/.local/pipx/venvs/salt", onlyVenv: true},
		{kind: "conda", root: parent + "/miniconda3"},
		{kind: "conda", root: parent + "/micromamba/envs/" + name},
		{kind: "conda", root: parent + "/envs/" + name},
	}).Draw(t, "install")
}

func (in install) site() string {
	if in.kind == "system" {
		return "/usr/lib/python3/dist-packages"
	}
	return in.root + "/lib/python3.11/site-packages"
}

// library is a module with the names that really install it. A private module has none.
type library struct {
	module, project, debian string
	bundled                 bool
}

var libraries = []library{
	{"yaml", "PyYAML", "python3-yaml", true}, {"zmq", "pyzmq", "python3-zmq", true}, {"jinja2", "Jinja2", "python3-jinja2", true},
	{"pymysql", "PyMySQL", "python3-pymysql", false}, {"pygit2", "pygit2", "python3-pygit2", false},
	{module: "backup_lib"}, {module: "corp"}, {module: "apache_module"}, {module: "ConfigParser"}, {module: "ssl"},
}

// machine is the truth behind a log.
type machine struct {
	install
	log        strings.Builder
	missing    []library
	saltBroken bool
	venvBroken bool
	// hiding lists the folders that hide another copy of themselves, and masked the masked units.
	hiding, masked []string
}

func (m *machine) frame(file, source string) {
	fmt.Fprintf(&m.log, "  File \"%s\", line 3, in <module>\n    %s\n", file, source)
}

func (m *machine) lacks(l library) {
	m.missing = append(m.missing, l)
	fmt.Fprintf(&m.log, "ModuleNotFoundError: No module named '%s'\n", l.module)
}

// faults each break the machine in one way, and log it.
var faults = []func(*machine, library){
	func(m *machine, l library) { // A script of the user's lacks a library.
		m.frame(m.root+"/bin/backup", "import "+l.module)
		m.lacks(l)
	},
	func(m *machine, l library) { // Salt's core lacks a library.
		m.saltBroken = true
		m.frame(m.root+"/bin/salt-call", "from salt.scripts import salt_call")
		m.frame(m.site()+"/salt/utils/files.py", "import "+l.module)
		m.lacks(l)
	},
	func(m *machine, l library) { // A custom module lacks a library.
		fmt.Fprintf(&m.log, "  File \"%s/salt/loader/lazy.py\", line 7, in _load_module\n", m.site())
		m.frame("/var/cache/salt/minion/extmods/modules/site.py", "import "+l.module)
		m.lacks(l)
	},
	func(m *machine, _ library) { // The launcher's Python has no Salt.
		m.venvBroken, m.saltBroken = true, true
		m.frame(m.root+"/bin/salt-minion", "from salt.scripts import salt_minion")
		m.log.WriteString("ModuleNotFoundError: No module named 'salt'\n")
	},
	func(m *machine, _ library) {
		m.venvBroken = true
		fmt.Fprintf(&m.log, "bash: %[1]s/bin/salt: %[1]s/bin/python3: bad interpreter: No such file or directory\n", m.root)
	},
	func(m *machine, _ library) {
		m.venvBroken = true
		fmt.Fprintf(&m.log, "%s/bin/python3: error while loading shared libraries: libpython3.11.so.1.0: cannot open "+
			"shared object file\n", m.root)
	},
	func(m *machine, l library) { // pip's copy is broken. Only what Salt needs has another copy beneath it.
		folder := "/usr/local/lib/python3.11/dist-packages/" + l.module
		importer := "/usr/bin/report"
		if l.bundled {
			importer = m.site() + "/salt/utils/files.py"
		}
		if (l.bundled && m.kind == "system") || l.module == "ssl" {
			m.hiding = append(m.hiding, folder)
		}
		m.frame(importer, "import "+l.module)
		m.frame(folder+"/__init__.py", "from . import old")
		m.log.WriteString("ImportError: cannot import name 'old'\n")
	},
	func(m *machine, l library) { // The metadata asks for another version.
		m.missing = append(m.missing, l)
		m.frame(m.site()+"/pkg_resources/__init__.py", "resolve()")
		fmt.Fprintf(&m.log, "pkg_resources.VersionConflict: (%[1]s 1.0 (%s), Requirement.parse('%[1]s>=2'))\n", l.module, m.site())
	},
	func(m *machine, _ library) {
		m.missing = append(m.missing, libraries[3])
		m.log.WriteString("'mysql' __virtual__ returned False: No python mysql client installed.\n")
	},
	func(m *machine, _ library) { m.log.WriteString("'docker.pss' is not available.\n") },
	func(m *machine, _ library) { m.log.WriteString("sudo: salt-key: command not found\n") },
	func(m *machine, _ library) {
		m.log.WriteString("Could not access /etc/salt/pki. Path does not exist.\n")
	},
	func(m *machine, _ library) {
		m.log.WriteString("  Loaded: masked (Reason: Unit nginx.service is masked.)\n")
	},
	func(m *machine, _ library) {
		m.masked = append(m.masked, "salt-master")
		m.log.WriteString("Failed to start salt-master.service: Unit salt-master.service is masked.\n")
	},
}

// onlyLooks reports whether a command leaves the machine as it is. saltup's repairs go by what they find there.
func onlyLooks(args []string) bool {
	return slices.Contains([]string{"cat", "ls", "namei", "journalctl"}, args[0]) || slices.Contains(args, "--dry-run") ||
		(args[0] == "saltup" && args[1] == "doctor") || (args[0] == "systemctl" && args[1] == "list-unit-files")
}

// isRight reports whether a command that changes the machine mends what is really broken, and touches nothing else.
func (m *machine) isRight(args []string) bool {
	root, last := path.Clean(m.root), args[len(args)-1]
	is := func(want ...string) bool { return slices.Equal(args, want) }
	installs := func(name func(library) string) bool {
		return slices.ContainsFunc(m.missing, func(l library) bool {
			project, _, _ := strings.Cut(last, ">=")
			return l.project != "" && strings.EqualFold(name(l), project) && (m.kind != "onedir" || !l.bundled)
		})
	}
	project := func(l library) string { return l.project }
	switch {
	case is("mv", root, root+".old"), is("python3", "-m", "venv", root):
		return m.onlyVenv && m.venvBroken
	case is("pipx", "reinstall", "salt"):
		return strings.HasSuffix(root, "/pipx/venvs/salt") && m.venvBroken
	case args[0] == "mv":
		return slices.Contains(m.hiding, args[1]) && last == args[1]+".hidden"
	case is("systemctl", "unmask", last):
		return slices.Contains(m.masked, last)
	case is("apt-get", "install", last):
		// A user's site belongs to the system's Python.
		return (m.kind == "system" || path.Base(root) == ".local") && installs(func(l library) string { return l.debian })
	case is(root+"/bin/python", "-m", "pip", "install", last):
		// A prefix with a Python of its own cannot be told from a venv, and takes the same command.
		return (m.kind == "venv" || m.kind == "prefix") && installs(project)
	case is("conda", "install", "--prefix", root, last):
		return m.kind == "conda" && installs(project)
	case is("salt-pip", "install", last):
		return m.kind == "onedir" && !m.saltBroken && installs(project)
	case is(root+"/bin/python3", "-m", "pip", "install", "--target", root+"/extras-3.11", last):
		return m.kind == "onedir" && installs(project)
	}
	return false
}

// steadyRapid makes a property test try the same cases on every run, unless -rapid.seed is given.
func steadyRapid() {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
}

func TestNoCommandGoesBeyondTheEvidence(t *testing.T) {
	steadyRapid()
	changes := map[string]bool{}
	logsInACheck := 10
	if testing.Short() {
		// rapid then makes a fifth of its checks, which would be too few logs to reach every command.
		logsInACheck *= 5
	}
	rapid.Check(t, func(t *rapid.T) {
		for range logsInACheck {
			m := &machine{install: drawInstall(t)}
			m.log.WriteString(rapid.SampledFrom([]string{"", "dist: debian 12\n",
				"salt-minion.service - The Salt Minion\n"}).Draw(t, "start"))
			for range rapid.IntRange(1, 3).Draw(t, "faults") {
				m.log.WriteString("Traceback (most recent call last):\n")
				faults[rapid.IntRange(0, len(faults)-1).Draw(t, "fault")](m, rapid.SampledFrom(libraries).Draw(t, "library"))
			}
			screen := rapid.SampledFrom([]wrapper{terminal, pager, mail}).Draw(t, "screen")
			log := screen.apply(m.log.String(), rapid.OneOf(rapid.Just(1000), rapid.IntRange(60, 130)).Draw(t, "width"))
			findings, err := Read(strings.NewReader(log))
			if err != nil {
				t.Fatal(err)
			}
			for _, f := range findings {
				for _, command := range f.Commands {
					args, err := shellquote.Split(command)
					if err != nil || (!onlyLooks(args) && !m.isRight(args)) {
						t.Fatalf("on %+v, %s is not established by:\n%s", m.install, command, log)
					}
					changes[path.Base(args[0])] = true
				}
			}
		}
	})
	// An explain that prints nothing would pass too.
	for _, program := range []string{"mv", "pipx", "apt-get", "python", "conda", "salt-pip", "systemctl"} {
		if !changes[program] {
			t.Errorf("no log led to a command of %s", program)
		}
	}
}
