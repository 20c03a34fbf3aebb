package service

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/text"
)

// entry is a record of the journal.
type entry struct {
	Message message `json:"MESSAGE"`
	PID     string  `json:"_PID"`
	// The start that wrote the record, and the start that systemd speaks of in its own.
	From  string `json:"_SYSTEMD_INVOCATION_ID"`
	About string `json:"INVOCATION_ID"`
}

func (e entry) start() string { return cmp.Or(e.About, e.From) }

// message is a string, or a list of bytes where it has colour codes or is not UTF-8.
type message string

func (m *message) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(m))
	}
	var raw []byte
	err := json.Unmarshal(data, &raw)
	*m = message(raw)
	return err
}

// journal returns what the unit's processes wrote since its last start. It does
// not ask for that start by its id, which the lines of a process that died at
// once may lack.
func (s systemd) journal(ctx context.Context, name string) []string {
	result, _ := query(ctx, s.host, "journalctl", "--unit="+name+".service", "--boot", "--lines=500", "--output=json", "--all", "--no-pager", "--quiet")
	var entries []entry
	last := ""
	for line := range strings.Lines(result.Stdout) {
		var e entry
		if json.Unmarshal([]byte(line), &e) == nil {
			entries = append(entries, e)
			last = cmp.Or(e.start(), last)
		}
	}
	first := slices.IndexFunc(entries, func(e entry) bool { return e.start() == last })
	var lines []string
	for _, e := range entries[max(first, 0):] {
		if e.PID != "1" && cmp.Or(e.start(), last) == last {
			lines = append(lines, string(e.Message))
		}
	}
	return lines
}

// LogLines reads the end of Salt's own log file, leaving out what is older than
// the daemon's last start.
func LogLines(h *host.Host, status Status, goos, name string, n int) []string {
	path := saltconf.Read(h, saltconf.Dir(status.Args, status.Env, salt.ConfigDir(goos)), roleOf(name)).LogFile()
	if info, err := h.Stat(path); path == "" || err != nil || !info.Mode().IsRegular() || info.ModTime().Before(status.Since.Add(-time.Second)) {
		return nil
	}
	var lines []string
	old := false
	for line := range strings.Lines(text.Decode(readEnd(h, path))) {
		// The lines of a traceback have no time of their own.
		if written, ok := logTime(line); ok {
			old = written.Before(status.Since.Truncate(time.Second))
		}
		if old {
			lines = nil
		} else {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return lastOf(lines, n)
}

func logTime(line string) (time.Time, bool) {
	written, err := time.ParseInLocation(time.DateTime, line[:min(len(line), len(time.DateTime))], time.Local)
	return written, err == nil
}

// readEnd returns the whole lines in the last 256 KiB of a file.
func readEnd(h *host.Host, path string) []byte {
	const size = 256 << 10
	file, err := h.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	_, tooShort := file.Seek(-size, io.SeekEnd)
	data, _ := io.ReadAll(io.LimitReader(file, size))
	if tooShort == nil {
		data = data[slices.Index(data, '\n')+1:]
	}
	return data
}

// lastOf cleans the lines as one text, since a private key spans several.
func lastOf(lines []string, n int) []string {
	return text.Tail(text.Safe(strings.ToValidUTF8(strings.Join(lines, "\n"), "?")), n)
}
