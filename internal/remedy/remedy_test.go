package remedy

import (
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/salt"
)

func TestPackageNames(t *testing.T) {
	for _, c := range [][4]string{
		{"zmq.eventloop", "debian", "3.11", "python3-zmq"},
		{"zmq", "arch", "3.13", "python-pyzmq"},
		{"zmq", "freebsd", "3.11.9", "py311-pyzmq"},
		{"pip", "freebsd", "2", "py27-pip"},
		{"yaml", "rhel", "3.9", "python3-pyyaml"},
		{"yaml", "alpine", "3.12", "py3-yaml"},
		{"yaml", "debian", "2.7", "python-yaml"},
		{"dateutil", "arch", "", "python-dateutil"},
		{"ansible", "debian", "", "ansible-core"},
		{"looseversion", "debian", "3.11.2", ""},
		{"looseversion", "debian", "3.13", "python3-looseversion"},
		{"not_listed", "debian", "", "python3-not-listed"},
		{"libcloud", "freebsd", "3.11", "py311-libcloud"},
		{"saltext_vault", "debian", "3.11", ""},
		{"yaml", "gentoo", "3.12", ""},
	} {
		if got := ByModule(c[0]).Package(Target{Family: c[1], PythonVersion: c[2]}); got != c[3] {
			t.Errorf("%q: got %q", c, got)
		}
	}
}

func TestTheTableIsSound(t *testing.T) {
	for _, l := range libraries() {
		for family := range l.packages {
			if _, ok := families[family]; !ok && family != "conda" {
				t.Errorf("%s names the unknown family %q", l.Module, family)
			}
		}
		if got := ByModule(l.Module); got.Project != l.Project {
			t.Errorf("%s is hidden by the row of %s", l.Module, got.Module)
		}
	}
	for project, module := range map[string]string{"pyyaml": "yaml", "Importlib_Metadata": "importlib_metadata", "setuptools": "setuptools"} {
		if got := ByProject(project); got.Module != module || !got.Known {
			t.Errorf("%s: got %+v", project, got)
		}
	}
	for _, need := range salt.Needs(salt.LooseVersion("3008")) {
		if !ByModule(need.Module).Known {
			t.Errorf("Salt needs %s, which the table lacks", need.Module)
		}
	}
}

func TestCommandsFitTheOwner(t *testing.T) {
	debian := Target{Owner: Distribution, Family: "debian", PythonVersion: "3.11"}
	onedir := Target{Owner: Onedir, Family: "debian", Root: "/opt/salt"}
	venv := Target{Owner: Venv, Family: "arch", Root: "/srv/my env"}
	zmq, loose := ByModule("zmq"), ByModule("looseversion")
	pin := cause.Pair{Project: "Jinja2", Good: "<3.1"}
	cgi, _ := cause.Removed("cgi", "3.13")
	for i, c := range []struct {
		got  Remedy
		want string
	}{
		{Install(debian, zmq, loose), "apt-get install python3-zmq"},
		{Install(onedir, ByModule("pymysql")), "/opt/salt/salt-pip install PyMySQL"},
		{Install(venv, zmq), "'/srv/my env/bin/python' -m pip install pyzmq"},
		{Install(Target{Family: "debian"}, zmq), ""},
		{Install(Target{Owner: Distribution, Family: "rhel", Manager: "yum"}, zmq), "yum install python3-zmq"},
		{Reinstall(debian, zmq), "apt-get install --reinstall python3-zmq/now"},
		{Reinstall(Target{Owner: Distribution, Family: "arch"}, zmq), ""},
		{Reinstall(onedir, zmq), "apt-get install --reinstall salt-common/now"},
		{Resolve(debian, pin), ""},
		{Resolve(onedir, pin), "/opt/salt/salt-pip install 'Jinja2<3.1'"},
		{ExternallyManaged(debian, zmq, ByModule("not_listed")), "apt-get install python3-zmq"},
		{InstallPip(debian), "apt-get install python3-pip"},
		{VenvSupport(debian), "apt-get install python3.11-venv"},
		{VenvSupport(onedir), "apt-get install python3-virtualenv"},
		{RebuildVenv("/srv/env"), "mv /srv/env /srv/env.old; python3 -m venv /srv/env"},
		{Restore(onedir, cgi, "cherrypy"), "/opt/salt/salt-pip install legacy-cgi"},
		{Restore(debian, cgi, "Salt"), ""},
		{Native(debian, "libzmq.so.5"), "apt-get install libzmq5"},
		{Native(venv, "libcrypt.so.1"), "pacman -S --needed libxcrypt-compat"},
		{Native(debian, "libother.so.1"), ""},
	} {
		if got := strings.Join(c.got.Lines(), "; "); got != c.want || c.got.Advice == "" {
			t.Errorf("case %d: got %q, want %q; the advice is %q", i, got, c.want, c.got.Advice)
		}
	}
}

