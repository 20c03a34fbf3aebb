package explain

import (
	"bufio"
	"bytes"
	"io"
	"strings"
)

const (
	// A width is guessed for each window of this many rows, or of this many bytes. That keeps memory flat.
	windowRows, windowBytes = 256, 64 << 10
	// joinedContext is how much of the line so far is looked at, to decide whether the next row continues it.
	joinedContext = 160
)

// rejoiner reads a log that may have been copied from a screen or sent by mail. It joins the rows into which its lines
// were wrapped, and marks the lines that a pager has cut. Every line that it gives ends in a line feed alone.
type rejoiner struct {
	in  *bufio.Scanner
	out bytes.Buffer
	// window holds the rows that have been read and not yet written.
	window []string
	size   int
	// last is how the window before was wrapped. It is kept because a short window cannot show that by itself.
	last wrapping
	// joined is the end of the line that is being written.
	joined string
	// piece is true when the scanner's last token was a part of a line too long to have been wrapped, and inLong
	// until the end of that line.
	piece, inLong bool
	cuts          cutLines
}

func newRejoiner(r io.Reader) *rejoiner {
	j := &rejoiner{in: bufio.NewScanner(r)}
	j.in.Buffer(make([]byte, 64<<10), 64<<10)
	j.in.Split(j.split)
	return j
}

// split cuts the input at LF, CRLF or CR.
func (j *rejoiner) split(data []byte, atEOF bool) (int, []byte, error) {
	end := bytes.IndexAny(data[:min(len(data), pieceSize)], "\r\n")
	switch j.piece = end < 0 && len(data) >= pieceSize; {
	case j.piece:
		return pieceSize, data[:pieceSize], nil
	case end < 0 && atEOF && len(data) > 0:
		return len(data), data, nil
	case end < 0, data[end] == '\r' && end+1 == len(data) && !atEOF:
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	}
	return end + 1, data[:end], nil
}

func (j *rejoiner) Read(p []byte) (int, error) {
	for j.out.Len() == 0 {
		if !j.in.Scan() {
			if j.flush(false); j.out.Len() > 0 {
				break
			}
			if err := j.in.Err(); err != nil {
				return 0, err
			}
			return 0, io.EOF
		}
		j.add(j.in.Text())
	}
	return j.out.Read(p)
}

func (j *rejoiner) add(row string) {
	// What stands between Markdown's fences was pasted, and has a width of its own.
	fence := strings.HasPrefix(row, "```") && len(row) < 20
	if j.piece || j.inLong || fence {
		j.flush(false)
		j.out.WriteString(row)
		if j.inLong = j.piece; !j.piece {
			j.out.WriteByte('\n')
		}
		return
	}
	row = strings.ReplaceAll(row, "\u00a0", " ")
	j.window, j.size = append(j.window, row), j.size+len(row)
	if len(j.window) == windowRows || j.size > windowBytes {
		j.flush(true)
	}
}

// flush writes the window out. When more rows follow, it keeps the last one back, since the next may continue it.
func (j *rejoiner) flush(more bool) {
	if len(j.window) == 0 {
		return
	}
	margin := commonMargin(j.window)
	rows := make([]string, len(j.window))
	for i, row := range j.window {
		rows[i] = row[min(margin, len(row)):]
	}
	var w wrapping
	cut := j.cuts.mark(rows)
	if !cut {
		w = guessWrapping(rows, j.last)
	}
	for i, row := range rows {
		if more && i == len(rows)-1 {
			break
		}
		if j.joined == "" {
			j.out.WriteString(j.window[i][:min(margin, len(j.window[i]))])
		}
		j.out.WriteString(row)
		glue, continues := "\n", false
		if i+1 < len(rows) && w.width > 0 {
			glue, continues = w.join(j.joined, row, rows[i+1])
		}
		if j.joined += row + glue; !continues {
			glue, j.joined = "\n", ""
		}
		j.joined = j.joined[max(0, len(j.joined)-joinedContext):]
		j.out.WriteString(glue)
	}
	kept := j.window[len(j.window)-1]
	if j.window, j.size, j.last = j.window[:0], 0, (wrapping{}); more {
		j.window, j.last = append(j.window, kept), w
	}
}

// commonMargin returns the length of the indentation or quoting that all rows share, as after pasting into a mail.
func commonMargin(rows []string) int {
	margin, first := "", true
	for _, row := range rows {
		own := row[:len(row)-len(strings.TrimLeft(row, " \t>"))]
		switch {
		case own == row:
		case first:
			margin, first = own, false
		default:
			for !strings.HasPrefix(own, margin) {
				margin = margin[:len(margin)-1]
			}
		}
	}
	return len(margin)
}
