package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// BenchmarkRecordOfAOnedir uses the size of docs/performance.md: 9,000 files and 200 MB.
func BenchmarkRecordOfAOnedir(b *testing.B) {
	top, data := b.TempDir(), make([]byte, 200<<20/9000)
	for i := range 9000 {
		dir := filepath.Join(top, fmt.Sprint(i/10))
		_ = os.Mkdir(dir, 0o755) // If this fails, so does the write.
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), data, 0o644); err != nil {
			b.Fatal(err)
		}
	}
	for b.Loop() {
		if err := writeContents(top, nil); err != nil {
			b.Fatal(err)
		}
	}
}
