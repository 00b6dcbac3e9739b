package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
)

// entry is one member of an archive. It belongs to root, and anyone can read it.
type entry struct {
	tar.Header
	content []byte
}

func program(name string, content []byte) entry {
	return entry{tar.Header{Name: name, Mode: 0o755}, content}
}

func document(name string, content []byte) entry {
	return entry{tar.Header{Name: name, Mode: 0o644}, content}
}

func directory(name string) entry {
	return entry{Header: tar.Header{Name: name + "/", Mode: 0o755, Typeflag: tar.TypeDir}}
}

func link(name, target string) entry {
	return entry{Header: tar.Header{Name: name, Mode: 0o777, Typeflag: tar.TypeSymlink, Linkname: target}}
}

func writeTarGz(w io.Writer, entries ...entry) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	for _, e := range entries {
		e.Size, e.ModTime = int64(len(e.content)), modified
		if err := archive.WriteHeader(&e.Header); err != nil {
			return err
		}
		if _, err := archive.Write(e.content); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func writeZip(w io.Writer, entries ...entry) error {
	archive := zip.NewWriter(w)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.Name, Method: zip.Deflate, Modified: modified}
		header.SetMode(e.FileInfo().Mode())
		member, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := member.Write(e.content); err != nil {
			return err
		}
	}
	return archive.Close()
}
