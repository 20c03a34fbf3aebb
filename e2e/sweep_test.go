package e2e

import (
	"path/filepath"
	"testing"

	"github.com/saltup/saltup/internal/lab"
)

// TestAFewMutants runs some of the sweep's mutations that need no second Python, on a real program of Debian's.
func TestAFewMutants(t *testing.T) {
	t.Parallel()
	sweep, err := filepath.Abs("../scripts/sweep")
	if err != nil {
		t.Fatal(err)
	}
	r := lab.Start(t, lab.Options{NoInit: true, Binds: map[string]string{"/mnt": sweep}})
	r.Must(t, "env", "SWEEP_THROW_AWAY_ROOT=1", "python3", "-B", "/mnt/in_lab.py", "yamllint",
		"corrupt-pyc", "nul", "shadow-local", "library-truncated")
}
