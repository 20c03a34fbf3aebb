package mirror

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"

	"github.com/saltup/saltup/internal/repo"
)

// visitor is called with each name in an archive. It need not read the content.
type visitor func(name string, content io.Reader) error

// walkArchive reads through a onedir archive, a deb or an rpm. It writes nothing to disk.
func walkArchive(kind repo.Kind, archive io.Reader, visit visitor) (err error) {
	walk := walkTar
	switch kind {
	case repo.Deb:
		archive, err = debPayload(archive)
	case repo.RPM:
		walk, err = walkCPIO, skipRPMHeaders(archive)
	}
	if err != nil {
		return err
	}
	return decompress(archive, func(plain io.Reader) error { return walk(plain, visit) })
}

// decompress gives use the content of packed, whose first bytes tell how it is compressed, if at all.
func decompress(packed io.Reader, use func(io.Reader) error) (err error) {
	buffered := bufio.NewReaderSize(packed, 64<<10)
	start, _ := buffered.Peek(6)
	var plain io.Reader = buffered
	switch starts := func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) }; {
	case starts("\x1f\x8b"):
		plain, err = gzip.NewReader(buffered)
	case starts("\xfd7zXZ\x00"):
		plain, err = xz.NewReader(buffered, xz.DefaultDictMax)
	case starts("BZh"):
		plain = bzip2.NewReader(buffered)
	case starts("\x28\xb5\x2f\xfd"):
		decoder, err := zstd.NewReader(buffered)
		if err != nil {
			return err
		}
		defer decoder.Close()
		plain = decoder
	}
	if err != nil {
		return err
	}
	return use(plain)
}

func walkTar(archive io.Reader, visit visitor) error {
	for entries := tar.NewReader(archive); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := visit(header.Name, entries); err != nil {
			return err
		}
	}
}

// debPayload returns the data.tar of a deb, which is an ar archive: see deb(5).
func debPayload(deb io.Reader) (io.Reader, error) {
	magic := make([]byte, 8)
	if _, err := io.ReadFull(deb, magic); err != nil || string(magic) != "!<arch>\n" {
		return nil, errors.New("it is not a deb")
	}
	for header := make([]byte, 60); ; {
		if _, err := io.ReadFull(deb, header); err != nil {
			return nil, err
		}
		size, err := strconv.ParseInt(strings.TrimSpace(string(header[48:58])), 10, 64)
		if err != nil {
			return nil, err
		}
		if bytes.HasPrefix(header, []byte("data.tar")) {
			return io.LimitReader(deb, size), nil
		}
		if err := skip(deb, size+padding(size, 2)); err != nil {
			return nil, err
		}
	}
}

// skipRPMHeaders reads past an rpm's lead, its signature and its header, to the compressed archive of its files.
func skipRPMHeaders(rpm io.Reader) error {
	const leadSize, headerMagic, entrySize = 96, 0x8eade801, 16
	if err := skip(rpm, leadSize); err != nil {
		return err
	}
	// Only the signature is padded.
	for _, alignment := range []int64{8, 1} {
		var header struct{ Magic, _, Entries, DataSize uint32 }
		if err := binary.Read(rpm, binary.BigEndian, &header); err != nil || header.Magic != headerMagic {
			return errors.New("it is not an rpm")
		}
		size := int64(header.Entries)*entrySize + int64(header.DataSize)
		if err := skip(rpm, size+padding(size, alignment)); err != nil {
			return err
		}
	}
	return nil
}

// walkCPIO reads the "new ASCII" format of cpio(5), in which a header is a magic number and 13 hexadecimal fields.
func walkCPIO(archive io.Reader, visit visitor) error {
	const headerSize, sizeField, nameSizeField, maxName = 110, 6, 11, 4096
	for header := make([]byte, headerSize); ; {
		if _, err := io.ReadFull(archive, header); err != nil {
			return err
		}
		field := func(n int) int64 {
			value, _ := strconv.ParseUint(string(header[6+8*n:][:8]), 16, 32)
			return int64(value)
		}
		size, nameSize := field(sizeField), field(nameSizeField)
		if !bytes.HasPrefix(header, []byte("07070")) || nameSize < 1 || nameSize > maxName {
			return errors.New("its archive of files is in an unknown format")
		}
		name := make([]byte, nameSize+padding(headerSize+nameSize, 4))
		if _, err := io.ReadFull(archive, name); err != nil || string(name[:nameSize-1]) == "TRAILER!!!" {
			return err
		}
		content := &io.LimitedReader{R: archive, N: size}
		if err := visit(string(name[:nameSize-1]), content); err != nil {
			return err
		}
		if err := skip(archive, content.N+padding(size, 4)); err != nil {
			return err
		}
	}
}

func padding(size, alignment int64) int64 { return (alignment - size%alignment) % alignment }

func skip(r io.Reader, bytes int64) error {
	_, err := io.CopyN(io.Discard, r, bytes)
	return err
}
