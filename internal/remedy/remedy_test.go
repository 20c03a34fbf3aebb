package remedy_test

import (
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/remedy"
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
		if got := remedy.ByModule(c[0]).Package(remedy.Target{Bundle: salt.Bundle(), Family: c[1], PythonVersion: c[2]}); got != c[3] {
			t.Errorf("%q: got %q", c, got)
		}
	}
}

func TestTheTableHasSaltsNeeds(t *testing.T) {
	for _, need := range salt.Needs(salt.LooseVersion("3008")) {
		if !remedy.ByModule(need.Module).Known {
			t.Errorf("Salt needs %s, which the table lacks", need.Module)
		}
	}
}

func TestCommandsFitTheOwner(t *testing.T) {
	debian := remedy.Target{Bundle: salt.Bundle(), Owner: remedy.Distribution, Family: "debian", PythonVersion: "3.11"}
	onedir := remedy.Target{Bundle: salt.Bundle(), Owner: remedy.Onedir, Family: "debian", Root: "/opt/salt"}
	venv := remedy.Target{Bundle: salt.Bundle(), Owner: remedy.Venv, Family: "arch", Root: "/srv/my env"}
	zmq, loose := remedy.ByModule("zmq"), remedy.ByModule("looseversion")
	pin := cause.Pair{Project: "Jinja2", Good: "<3.1"}
	cgi, _ := cause.Removed("cgi", "3.13")
	for i, c := range []struct {
		got  remedy.Remedy
		want string
	}{
		{remedy.Install(debian, zmq, loose), "apt-get install python3-zmq"},
		{remedy.Install(onedir, remedy.ByModule("pymysql")), "/opt/salt/salt-pip install PyMySQL"},
		{remedy.Install(venv, zmq), "'/srv/my env/bin/python' -m pip install pyzmq"},
		{remedy.Install(remedy.Target{Bundle: salt.Bundle(), Family: "debian"}, zmq), ""},
		{remedy.Install(remedy.Target{Bundle: salt.Bundle(), Owner: remedy.Distribution, Family: "rhel", Manager: "yum"},
			zmq), "yum install python3-zmq"},
		{remedy.Reinstall(debian, zmq), "apt-get install --reinstall python3-zmq/now"},
		{remedy.Reinstall(remedy.Target{Bundle: salt.Bundle(), Owner: remedy.Distribution, Family: "arch"}, zmq), ""},
		{remedy.Reinstall(onedir, zmq), "apt-get install --reinstall salt-common/now"},
		{remedy.Resolve(debian, pin), ""},
		{remedy.Resolve(onedir, pin), "/opt/salt/salt-pip install 'Jinja2<3.1'"},
		{remedy.ExternallyManaged(debian, zmq, remedy.ByModule("not_listed")), "apt-get install python3-zmq"},
		{remedy.InstallPip(debian), "apt-get install python3-pip"},
		{remedy.VenvSupport(debian), "apt-get install python3.11-venv"},
		{remedy.VenvSupport(onedir), "apt-get install python3-virtualenv"},
		{remedy.RebuildVenv("/srv/env"), "mv /srv/env /srv/env.old; python3 -m venv /srv/env"},
		{remedy.Restore(onedir, cgi, "cherrypy"), "/opt/salt/salt-pip install legacy-cgi"},
		{remedy.Restore(debian, cgi, "Salt"), ""},
		{remedy.Native(debian, "libzmq.so.5"), "apt-get install libzmq5"},
		{remedy.Native(venv, "libcrypt.so.1"), "pacman -S --needed libxcrypt-compat"},
		{remedy.Native(debian, "libother.so.1"), ""},
	} {
		if got := strings.Join(c.got.Lines(), "; "); got != c.want || c.got.Advice == "" {
			t.Errorf("case %d: got %q, want %q; the advice is %q", i, got, c.want, c.got.Advice)
		}
	}
}

