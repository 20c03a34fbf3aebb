package linker

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/saltup/saltup/internal/host"
)

// object returns a small shared object that names a directory for its libraries, and needs some.
func object(t *testing.T, runpath string, needed ...string) []byte {
	t.Helper()
	const headerSize, sectionSize = 64, 64
	names := "\x00" + runpath + "\x00"
	dynamic := []elf.Dyn64{{Tag: int64(elf.DT_RUNPATH), Val: 1}}
	for _, name := range needed {
		dynamic = append(dynamic, elf.Dyn64{Tag: int64(elf.DT_NEEDED), Val: uint64(len(names))})
		names += name + "\x00"
	}
	afterNames, dynamicSize := headerSize+uint64(len(names)), uint64(len(dynamic))*16
	var out bytes.Buffer
	for _, part := range []any{
		elf.Header64{Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Version: 1,
			Shoff: afterNames + dynamicSize, Shentsize: sectionSize, Shnum: 3},
		[]byte(names), dynamic, elf.Section64{},
		elf.Section64{Type: uint32(elf.SHT_STRTAB), Off: headerSize, Size: uint64(len(names))},
		elf.Section64{Type: uint32(elf.SHT_DYNAMIC), Off: afterNames, Size: dynamicSize, Link: 1},
	} {
		if err := binary.Write(&out, binary.LittleEndian, part); err != nil {
			t.Fatal(err)
		}
	}
	return out.Bytes()
}

func TestFaults(t *testing.T) {
	h := &host.Host{Root: t.TempDir()}
	whole := object(t, "")
	for path, content := range map[string][]byte{
		"/etc/ld.so.conf":          []byte("include ld.so.conf.d/*.conf\n"),
		"/etc/ld.so.conf.d/a.conf": []byte("# a comment\n/usr/lib/cpu\n"),
		"/app/mod.so":              object(t, "$ORIGIN/libs", "libown.so.1", "libgone.so.1", "libnever.so.1", "libzeros.so.1"),
		"/app/libs/libown.so.1":    object(t, "", "libcut.so.2"),
		// The program's own copy wins, so this one does no harm.
		"/usr/lib/cpu/libown.so.1":   whole[:70],
		"/usr/lib/cpu/libcut.so.2":   whole[:len(whole)/3],
		"/usr/lib/cpu/libzeros.so.1": make([]byte, 100),
		"/usr/lib/cpu/libtext.so.1":  []byte("INPUT(libc.so.6)\n"),
	} {
		if err := os.MkdirAll(filepath.Dir(h.Path(path)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(h.Path(path), content, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("libgone.so.1.2", h.LinkPath("/usr/lib/cpu/libgone.so.1")); err != nil {
		t.Fatal(err)
	}
	search := NewSearch(h, "")
	var got []string
	for _, f := range search.Faults("/app/mod.so") {
		got = append(got, f.NeededBy+" "+f.Name+" "+f.Path)
	}
	if want := []string{
		"/app/mod.so libgone.so.1 /usr/lib/cpu/libgone.so.1.2", "/app/mod.so libnever.so.1 ",
		"/app/mod.so libzeros.so.1 /usr/lib/cpu/libzeros.so.1", "/app/libs/libown.so.1 libcut.so.2 /usr/lib/cpu/libcut.so.2",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if cut := search.CutLibraries(); len(cut) != 3 {
		t.Errorf("got %q", cut)
	}
}
