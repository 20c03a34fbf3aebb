package logs

import (
	"regexp"
	"strings"

	"github.com/saltup/saltup/internal/text"
)

const (
	clock = `\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d| UTC)?`
	// Timestamp is a regular expression for the times that logs put before a line.
	Timestamp = `(?:\d{4}[-/]\d\d[-/]\d\d[T ]|(?:\pL{3} )?\pL{3,4}\.? [ \d]?\d )?` + clock
	// saltTags matches the logger, the level, the process and the job that Salt puts before a message.
	saltTags = `(?:\[[\w.]+ *(?::\d+ *)?\])?\[[A-Z]{4,8} *\](?:\[(?:JID: )?\d+ *\])*`
)

var (
	prefix = regexp.MustCompile(`^(?:` + strings.Join([]string{
		`[\s>|│*` + "`" + `]+`,                                    // indentation and quoting
		Timestamp + ` [\w.-]+ [\w./@()-]+\[\d+\]:`,                // the journal
		`\pL{3} [ \d]?\d ` + clock + ` [\w.-]+ [\w.-]+:`,          // syslog
		`\[?` + Timestamp + `\]?(?: std(?:out|err) F| -|:)?`,      // a bare time
		`\[ *\d+\.\d+\](?: [\w-]+\[\d+\]:)?`,                      // the console
		saltTags,                                                  // Salt's log
		`[\w.-]+ +\|(?: |$)`,                                      // docker compose
		`==> [\w.-]+:|default:|[\w.]+ \((?:remote|local)-exec\):`, // Vagrant, Packer, Terraform
		`#\d+ \d+\.\d+ `,                                          // docker build
		`\[[a-z][\w.-]*\](?: out:)? |[a-z][\w.-]*\d[\w.-]*: `,     // a host's name
	}, "|") + `)`)
	upToSaltTags = regexp.MustCompile(`^.*?` + saltTags + ` *`)
	levelTag     = regexp.MustCompile(`\[(GARBAGE|TRACE|DEBUG|PROFILE|INFO|WARNING|ERROR|CRITICAL) *\]|\* +(DEBUG|INFO|WARN|ERROR):`)
)

// Message returns a line without the times, hosts and quoting before it. Rules
// do not depend on it: they match anywhere in a line, behind any prefix.
func Message(line string) string {
	for {
		n := len(prefix.FindString(line))
		if n == 0 {
			return strings.TrimRight(line, "` ")
		}
		line = line[n:]
	}
}

// withoutTags returns the message in a line of a daemon's own. Message would remove too much: it takes "libz.so.1:" for
// the name of a host.
func withoutTags(line string) string { return Shorten(line[len(upToSaltTags.FindString(line)):], "") }

// Level is the level of a log record. The levels are in rising order.
type Level int

// The levels.
const (
	// NoLevel is for a line that has no tag, such as a part of a traceback or what a program wrote to standard error.
	NoLevel Level = iota
	// Debug includes the levels below it. A healthy Salt also reports failures at these levels.
	Debug
	Info
	Warning
	Error
	Critical
)

// LevelOf returns the level that Salt, or bootstrap-salt.sh, has tagged a line with.
func LevelOf(line string) Level {
	m := levelTag.FindStringSubmatch(line)
	if m == nil {
		return NoLevel
	}
	switch m[1] + m[2] {
	case "CRITICAL":
		return Critical
	case "ERROR":
		return Error
	case "WARNING", "WARN":
		return Warning
	case "INFO", m[2]:
		// Bootstrap's DEBUG lines quote the output of what failed, so they count as much as its INFO lines.
		return Info
	}
	return Debug
}

// Quote returns a line as evidence. It removes secrets before it shortens the line, because half of a secret would not
// be recognised.
func Quote(line, matched string) string { return Shorten(text.Safe(Message(line)), matched) }

// Shorten cuts a line down to a length that can be read, and keeps the part that matched.
func Shorten(line, matched string) string {
	const width, lead = 320, 80
	if at := strings.Index(line, matched); len(line) > width && at > lead {
		line = "…" + line[at-lead:]
	}
	if len(line) > width {
		line = line[:width] + "…"
	}
	return strings.ToValidUTF8(line, "")
}
