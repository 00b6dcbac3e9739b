package files

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
)

// Archives are known by their first bytes, since stdin has no name. Nothing is unpacked to disk.
var (
	gzipMagic = []byte("\x1f\x8b")
	zipMagic  = []byte("PK\x03\x04")
	xzMagic   = []byte("\xfd7zXZ\x00")
	tarMagic  = []byte("ustar")
)

const tarMagicAt = 257

func isZip(file io.ReaderAt) bool {
	start := make([]byte, len(zipMagic))
	_, err := file.ReadAt(start, 0)
	return err == nil && bytes.Equal(start, zipMagic)
}

// readStream reads text or a tar archive, either of which may be compressed.
func (l *loader) readStream(name string, file io.Reader) error {
	stream := bufio.NewReader(l.tally.storing(file))
	// A failure to peek comes again with the next read.
	if start, _ := stream.Peek(len(gzipMagic)); bytes.Equal(start, gzipMagic) {
		unpacked, err := gzip.NewReader(stream)
		if err != nil {
			return damaged(err)
		}
		stream = bufio.NewReader(gzipErrors{unpacked})
	}
	switch start, _ := stream.Peek(512); {
	case bytes.HasPrefix(start, zipMagic):
		return errors.New("a zip archive cannot be read as a stream; give its path")
	case bytes.HasPrefix(start, xzMagic):
		return errors.New("this is compressed with xz; use `xz -dc FILE | unmoor diagnose -f -`")
	case len(start) > tarMagicAt && bytes.HasPrefix(start[tarMagicAt:], tarMagic) && bytes.IndexByte(start, 0) >= 0:
		return l.readTar(name, stream)
	}
	return l.readText(name, stream)
}

// gzipErrors keeps a download that broke off from passing for the end of the text.
type gzipErrors struct{ from io.Reader }

func (g gzipErrors) Read(p []byte) (int, error) {
	n, err := g.from.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err)
	}
	return n, err
}

var errDamaged = errors.New("the archive is damaged or cut short")

func damaged(err error) error {
	if errors.Is(err, errDamaged) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errDamaged
	}
	return fmt.Errorf("%w: %w", errDamaged, err)
}

func (l *loader) readTar(name string, stream io.Reader) error {
	archive := tar.NewReader(stream)
	for {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The checksum of a compressed archive follows its padding.
			if _, err = io.CopyN(io.Discard, stream, 1<<20); errors.Is(err, io.EOF) || err == nil {
				return nil
			}
		}
		if err != nil {
			l.gaps.note(name, damaged(err))
			return nil
		}
		// What is passed over must be unpacked too, so it counts, and before the work is done.
		before, size := l.tally.total, entry.Size
		if size > maxInput-before {
			return errInputTooLarge
		}
		if entry.Typeflag == tar.TypeReg {
			err = l.readMember(name+": "+entry.Name, entry.Name, size, func() (io.ReadCloser, error) { return io.NopCloser(archive), nil })
		} else if l.tally.files++; l.tally.files > maxFiles {
			err = errTooManyFiles
		}
		if err != nil {
			return err
		}
		l.tally.total = before + size + int64(len(entry.Name))
	}
}

func (l *loader) readZip(name string, file io.ReaderAt, size int64) error {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return damaged(err)
	}
	l.tally.stored += size
	for _, entry := range archive.File {
		if !entry.Mode().IsRegular() {
			continue
		}
		if err := l.readMember(name+": "+entry.Name, entry.Name, int64(min(entry.UncompressedSize64, maxInput+1)), entry.Open); err != nil {
			return err
		}
	}
	return nil
}
