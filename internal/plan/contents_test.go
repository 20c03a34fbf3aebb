package plan

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// wantBackups checks the contents of all that is in the backups.
func (m *machine) wantBackups(contents ...string) {
	m.t.Helper()
	if got := slices.Sorted(maps.Values(m.files(BackupDir))); !slices.Equal(got, contents) {
		m.t.Errorf("the backups hold %q, want %q", got, contents)
	}
}

// writeOld writes a file whose time is before any tree's.
func (m *machine) writeOld(path, content string) {
	m.write(path, content)
	if err := os.Chtimes(m.Path(path), time.Unix(1, 0), time.Unix(1, 0)); err != nil {
		m.t.Fatal(err)
	}
}

func removeTree() Step { return do(func(tx *Tx) error { return tx.RemoveTree("/opt/tree") }) }

func TestOnlyWhatMatchesTheRecordIsDeleted(t *testing.T) {
	for _, removal := range []bool{false, true} {
		m, _ := before(t)
		m.must(m.tree("v2"))
		m.wantBackups()

		m.writeOld("/opt/tree/code", "ed")
		m.writeOld("/opt/tree/lib/moved\xff", "moved")
		m.writeOld("/opt/tree/__pycache__/notes", "notes")
		m.write("/opt/tree/__pycache__/code.pyc", "bytecode")
		if err := errors.Join(os.Symlink("/etc", m.LinkPath("/opt/tree/link")), os.Mkdir(m.Path("/opt/tree/empty"), 0o755)); err != nil {
			t.Fatal(err)
		}
		result := m.must(map[bool]Step{false: m.tree("v3"), true: removeTree()}[removal])
		m.wantBackups("-> /etc", "ed", "moved", "notes")
		if len(result.Kept) != 1 || len(m.Glob(BackupDir+"/*/opt/tree/empty")) != 1 || len(m.Glob("/opt/.tree*")) > 0 {
			t.Errorf("the result names %q, and /opt holds %q", result.Kept, m.Glob("/opt/*"))
		}
	}
}

func TestATreeWithoutAUsableRecordIsKeptWhole(t *testing.T) {
	for _, record := range []string{"absent", "{", `{"format": 2, "entries": {}}`} {
		m, _ := before(t)
		if m.write("/opt/tree/"+contentsName, record); record == "absent" {
			_ = os.Remove(m.Path("/opt/tree/" + contentsName))
		}
		m.writeOld("/opt/tree/code", "edited")
		m.must(m.tree("v2"))
		m.wantBackups("edited")
	}
}

func TestTheRecordOfThisFormatStillOpens(t *testing.T) {
	m, _ := before(t)
	sample, err := os.ReadFile("testdata/contents-1.json")
	if err != nil {
		t.Fatal(err)
	}
	m.write("/opt/tree/"+contentsName, string(sample))
	m.must(removeTree())
	m.wantBackups()
}

func TestAFileInPlaceOfATreeIsKept(t *testing.T) {
	m := newMachine(t, map[string]string{"/opt/tree": "mine"})
	m.must(m.tree("v1"))
	m.wantBackups("mine")
}

func TestWhatIsCarriedOverStaysTheUsers(t *testing.T) {
	m, _ := before(t)
	m.write("/opt/tree/extras/lib", "mine")
	m.must(do(func(tx *Tx) error {
		staging, err := tx.Stage("/opt/tree")
		if err != nil {
			return err
		}
		return errors.Join(staging.Carry("extras"), staging.Switch("v2"))
	}))
	m.wantBackups()
	m.must(removeTree())
	m.wantBackups("mine")
}

func TestUndoingAKilledRunKeepsWhatWasAddedToItsTree(t *testing.T) {
	m, original := before(t)
	m.killAfter(m.tree("v2"))
	m.write("/opt/tree/added", "mine")
	_, _ = m.apply(failing())
	m.want(original)
	m.wantBackups("mine")
}

// pipLike takes a snapshot, and then adds, replaces and deletes as pip does.
func (m *machine) pipLike(then func(*Snapshot) error) Step {
	return do(func(tx *Tx) error {
		snapshot, err := tx.Snapshot("/opt/tree", "/opt/tree/code")
		if err = errors.Join(err, os.Remove(m.Path("/opt/tree/lib/a")), os.Remove(m.Path("/opt/tree/lib/b"))); err != nil {
			return err
		}
		m.write("/opt/tree/lib/a", "replaced")
		m.write("/opt/tree/extras/new", "added")
		return then(snapshot)
	})
}

func TestSnapshots(t *testing.T) {
	original := map[string]string{"/opt/tree/code": "v1", "/opt/tree/lib/a": "a", "/opt/tree/lib/b": "b"}
	changed := map[string]string{"/opt/tree/code": "v1", "/opt/tree/lib/a": "replaced", "/opt/tree/extras/new": "added"}
	unfinished := func(*Snapshot) error { return nil }
	for name, c := range map[string]struct {
		run     func(*machine)
		want    map[string]string
		backups []string
	}{
		"success":       {func(m *machine) { m.must(m.pipLike((*Snapshot).Complete)) }, changed, nil},
		"restored":      {func(m *machine) { m.must(m.pipLike((*Snapshot).Restore)) }, original, nil},
		"later failure": {func(m *machine) { _, _ = m.apply(m.pipLike((*Snapshot).Complete), failing()) }, original, nil},
		"killed after":  {func(m *machine) { m.killAfter(m.pipLike((*Snapshot).Complete)); m.must() }, changed, nil},
		"killed midway": {func(m *machine) { m.killAfter(m.pipLike(unfinished)); m.must() }, original, []string{"added", "replaced"}},
		"killed midway, and installed anew since": {func(m *machine) {
			m.killAfter(m.pipLike(unfinished))
			_ = os.Remove(m.Path("/opt/tree/code"))
			m.writeOld("/opt/tree/code", "v1")
			m.must()
		}, changed, nil},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, original)
			c.run(m)
			m.want(c.want)
			m.wantBackups(c.backups...)
			if left := m.Glob("/opt/*"); !cmp.Equal(left, []string{"/opt/tree"}) {
				t.Errorf("/opt holds %s", strings.Join(left, ", "))
			}
		})
	}
}
