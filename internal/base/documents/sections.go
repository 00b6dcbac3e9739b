package documents

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
)

var (
	// divider matches a line that stands between documents and is no part of them.
	divider = regexp.MustCompile(`^(` + strings.Join([]string{
		`---+(\s|$)`, `\.\.\.\s*$`, // YAML's own
		`(\S*[$%❯]|[^#\s]\S*#|\[.*\][$#]|PS .*>) (k|kubectl|oc) `, // a shell's prompt
		`Warning: `, `[IWE]\d{4} \d\d:\d\d`, `Cluster info dumped to `, // what kubectl says beside its output
	}, "|") + `)`)
	manifestKey = regexp.MustCompile(`^[\s{-]*"?(apiVersion|kind|metadata)"?:`)

	// `kubectl cluster-info dump` puts each container's log between these.
	logStart, logEnd = []byte("==== START logs for "), []byte("==== END logs for ")
)

// sections cuts a paste at its dividers, code fences and logs, and leaves those
// out. It reads as one section, up to io.EOF, until next moves it on.
type sections struct {
	from *bufio.Reader
	err  error
	// lines counts those that have been started. midLine means that the last is longer than the buffer, and goes on.
	lines   int
	midLine bool

	unread []byte
	ended  bool
	// fence is the open code fence, with its indentation. closing means that it ends with this section.
	fence   []byte
	closing bool
	// inManifest means that the section has shown itself to be no prose.
	inManifest bool
}

// next moves to the first line of the next section that is neither blank nor a comment.
func (s *sections) next() bool {
	for s.lines > 0 && !s.ended {
		s.advance()
	}
	for inComment := false; s.err == nil; {
		if s.closing {
			s.fence, s.closing = nil, false
		}
		s.ended, s.inManifest = false, false
		continues := s.midLine
		s.advance()
		content := bytes.TrimSpace(s.unread)
		if inComment = continues && inComment || bytes.HasPrefix(content, []byte("#")); len(content) > 0 && !inComment {
			return true
		}
	}
	return false
}

func (s *sections) failure() error {
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}

func (s *sections) Read(p []byte) (n int, err error) {
	for n < len(p) && (len(s.unread) > 0 || !s.ended) {
		if len(s.unread) == 0 {
			s.advance()
		}
		copied := copy(p[n:], s.unread)
		n, s.unread = n+copied, s.unread[copied:]
	}
	switch {
	case n > 0:
		return n, nil
	case s.err != nil:
		return 0, s.err
	}
	return 0, io.EOF
}

// advance reads a line, which either goes into unread or ends the section.
func (s *sections) advance() {
	continues := s.midLine
	s.unread = s.readLine()
	if !continues {
		s.unread = s.filter(s.unread)
	}
	s.ended = s.ended || s.err != nil
}

func (s *sections) readLine() []byte {
	if !s.midLine {
		s.lines++
	}
	line, err := s.from.ReadSlice('\n')
	if s.midLine = errors.Is(err, bufio.ErrBufferFull); !s.midLine {
		s.err = err
	}
	return line
}

func (s *sections) filter(line []byte) []byte {
	// Files that were joined with cat each bring their byte-order mark.
	line = bytes.TrimPrefix(line, []byte("\ufeff"))
	line = line[min(indentOf(line), indentOf(s.fence)):]
	content, indented := bytes.TrimSpace(line), indentOf(line) > 0
	switch {
	// An indented fence is one in a Markdown list, unless it is in a manifest: there it is part of a string.
	case isFence(content) && (!indented || !s.inManifest):
		if s.fence != nil {
			s.closing = true
		} else if !bytes.HasSuffix(bytes.TrimLeft(content, "`"), []byte("```")) {
			s.fence = bytes.Clone(line)
		}
	case s.fence != nil && !isFence(content) && bytes.HasSuffix(content, []byte("```")):
		s.ended, s.closing = true, true
		return line[:bytes.LastIndex(line, []byte("```"))]
	case bytes.HasPrefix(line, logStart):
		// A log's last line may lack its line end, so the marker can stand anywhere in a line.
		for s.err == nil && !bytes.Contains(line, logEnd) {
			line = s.readLine()
		}
	case indented || !divider.Match(line):
		s.inManifest = s.inManifest || manifestKey.Match(line)
		return line
	}
	s.ended = true
	return nil
}

func isFence(content []byte) bool {
	return bytes.HasPrefix(content, []byte("```")) || bytes.HasPrefix(content, []byte("~~~"))
}

func indentOf(line []byte) int { return len(line) - len(bytes.TrimLeft(line, " ")) }
