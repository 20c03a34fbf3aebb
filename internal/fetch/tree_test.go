package fetch

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/ulikunitz/xz"
	"pgregory.net/rapid"
)

type fataler interface{ Fatalf(string, ...any) }

// unpackBeside unpacks into a/target below a scratch folder, and fails if
// anything else there changes. "@" in a name stands for that folder.
func unpackBeside(t fataler, strip int, entries ...entry) error {
	scratch, err := os.MkdirTemp("", "tree")
	if err != nil {
		t.Fatalf("%v", err)
	}
	defer os.RemoveAll(scratch)
	target, victim := filepath.Join(scratch, "a/target"), filepath.Join(scratch, "a/victim")
	if os.Mkdir(filepath.Dir(target), 0o700) != nil || os.WriteFile(victim, []byte("safe"), 0o600) != nil {
		t.Fatalf("cannot write in %s", scratch)
	}
	before := listing(scratch)
	var placed []entry
	for _, e := range entries {
		placed = append(placed, entry{e.kind, strings.ReplaceAll(e.name, "@", scratch), strings.ReplaceAll(e.text, "@", scratch), e.mode})
	}
	err = Unpack(context.Background(), bytes.NewReader(tarOf(placed...)), target, Archive{Strip: strip})
	if info, err := os.Stat(victim); err != nil || info.Sys().(*syscall.Stat_t).Nlink != 1 {
		t.Fatalf("the file outside is gone, or was linked to")
	}
	_ = os.RemoveAll(target)
	if diff := cmp.Diff(before, listing(scratch)); diff != "" {
		t.Fatalf("changed outside the target: %s", diff)
	}
	return err
}

func TestRefusesToLeaveTheTarget(t *testing.T) {
	for name, entries := range map[string][]entry{
		"dot-dot":                  {file("salt/../../victim", "x")},
		"dot-dot that is stripped": {file("../victim", "x")},
		"absolute":                 {file("@/a/victim", "x")},
		"through a link":           {symlink("salt/up", ".."), file("salt/up/victim", "x")},
		"through an absolute link": {symlink("salt/up", "@"), file("salt/up/a/new", "x")},
		"onto a link":              {symlink("salt/v", "../victim"), file("salt/v", "x")},
		"a folder onto a link":     {symlink("salt/up", ".."), folder("salt/up")},
		"a link onto a folder":     {folder("salt/d"), symlink("salt/d", ".."), file("salt/d/victim", "x")},
		"the top folder as a link": {symlink("salt", "@/a"), file("salt/victim", "x")},
		"hard link out":            {hardLink("salt/h", "salt/../../victim")},
		"absolute hard link":       {hardLink("salt/h", "@/a/victim")},
		"hard link through a link": {symlink("salt/up", ".."), hardLink("salt/h", "salt/up/victim")},
		"hard link to a link":      {symlink("salt/v", "../victim"), hardLink("salt/h", "salt/v"), file("salt/h", "x")},
	} {
		t.Run(name, func(t *testing.T) { wantFault(t, unpackBeside(t, 1, entries...), Unsafe, "unsafe archive") })
	}
}

// Every path here stays inside the scratch folder, even if it leaves the target.
func TestNoArchiveWritesOutside(t *testing.T) {
	path := rapid.SampledFrom([]string{
		"x", "y", "x/y", "x/victim", "y/x/victim", "./x/", "..", "../victim", "x/../../victim", "@/a", "@/a/victim", ".",
	})
	member := rapid.Custom(func(t *rapid.T) entry {
		kind := rapid.SampledFrom([]byte{tar.TypeReg, tar.TypeDir, tar.TypeSymlink, tar.TypeLink}).Draw(t, "kind")
		return entry{kind, path.Draw(t, "name"), path.Draw(t, "target"), 0o777}
	})
	rapid.Check(t, func(t *rapid.T) {
		_ = unpackBeside(t, rapid.IntRange(0, 1).Draw(t, "strip"), rapid.SliceOfN(member, 1, 5).Draw(t, "entries")...)
	})
}

func FuzzLocalName(f *testing.F) {
	for _, name := range []string{"salt/bin/python3", "./salt//a/.", "salt/../..", "/etc", "a\x00b", "..a/..."} {
		f.Add(name, uint8(1))
	}
	f.Fuzz(func(t *testing.T, name string, strip uint8) {
		got, ok := localName(name, int(strip%3))
		if ok && (!filepath.IsLocal(got) || filepath.Clean(got) != got || strings.ContainsRune(got, 0)) {
			t.Fatalf("%q became %q", name, got)
		}
	})
}

// FuzzXZ holds the splitter to the library: what one accepts, the other reads the same.
func FuzzXZ(f *testing.F) {
	f.Add(xzOf(xz.WriterConfig{}, []byte("hello")))
	f.Add(xzOf(xz.WriterConfig{BlockSize: 40, NoCheckSum: true}, bytes.Repeat([]byte("hello "), 20)))
	f.Fuzz(func(t *testing.T, packed []byte) {
		a := Archive{limits: limits{bytes: 1 << 20, entries: 100, dictionary: 1 << 20}}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		got, err := io.ReadAll(a.newXZReader(ctx, bufio.NewReader(bytes.NewReader(packed))))
		if err != nil || !bytes.HasPrefix(packed, []byte(xzMagic)) {
			return
		}
		whole, err := xz.NewReader(bytes.NewReader(packed))
		if err != nil {
			t.Fatal(err)
		}
		if want, err := io.ReadAll(whole); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("got %q, want %q (%v)", got, want, err)
		}
	})
}
