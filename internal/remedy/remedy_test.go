package remedy

import (
	"strings"
	"testing"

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
			if _, ok := families[family]; !ok {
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
	pin := salt.Conflict{Project: "Jinja2", Good: "<3.1"}
	cgi, _ := Removed("cgi", "3.13")
	for i, c := range []struct {
		got  Remedy
		want string
	}{
		{Install(debian, zmq, loose), "apt-get install python3-zmq"},
		{Install(onedir, zmq), "/opt/salt/salt-pip install pyzmq"},
		{Install(venv, zmq), "'/srv/my env/bin/python' -m pip install pyzmq"},
		{Install(Target{Family: "debian"}, zmq), ""},
		{Install(Target{Owner: Distribution, Family: "rhel", Manager: "yum"}, zmq), "yum install python3-zmq"},
		{Reinstall(debian, zmq), "apt-get install --reinstall python3-zmq"},
		{Reinstall(onedir, zmq), "apt-get install --reinstall salt-common"},
		{Resolve(debian, pin, salt.Version{}), ""},
		{Resolve(onedir, pin, salt.Version{}), "/opt/salt/salt-pip install --upgrade 'Jinja2<3.1'"},
		{ExternallyManaged(debian, zmq, ByModule("not_listed")), "apt-get install python3-zmq"},
		{InstallPip(debian), "apt-get install python3-pip"},
		{VenvSupport(debian), "apt-get install python3.11-venv"},
		{VenvSupport(onedir), "apt-get install python3-virtualenv"},
		{RebuildVenv("/srv/env"), "mv /srv/env /srv/env.old; python3 -m venv /srv/env"},
		{Restore(onedir, cgi, "Salt"), "/opt/salt/salt-pip install legacy-cgi"},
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

func TestRemovedGoesByThePython(t *testing.T) {
	for _, c := range [][3]string{
		{"distutils.version", "3.12.1", "distutils"}, {"distutils", "3.11", ""}, {"asyncore", "", "asyncore"},
		{"backports.ssl_match_hostname", "3.13", "ssl.match_hostname"}, {"collections", "3.13", ""}, {"importlib", "3.13", ""},
	} {
		if got, _ := Removed(c[0], c[1]); got.Name != c[2] {
			t.Errorf("%q: got %q", c, got.Name)
		}
	}
}