func TestAGuessedNameGetsNoCommand(t *testing.T) {
	for _, owner := range []Owner{"", Distribution, Onedir, Venv, Pip, Conda} {
		target := Target{Owner: owner, Family: "debian", PythonVersion: "3.11", Root: "/srv/env"}
		for _, module := range []string{"corp", "apache_module", "ssl", "ConfigParser"} {
			r := Install(target, ByModule(module))
			if len(r.Commands) > 0 || strings.Contains(r.Advice, "install "+module) || !strings.Contains(r.Advice, module) {
				t.Errorf("%s for %q: %+v", module, owner, r)
			}
			if r := Reinstall(target, ByModule(module)); owner != Onedir && len(r.Commands) > 0 {
				t.Errorf("reinstalling %s for %q: %+v", module, owner, r)
			}
		}
		if got := strings.Join(Install(target, ByModule("corp"), ByModule("pymysql")).Lines(), ""); strings.Contains(got, "corp") {
			t.Errorf("beside a known library, for %q: %s", owner, got)
		}
	}
}

func TestRemediesDoNoHarm(t *testing.T) {
	conda := Target{Owner: Conda, Root: "/opt/conda", PythonVersion: "3.12"}
	onedir := Target{Owner: Onedir, PythonVersion: "3.10.4"}
	broken, venv := onedir, Target{Owner: Venv, Root: "/srv/env"}
	broken.SaltBroken = true
	yaml := ByModule("yaml")
	yaml.Version = "6.0.1"
	pin := cause.Pair{Module: "jinja2", Project: "Jinja2", Good: "<3.1", Source: "a report"}
	cgi, _ := cause.Removed("cgi", "3.13")
	const intoExtras = "/opt/saltstack/salt/bin/python3 -m pip install --target /opt/saltstack/salt/extras-3.10 "
	for name, c := range map[string]struct {
		got  Remedy
		want string
	}{
		"conda installs":           {Install(conda, ByModule("msgpack")), "conda install --prefix /opt/conda msgpack-python"},
		"conda reinstalls":         {Reinstall(conda, yaml), "conda install --prefix /opt/conda --force-reinstall --no-deps pyyaml==6.0.1"},
		"conda resolves":           {Resolve(conda, pin), "conda install --prefix /opt/conda 'jinja2<3.1'"},
		"conda gets no backport":   {Restore(conda, cgi, "app"), ""},
		"Salt does not import":     {Install(broken, ByModule("pymysql")), intoExtras + "PyMySQL"},
		"Salt needs it to import":  {Install(onedir, yaml), intoExtras + "PyYAML"},
		"the pair breaks Salt":     {Resolve(onedir, pin), intoExtras + "'Jinja2<3.1'"},
		"Salt needs the backport":  {Restore(onedir, cgi, "Salt"), intoExtras + "legacy-cgi"},
		"the extras are unknown":   {Install(Target{Owner: Onedir}, yaml), ""},
		"pip keeps the version":    {Reinstall(venv, yaml), "/srv/env/bin/python -m pip install --force-reinstall --no-deps PyYAML==6.0.1"},
		"the version is not known": {Reinstall(venv, ByModule("yaml")), "/srv/env/bin/python -m pip show PyYAML"},
	} {
		if got := strings.Join(c.got.Lines(), "; "); got != c.want || strings.Contains(c.got.Advice, "salt-pip") {
			t.Errorf("%s: got %q, want %q; the advice is %q", name, got, c.want, c.got.Advice)
		}
	}
}
