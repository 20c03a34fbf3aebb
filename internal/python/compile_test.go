package python

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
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

func TestPrecompilationWritesWhatCompileallWould(t *testing.T) {
	h, dir := host.New(""), t.TempDir()
	interpreter := h.LookPath("python3")
	if interpreter == "" {
		t.Skip("needs python3")
	}
	for _, name := range []string{"a.py", "b/c.py", "b/d/e.py", "f.py", "g.py", "bad.py"} {
		source := "raise SystemExit(3)\n"
		if name == "bad.py" {
			source = "("
		}
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(source), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	// No process has this id, so the partner counts as ended.
	Precompilation{Python: interpreter, Dir: dir, Workers: 1, Partner: math.MaxInt32}.Run(t.Context(), h)
	if h.Exists(filepath.Join(dir, "__pycache__")) {
		t.Error("it worked on after its partner had ended")
	}
	Precompilation{Python: interpreter, Dir: dir, Workers: 3}.Run(t.Context(), h)
	// compileall names each file that it has to compile.
	result, _ := h.Run(t.Context(), host.Cmd{Args: []string{interpreter, "-m", "compileall", dir}})
	if strings.Count(result.Stdout, "Compiling") != 1 || !strings.Contains(result.Stdout, "bad.py") {
		t.Errorf("compileall had more left than bad.py:\n%s", result.Stdout)
	}
}
