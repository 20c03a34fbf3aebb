package python

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/saltup/saltup/internal/host"
)

func TestCompileCheckNamesWhatDoesNotCompile(t *testing.T) {
	h, dir := host.New(""), t.TempDir()
	interpreter := h.LookPath("python3")
	if interpreter == "" {
		t.Skip("needs python3")
	}
	for name, source := range map[string]string{"good.py": "raise SystemExit(3)\n", "old.py": "\nprint 'a'\n", "notes.txt": "("} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	result, err := h.Run(t.Context(), CompileCheck(interpreter, dir))
	files := ParseCompileCheck(result.Stdout)
	if err != nil || len(files) != 1 || files[0].Path != filepath.Join(dir, "old.py") || files[0].Line != 2 {
		t.Errorf("got %v and %v", files, err)
	}
	if h.Exists(filepath.Join(dir, "__pycache__")) {
		t.Error("it wrote bytecode")
	}
}
