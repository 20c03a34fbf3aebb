package runs

import (
	"os"
	"sync"

	"github.com/saltup/saltup/internal/host"
)

const (
	// MaxLog is the size that a log never exceeds.
	MaxLog = 1 << 20
	// endOfLog is the part of that size which is kept for the run's outcome, however much a command has printed.
	endOfLog = 128 << 10

	cutNotice = "[The log is full. What follows is left out, up to the end of the run.]\n"
)

// Log is the file that has a run's output. Writing to it never fails: a log is no reason to stop a change half-way.
// It hides nothing by itself, so it must be given only text that is fit to show.
type Log struct {
	mu   sync.Mutex
	file *os.File
	path string
	// room is how many more bytes may be written.
	room int
	full bool
}

func openLog(h *host.Host, path string) *Log {
	_ = os.MkdirAll(h.Path(LogDir), 0o755)
	// Only root may read it, since it holds the output of other programs.
	file, err := os.OpenFile(h.Path(path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return &Log{full: true}
	}
	return &Log{file: file, path: path, room: MaxLog - endOfLog - 2*len(cutNotice)}
}

// Path returns the name of the file, or "" if there is none.
func (l *Log) Path() string { return l.path }

func (l *Log) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.full:
	case len(data) > l.room:
		_, _ = l.file.WriteString(cutNotice)
		l.full = true
	default:
		_, _ = l.file.Write(data)
		l.room -= len(data)
	}
	return len(data), nil
}

func (l *Log) makeRoomForEnd() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.room, l.full = l.room+endOfLog, l.file == nil
}

func (l *Log) discard(h *host.Host) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil {
		_ = l.file.Close()
		_ = os.Remove(h.Path(l.path))
	}
	l.file, l.path, l.full = nil, "", true
}
