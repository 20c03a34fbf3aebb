package plan

import (
	"errors"
	"os"
	"testing"
)

func (m *machine) receipt() *Receipt {
	m.t.Helper()
	receipt, err := ReadReceipt(m.Host)
	if err != nil {
		m.t.Fatal(err)
	}
	return receipt
}

func TestAfterAKillTheReceiptSaysWhatTheFileHolds(t *testing.T) {
	for name, wanted := range map[string]string{"write": digest([]byte("new")), "removal": ""} {
		m := newMachine(t, nil)
		m.must(write("/etc/a", "old"))
		m.killAfter(do(func(tx *Tx) error {
			return tx.replace(record{Path: "/etc/a", New: wanted}, func(string) error { panic("killed") })
		}))
		if !m.receipt().Made(m.Host, "/etc/a") {
			t.Errorf("killed before the %s, the file is no longer saltup's", name)
		}
		m.killAfter(write("/etc/a", "new"))
		if !m.receipt().Made(m.Host, "/etc/a") {
			t.Error("killed after the write, the file is not saltup's")
		}
	}
}

func TestAKillNeverPutsAUsersFileOnTheReceipt(t *testing.T) {
	for _, change := range []func(*Tx) error{
		func(tx *Tx) error { return tx.WriteUsersFile("/etc/a", []byte("new"), 0o600) },
		func(tx *Tx) error { return tx.UsersSymlink("b", "/etc/a") },
		func(tx *Tx) error { return tx.Amend("/etc/a", func([]byte) []byte { return []byte("new") }) },
	} {
		m := newMachine(t, map[string]string{"/etc/a": "theirs"})
		m.killAfter(do(change))
		m.must()
		if files := m.receipt().Files; len(files) > 0 || m.files("/etc")["/etc/a"] == "theirs" {
			t.Errorf("the receipt has %v, and the machine %v", files, m.files("/etc"))
		}
	}
}

func TestAPlanMadeBeforeAnUndoIsFinishedIsStale(t *testing.T) {
	m, original := before(t)
	m.killAfter(m.tree("v2"), do(func(tx *Tx) error {
		tx.journal.State = undoing
		return tx.log()
	}))
	if _, err := (Plan{Host: m.Host, Basis: m.receipt()}).Apply(t.Context(), nil); !errors.Is(err, ErrStale) {
		t.Errorf("got %v", err)
	}
	m.want(original)
	if _, err := (Plan{Host: m.Host, Basis: m.receipt()}).Apply(t.Context(), nil); err != nil {
		t.Errorf("the next plan got %v", err)
	}
}

func TestAmendKeepsAPrivateFilePrivateAndALinkALink(t *testing.T) {
	m := newMachine(t, map[string]string{"/srv/list": "password"})
	if err := errors.Join(os.Chmod(m.Path("/srv/list"), 0o600), os.Symlink("/srv/list", m.LinkPath("/list"))); err != nil {
		t.Fatal(err)
	}
	m.must(do(func(tx *Tx) error { return tx.Amend("/list", func(data []byte) []byte { return append(data, '!') }) }))
	m.want(map[string]string{"/srv/list": "password!", "/list": "-> /srv/list"})
	if info, _ := m.Stat("/list"); info.Mode() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestModesAreUndone(t *testing.T) {
	m := newMachine(t, map[string]string{"/a": "", "/b": ""})
	other, _ := m.Stat("/a")
	original, _ := m.Stat("/b")
	closing := do(func(tx *Tx) error {
		return tx.ChangeAccess(Access{Path: "/a", Seen: other, Mode: 0o600}, Access{Path: "/b", Seen: original, Mode: 0o600})
	})
	_, _ = m.apply(closing, failing())
	undone, _ := m.Stat("/b")
	m.must(closing)
	if closed, _ := m.Stat("/b"); undone.Mode() != original.Mode() || closed.Mode() != 0o600 {
		t.Errorf("undone it is %v, and applied %v", undone.Mode(), closed.Mode())
	}
}