func TestAGuessedNameGetsNoCommand(t *testing.T) {
	for _, owner := range []remedy.Owner{"", remedy.Distribution, remedy.Onedir, remedy.Venv, remedy.Pip, remedy.Conda} {
		target := remedy.Target{Bundle: salt.Bundle(), Owner: owner, Family: "debian", PythonVersion: "3.11", Root: "/srv/env"}
		for _, module := range []string{"corp", "apache_module", "ssl", "ConfigParser"} {
			r := remedy.Install(target, remedy.ByModule(module))
			if len(r.Commands) > 0 || strings.Contains(r.Advice, "install "+module) || !strings.Contains(r.Advice, module) {
				t.Errorf("%s for %q: %+v", module, owner, r)
			}
			if r := remedy.Reinstall(target, remedy.ByModule(module)); owner != remedy.Onedir && len(r.Commands) > 0 {
				t.Errorf("reinstalling %s for %q: %+v", module, owner, r)
			}
		}
		if got := strings.Join(remedy.Install(target, remedy.ByModule("corp"), remedy.ByModule("pymysql")).Lines(),
			""); strings.Contains(got, "corp") {
			t.Errorf("beside a known library, for %q: %s", owner, got)
		}
	}
}

func TestRemediesDoNoHarm(t *testing.T) {
	conda := remedy.Target{Bundle: salt.Bundle(), Owner: remedy.Conda, Root: "/opt/conda", PythonVersion: "3.12"}
	onedir := remedy.Target{Bundle: salt.Bundle(), Owner: remedy.Onedir, PythonVersion: "3.10.4"}
	broken, venv := onedir, remedy.Target{Bundle: salt.Bundle(), Owner: remedy.Venv, Root: "/srv/env"}
	broken.ProgramBroken = true
	yaml := remedy.ByModule("yaml")
	yaml.Version = "6.0.1"
	pin := cause.Pair{Module: "jinja2", Project: "Jinja2", Good: "<3.1", Source: "a report"}
	cgi, _ := cause.Removed("cgi", "3.13")
	const intoExtras = "/opt/saltstack/salt/bin/python3 -m pip install --target /opt/saltstack/salt/extras-3.10 "
	for name, c := range map[string]struct {
		got  remedy.Remedy
		want string
	}{
		"conda installs": {remedy.Install(conda, remedy.ByModule("msgpack")), "conda install --prefix /opt/conda msgpack-python"},
		"conda reinstalls": {remedy.Reinstall(conda, yaml),
			"conda install --prefix /opt/conda --force-reinstall --no-deps pyyaml==6.0.1"},
		"conda resolves":          {remedy.Resolve(conda, pin), "conda install --prefix /opt/conda 'jinja2<3.1'"},
		"conda gets no backport":  {remedy.Restore(conda, cgi, "app"), ""},
		"Salt does not import":    {remedy.Install(broken, remedy.ByModule("pymysql")), intoExtras + "PyMySQL"},
		"Salt needs it to import": {remedy.Install(onedir, yaml), intoExtras + "PyYAML"},
		"the pair breaks Salt":    {remedy.Resolve(onedir, pin), intoExtras + "'Jinja2<3.1'"},
		"Salt needs the backport": {remedy.Restore(onedir, cgi, "Salt"), intoExtras + "legacy-cgi"},
		"the extras are unknown":  {remedy.Install(remedy.Target{Bundle: salt.Bundle(), Owner: remedy.Onedir}, yaml), ""},
		"pip keeps the version": {remedy.Reinstall(venv, yaml),
			"/srv/env/bin/python -m pip install --force-reinstall --no-deps PyYAML==6.0.1"},
		"the version is not known": {remedy.Reinstall(venv, remedy.ByModule("yaml")), "/srv/env/bin/python -m pip show PyYAML"},
	} {
		if got := strings.Join(c.got.Lines(), "; "); got != c.want || strings.Contains(c.got.Advice, "salt-pip") {
			t.Errorf("%s: got %q, want %q; the advice is %q", name, got, c.want, c.got.Advice)
		}
	}
}
