package installers

import (
	"context"
	"path/filepath"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
)

// compilePip gives the pip of a onedir its bytecode. No daemon imports pip as it starts, and the doctor writes nothing,
// so without this every run of the doctor would compile pip again. A failure costs only that time.
func compilePip(ctx context.Context, h *host.Host, onedir string) {
	// Without the module site, nothing of the extra libraries is run.
	launcher := python.Launcher{Python: filepath.Join(onedir, "bin/python3"), Flags: []string{"-I", "-S"}}
	probe := python.Probe{Host: h, Launcher: launcher, MorePath: h.GlobIn(onedir, "lib/python3*/site-packages"), KeepsBytecode: true}
	_, _ = probe.Run(ctx, python.PipImports()...)
}
