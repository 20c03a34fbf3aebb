package e2e

import (
	"testing"

	"github.com/saltup/saltup/internal/lab"
)

func TestEditedConfigurationOutlivesAnRPM(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{Flavour: lab.RHEL})
	const config, mine = "/etc/salt/minion", "master: 127.0.0.1\n"
	install(t, r, "--no-start")
	r.Write(t, config, mine)
	r.Write(t, config+".rpmsave", "older")

	saltup(t, r, 0, "uninstall", "--yes")
	if r.Read(t, config) != mine || r.Sh(t, "cat /var/lib/saltup/backups/*"+config+".rpmsave") != "older" {
		t.Errorf("the configuration, or the one that was saved before, is lost: %s", r.Must(t, "ls", "/etc/salt"))
	}
	install(t, r, "--no-start")
	if r.Read(t, config) != mine {
		t.Error("the next install runs without the configuration")
	}
	saltup(t, r, 0, "uninstall", "--purge", "--yes")
	if r.Exists("/etc/salt") {
		t.Errorf("--purge left: %s", r.Must(t, "find", "/etc/salt"))
	}
}
