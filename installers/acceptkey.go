package installers

import (
	"bytes"
	"context"
	"path/filepath"
	"regexp"
	"time"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
)

// keyTimeout is long enough for a master's first start and two of a minion's attempts to sign in.
const keyTimeout = 45 * time.Second

var globCharacter = regexp.MustCompile(`[*?[]`)

// acceptKeyStep has the master accept the minion beside it. It goes by the key
// and not by the id, which any machine that reaches the master could claim.
func acceptKeyStep(h *host.Host, configDir string) plan.Step {
	// idIn returns the name under which the master files this minion's key.
	idIn := func(folder string) string {
		own, _ := h.ReadFile(filepath.Join(saltconf.Read(h, configDir, salt.Minion).PKIDir(), "minion.pub"))
		dir := filepath.Join(saltconf.Read(h, configDir, salt.Master).PKIDir(), folder)
		entries, _ := h.ReadDir(dir)
		for _, entry := range entries {
			key, _ := h.ReadFile(filepath.Join(dir, entry.Name()))
			if len(own) > 0 && bytes.Equal(bytes.TrimSpace(key), bytes.TrimSpace(own)) {
				return entry.Name()
			}
		}
		return ""
	}
	return plan.Step{
		Title: "Accept the key of this machine's minion",
		Done:  func(context.Context) bool { return idIn("minions") != "" },
		Apply: func(ctx context.Context, tx *plan.Tx) error {
			for start := time.Now(); idIn("minions") == ""; {
				if id := idIn("minions_pre"); id != "" {
					// salt-key reads the name as a pattern.
					pattern := globCharacter.ReplaceAllString(id, "[$0]")
					_, err := tx.Run(ctx, host.Cmd{Args: []string{"salt-key", "--yes", "--accept=" + pattern}})
					return err
				}
				if time.Since(start) > keyTimeout {
					tx.Notify("The minion has not sent its key yet: once `salt-key -L` lists it, run `salt-key -a ID`")
					break
				}
				select {
				case <-ctx.Done():
					return context.Cause(ctx)
				case <-time.After(250 * time.Millisecond):
				}
			}
			return nil
		},
	}
}
