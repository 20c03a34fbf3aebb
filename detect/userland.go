package detect

import (
	"debug/elf"
	"io"
	"runtime"
	"strings"

	"github.com/saltup/saltup/internal/host"
)

// userland returns the CPU and the C library that the machine's own programs were built for. Asking the kernel would
// give wrong answers: a Raspberry Pi runs 32-bit programs on a 64-bit kernel, and an image may be for another CPU.
func userland(h *host.Host, p Platform) (arch, libc string) {
	arch, loader := inspectShell(h)
	if arch == "" {
		arch = runtime.GOARCH
	}
	switch {
	case p.OS == "freebsd":
		return arch, "freebsd"
	case p.Family == "alpine" || strings.Contains(loader, "musl"):
		return arch, "musl"
	case loader == "" && p.Family != "debian" && len(h.Glob("/lib/ld-musl-*")) > 0 && len(h.Glob("/lib*/ld-linux*")) == 0:
		return arch, "musl"
	}
	return arch, "glibc"
}

var cpuNames = map[elf.Machine]string{
	elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64", elf.EM_ARM: "arm", elf.EM_386: "386",
	elf.EM_RISCV: "riscv64", elf.EM_PPC64: "ppc64le", elf.EM_S390: "s390x", elf.EM_LOONGARCH: "loong64",
}

// inspectShell returns the CPU and the dynamic loader of /bin/sh, or "" for each
// that it cannot tell.
func inspectShell(h *host.Host) (arch, loader string) {
	file, err := elf.Open(h.Path("/bin/sh"))
	if err != nil {
		return "", ""
	}
	defer func() { _ = file.Close() }()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			name, _ := io.ReadAll(io.LimitReader(segment.Open(), 4096))
			loader = string(name)
		}
	}
	if arch = cpuNames[file.Machine]; arch == "" {
		arch = strings.ToLower(strings.TrimPrefix(file.Machine.String(), "EM_"))
	}
	return arch, loader
}
