package python

import (
	"context"
	_ "embed"
	"strconv"
	"sync"

	"github.com/saltup/saltup/internal/host"
)

//go:embed precompile.py
var precompileScript []byte

// Precompilation writes the bytecode of the Python files under a directory, on several cores. It runs none of those files,
// and needs Python 3.9. Python's own `compileall -j` is not used, because it needs semaphores that some containers lack.
type Precompilation struct {
	Python, Dir string
	// Workers is how many processes share the work.
	Workers int
	// Partner is the process of a compileall that works on Dir too, or 0. The workers end when it does.
	Partner int
}

// Run returns no error, since a file without bytecode only takes longer to import.
func (p Precompilation) Run(ctx context.Context, h *host.Host) {
	var workers sync.WaitGroup
	for share := range p.Workers {
		// Without the module site, nothing but the standard library is imported.
		args := []string{p.Python, "-I", "-S", "-", p.Dir, strconv.Itoa(share), strconv.Itoa(p.Workers), strconv.Itoa(p.Partner)}
		workers.Go(func() {
			_, _ = h.Run(ctx, host.Cmd{Args: args, Stdin: precompileScript, Dir: "/", Finish: p.Partner != 0})
		})
	}
	workers.Wait()
}
