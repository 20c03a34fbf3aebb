// Package wheeltest makes wheels for tests.
package wheeltest

import (
	"archive/zip"
	"bytes"
	"fmt"
	"strings"
)

// Metadata returns the METADATA of the wheel with this file name. Each line is a requirement, unless it starts with
// "Requires-Python:" or "Provides-Extra:".
func Metadata(filename string, lines ...string) string {
	parts := strings.Split(filename, "-")
	metadata := fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", parts[0], parts[1])
	for _, line := range lines {
		if !strings.HasPrefix(line, "Requires-Python:") && !strings.HasPrefix(line, "Provides-Extra:") {
			line = "Requires-Dist: " + line
		}
		metadata += line + "\n"
	}
	return metadata
}

// Build returns a wheel that pip can install. It holds one module, named after its project.
func Build(filename string, lines ...string) []byte {
	parts := strings.Split(strings.TrimSuffix(filename, ".whl"), "-")
	info := parts[0] + "-" + parts[1] + ".dist-info/"
	var wheel bytes.Buffer
	archive := zip.NewWriter(&wheel)
	for _, file := range [][2]string{
		{parts[0] + ".py", fmt.Sprintf("VERSION = %q\n", parts[1])},
		{info + "METADATA", Metadata(filename, lines...)},
		{info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: " + strings.Join(parts[len(parts)-3:], "-") + "\n"},
		{info + "RECORD", ""},
	} {
		// Writing to memory cannot fail.
		w, _ := archive.Create(file[0])
		_, _ = w.Write([]byte(file[1]))
	}
	_ = archive.Close()
	return wheel.Bytes()
}
