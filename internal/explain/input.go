package explain

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// errBinary is the error for input that is not text.
var errBinary = errors.New("binary data, not a text log")

const (
	// sampleSize is how much of the input decides its encoding.
	sampleSize = 8 << 10
	// A line longer than pieceSize is read in pieces. They overlap, so that a
	// message which straddles a cut is whole in one of them.
	pieceSize, overlap = 8 << 10, 512
)

// decode returns the input as UTF-8, or errBinary.
func decode(r io.Reader) (io.Reader, error) {
	in := bufio.NewReaderSize(r, 64<<10)
	head, err := in.Peek(sampleSize)
	// Rotating a log with copytruncate can leave a hole of zeros at its start.
	for hole := false; len(bytes.Trim(head, "\x00")) == 0; hole = true {
		if err != nil && (hole || len(head) > 0) && errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%w: it holds only zeros", errBinary)
		}
		if err != nil {
			break
		}
		_, _ = in.Discard(len(head))
		head, err = in.Peek(sampleSize)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	for _, f := range binaryFormats {
		if bytes.HasPrefix(head, []byte(f.magic)) {
			return nil, fmt.Errorf("%w: %s", errBinary, f.advice)
		}
	}
	var decoder transform.Transformer = transform.Nop
	if order, ok := utf16Order(head); ok {
		decoder = unicode.UTF16(order, unicode.UseBOM).NewDecoder()
	}
	if sample, _, _ := transform.Bytes(decoder, head); isBinary(sample) {
		return nil, fmt.Errorf("%w: give the text of a log, a traceback or a bug report", errBinary)
	}
	return transform.NewReader(in, decoder), nil
}

var binaryFormats = []struct{ magic, advice string }{
	{"\x1f\x8b", "it is compressed; try `zcat FILE | saltup explain`"},
	{"\xfd7zXZ", "it is compressed; try `xzcat FILE | saltup explain`"},
	{"\x28\xb5\x2f\xfd", "it is compressed; try `zstdcat FILE | saltup explain`"},
	{"BZh9", "it is compressed; try `bzcat FILE | saltup explain`"},
	{"PK\x03\x04", "it is a zip archive; try `unzip -p FILE | saltup explain`"},
	{"LPKSHHRH", "it is a systemd journal; try `journalctl --file FILE | saltup explain`"},
}

// utf16Order recognises UTF-16 by its mark, or by a zero in every other byte.
func utf16Order(head []byte) (unicode.Endianness, bool) {
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch most := len(head) / 3; {
	case bytes.HasPrefix(head, []byte("\xff\xfe")), zeros[1] > most && zeros[0] <= most/8:
		return unicode.LittleEndian, true
	case bytes.HasPrefix(head, []byte("\xfe\xff")), zeros[0] > most && zeros[1] <= most/8:
		return unicode.BigEndian, true
	}
	return unicode.LittleEndian, false
}

// isBinary decides by the share of control characters, which is about a tenth in random data. A run of zeros counts
// only once, because a crash leaves such runs in real logs.
func isBinary(sample []byte) bool {
	controls, total := 0, 0
	for i, b := range sample {
		if b == 0 && i > 0 && sample[i-1] == 0 {
			continue
		}
		if total++; b < '\a' || (b > '\r' && b < ' ' && b != '\x1b') {
			controls++
		}
	}
	return controls*32 > total
}

// eachLine calls visit for each line, or piece of a long line. first is false
// for the pieces that continue a line.
func eachLine(r io.Reader, visit func(line string, first bool)) error {
	in := bufio.NewScanner(r)
	in.Buffer(make([]byte, 64<<10), 64<<10)
	cut := false
	in.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		piece := data[:min(len(data), pieceSize)]
		end := bytes.IndexByte(piece, '\n')
		switch cut = end < 0 && len(piece) == pieceSize; {
		case end >= 0:
			return end + 1, piece[:end], nil
		case cut:
			// Inside a JSON string, an escaped line end is a clean place to cut.
			if end = bytes.LastIndex(piece, []byte(`\n`)); end > pieceSize/2 {
				return end + 2, piece[:end+2], nil
			}
			// The piece ends at a space if it can, because half a word could pass for another name.
			if end = bytes.LastIndexByte(piece, ' '); end > pieceSize-overlap/2 {
				piece = piece[:end]
			}
			return pieceSize - overlap, piece, nil
		case atEOF && len(data) > 0:
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	for first := true; in.Scan(); first = !cut {
		visit(in.Text(), first)
	}
	return in.Err()
}
