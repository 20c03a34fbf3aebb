package plan

import (
	"errors"
	"os"
	"testing"

	"github.com/saltup/saltup/internal/host"
)

func TestAChangeOfAccessFollowsNoSwappedLink(t *testing.T) {
	for name, swap := range map[string]func(m *machine) error{
		"the file": func(m *machine) error {
			return errors.Join(os.Remove(m.Root+"/conf/file"), os.Symlink("../secret/file", m.Root+"/conf/file"))
		},
		"its directory": func(m *machine) error {
			return errors.Join(os.Rename(m.Root+"/conf", m.Root+"/was"), os.Symlink("secret", m.Root+"/conf"))
		},
		"a hard link": func(m *machine) error {
			return errors.Join(os.Remove(m.Root+"/conf/file"), os.Link(m.Root+"/secret/file", m.Root+"/conf/file"))
		},
	} {
		for _, when := range []string{"before the change", "before its undo"} {
			t.Run(name+" "+when, func(t *testing.T) {
				m := newMachine(t, map[string]string{"/conf/file": "", "/secret/file": ""})
				seen, _ := m.Lstat("/conf/file")
				steps := []Step{
					do(func(*Tx) error { return swap(m) }),
					do(func(tx *Tx) error { return tx.ChangeAccess(Access{Path: "/conf/file", Seen: seen, Mode: 0o444}) }),
				}
				if when == "before its undo" {
					steps = []Step{steps[1], steps[0], failing()}
				}
				if err := os.Chmod(m.Path("/secret/file"), 0o600); err != nil {
					t.Fatal(err)
				}
				_, err := m.apply(steps...)
				if err == nil || errors.Is(err, host.ErrReplaced) != (when == "before the change") {
					t.Errorf("got %v", err)
				}
				if info, _ := m.Stat("/secret/file"); info.Mode() != 0o600 {
					t.Errorf("the link's target has the mode %v", info.Mode())
				}
			})
		}
	}
}
