package salt

import (
	"strings"
	"testing"
)

func TestRemoved(t *testing.T) {
	for _, c := range []struct{ release, loader, call, want string }{
		{"3008.2", "", "docker.ps", "modules/dockermod saltext-dockermod"},
		{"3008.2", "", "dockermod", "modules/dockermod saltext-dockermod"},
		{"3008.2", "", "nginx", "modules/nginx"},
		{"3008.2", "", "mysql_user", "states/mysql_user saltext-mysql"},
		{"3008.0rc1", "", "mysql_user", "states/mysql_user saltext-mysql"},
		{"3007.14", "", "mysql_user", ""},
		{"", "", "mysql_user", ""},
		{"3008.2", "", "file", ""},
		{"3008.2", "", "no_such_module", ""},
		// The state left, and the execution module stayed.
		{"3008.2", "", "mysql.query", ""},
		{"3008.2", "", "npm.list", ""},
		{"3008.2", "", "npm.installed", "states/npm"},
		{"3008.2", "pillar", "mysql", "pillar/mysql saltext-mysql"},
		{"3008.2", "auth", "ldap", ""},
		{"3008.2", "cache", "redis", ""},
		// The name stayed, and the file that gave it these functions left.
		{"3008.2", "", "apache.version", ""},
		{"3008.2", "", "apache.a2enmod", "modules/deb_apache saltext-apache"},
		{"3008.2", "", "apache_module.enabled", "modules/deb_apache saltext-apache"},
		{"3008.2", "", "postgres_cluster.present", "modules/deb_postgres"},
		{"3008.2", "", "service.running", ""},
		{"3008.2", "", "freebsdservice", "modules/freebsdservice saltext-freebsd"},
		// The releases of one line differ.
		{"3008.0", "pillar", "reclass", "pillar/reclass_adapter"},
		{"3008.1", "pillar", "reclass", "pillar/reclass_adapter"},
		{"3008.2", "pillar", "reclass", ""},
		{"3007.14", "pillar", "reclass", ""},
		{"3007.0", "states", "azurearm_dns", "states/azurearm_dns saltext-azurerm"},
		{"3006.26", "states", "azurearm_dns", ""},
		// A module that came later was not removed.
		{"3006.26", "states", "ssh_pki", ""},
	} {
		got := ""
		if m, removed := Removed(LooseVersion(c.release), c.loader, c.call); removed {
			got = strings.TrimSpace(m.Loader + "/" + m.File + " " + m.Extension)
		}
		if got != c.want {
			t.Errorf("%s %s in Salt %q: got %q, want %q", c.loader, c.call, c.release, got, c.want)
		}
	}
}

func TestModuleTableIsConsistent(t *testing.T) {
	left := map[int]int{}
	for _, m := range Modules() {
		if _, ok := ModuleFile(ExecutionLoader, m.Needs); m.Needs != "" && !ok {
			t.Errorf("%s/%s needs %s, which has no row", m.Loader, m.File, m.Needs)
		}
		if m.Extension != "" && (m.Left.IsZero() || !strings.HasPrefix(m.Extension, "saltext-")) || m.Renamed != "" && m.Extension == "" {
			t.Errorf("the extension of %+v makes no sense", m)
		}
		if !m.In(LooseVersion(NewestTabledRelease)) {
			left[m.Left.Line]++
		}
	}
	// 3008 also dropped the folder modules/inspectlib, which was a library and no module.
	if left[3007] != 13 || left[3008] != 730 {
		t.Errorf("modules that left, by line: got %v", left)
	}
}
