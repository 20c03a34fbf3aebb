package pkgmgr

import (
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/host"
)

func TestOnlyA401FromSaltsRepositoryIsCalledAnOutage(t *testing.T) {
	for output, outage := range map[string]bool{
		"E: Failed to fetch https://packages.broadcom.com/artifactory/saltproject-deb/dists/stable/InRelease  401   [IP: ::1 443]": true,
		"  - Status code: 401 for https://packages.broadcom.com/artifactory/saltproject-rpm/repodata/repomd.xml (IP: ::1)":         true,
		"E: Failed to fetch https://mirror.test/artifactory/saltproject-deb/dists/stable/InRelease  401  Unauthorized":             false,
	} {
		err := withAdvice(&host.Error{Args: []string{"update"}, Result: host.Result{Stderr: output, Code: 1}})
		if strings.Contains(err.Error(), "outage") != outage {
			t.Errorf("got %v", err)
		}
	}
}
