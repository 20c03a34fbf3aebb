package explain

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/logs"
)

// cutLines counts the lines of a log that have lost their end.
type cutLines struct {
	lines int
	// example is the first of them.
	example string
}

var (
	// ownBracket matches a line whose last ">" may be a part of its text, and surelyOwn matches a line where it
	// certainly is.
	ownBracket = regexp.MustCompile(`<[^<>]*>$|[-=>]>$`)
	surelyOwn  = regexp.MustCompile(`<(?:module|lambda|\w+comp|genexpr|/\w+|\S+@\S+)>$|^\s*<.*>$|^PS \S+>$`)
	cutFrame   = regexp.MustCompile(`, in <\w*>$`)
)

// mark finds the rows that a pager such as journalctl's has cut: it shows ">" in the last column of the screen. It
// reports whether there were any.
func (c *cutLines) mark(rows []string) bool {
	// For each width, sure counts the rows that end in a ">" which only a pager can have put there, and other counts
	// the rows that do not end in ">".
	widest, sure, other := 0, map[int]int{}, map[int]int{}
	ends := map[int]string{}
	for i, row := range rows {
		width := columns(row)
		widest = max(widest, width)
		shown := row
		if strings.Contains(row, ">") {
			shown = withoutColour(row)
		}
		switch {
		case width < minWidth:
		case !strings.HasSuffix(shown, ">"):
			other[width]++
		case surelyOwn.MatchString(shown), i+1 < len(rows) && strings.HasPrefix(rows[i+1], "="):
		default:
			if ends[i] = shown; !ownBracket.MatchString(shown) || cutFrame.MatchString(shown) {
				sure[width]++
			}
		}
	}
	found := false
	for i, row := range rows {
		shown, ok := ends[i]
		width := columns(row)
		if !ok || other[width] > 2*max(sure[width], 1) {
			// Many full rows show a terminal that wraps, and now and then it does so after a ">".
			continue
		}
		// One cut row is proof enough when it is as wide as the screen. If there are wider rows, it takes two of the
		// same width.
		if atEdge := width == widest; sure[width] >= 2 || (sure[width] == 1 && (atEdge || usualWidth(width))) ||
			(atEdge && usualWidth(width)) {
			rows[i], found = withoutLastWord(strings.TrimSuffix(shown, ">"))+logs.CutMark, true
			c.add(rows[i])
		}
	}
	return found
}

func (c *cutLines) add(line string) {
	if c.lines++; c.lines == 1 {
		c.example = line
	}
}

// withoutLastWord drops the word in which a line was cut. The whole directories of a frame's path stay, since they
// show where the program is installed.
func withoutLastWord(line string) string {
	word := lastWord(line)
	if strings.HasSuffix(line, `File `+word) && strings.HasPrefix(word, `"/`) {
		return line[:strings.LastIndexByte(line, '/')+1]
	}
	return strings.TrimSuffix(line, word)
}

// apply adds a remark that the log looks cut. It also withholds every command that changes the machine, since what was
// cut off could speak against it.
func (c cutLines) apply(proposals []*proposal) []*proposal {
	if c.lines == 0 {
		return proposals
	}
	for _, p := range proposals {
		p.withholdChanges([]string{"saltup", "doctor"})
	}
	count := "1 line has lost its end"
	if c.lines > 1 {
		count = fmt.Sprintf("%d lines have lost their ends", c.lines)
	}
	p := newProposal(finding.Configuration, "cut log", "The log looks cut by a pager: "+count,
		advise("A fault may be missing here, or wrongly named. Save the log to a file or a pipe instead of copying it from "+
			"the screen, or give journalctl and systemctl `--no-pager --full`, and explain it again."))
	p.finding.Severity, p.finding.Evidence, p.line = finding.Info, []string{logs.Quote(tidy(c.example), "")}, &candidateLine{}
	return append(proposals, p)
}
