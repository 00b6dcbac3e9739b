package render

import (
	"io"
	"os"
	"strings"
	"unicode"

	"golang.org/x/term"
	eastasian "golang.org/x/text/width"

	"github.com/unmoor/unmoor/internal/base/text"
)

const width = 80

// Style says whether text is coloured. Colour never carries anything that the words do not.
type Style bool

// Terminal reports whether out is one that can do more than print.
func Terminal(out io.Writer) bool {
	file, is := out.(*os.File)
	return is && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// StyleFor colours only a terminal, and honours NO_COLOR.
func StyleFor(out io.Writer) Style { return Style(Terminal(out) && os.Getenv("NO_COLOR") == "") }

const (
	bold   = "1"
	red    = "1;31"
	green  = "32"
	yellow = "1;33"
	cyan   = "36"
)

func (s Style) paint(colour, words string) string {
	if !s || colour == "" {
		return words
	}
	body := strings.TrimRight(words, "\n")
	return "\x1b[" + colour + "m" + body + "\x1b[0m" + words[len(body):]
}

func columns(s string) (n int) {
	for _, r := range s {
		switch kind := eastasian.LookupRune(r).Kind(); {
		case kind == eastasian.EastAsianWide, kind == eastasian.EastAsianFullwidth:
			n += 2
		case !unicode.Is(unicode.Mn, r):
			n++
		}
	}
	return n
}

// cut splits s after at most room columns, and after at least one character.
func cut(s string, room int) (head, rest string) {
	used := 0
	for i, r := range s {
		if used += columns(string(r)); used > room && i > 0 {
			return s[:i], s[i:]
		}
	}
	return s, ""
}

// abbreviate keeps both ends of a name, since generated ones differ at either.
func abbreviate(s string, room int) string {
	if columns(s) <= room {
		return s
	}
	head, _ := cut(s, (room-1)/2)
	tail := []rune(s)
	tail = tail[max(len(tail)-room, 0):]
	for columns(string(tail)) > room-2-columns(head) {
		tail = tail[1:]
	}
	return head + ".." + string(tail)
}

func pad(s string, room int) string { return s + strings.Repeat(" ", max(room-columns(s), 0)) }

// wrap breaks at spaces, and lines the rest up under the first word.
func wrap(prefix, paragraph string) string {
	room := width - columns(prefix)
	lines := []string{""}
	for _, word := range strings.Fields(text.Plain(paragraph)) {
		if last := &lines[len(lines)-1]; *last != "" && columns(*last)+1+columns(word) <= room {
			*last += " " + word
			continue
		}
		for word != "" {
			if lines[len(lines)-1] != "" {
				lines = append(lines, "")
			}
			lines[len(lines)-1], word = cut(word, room)
		}
	}
	return strings.TrimRight(prefix+strings.Join(lines, "\n"+strings.Repeat(" ", columns(prefix))), " ") + "\n"
}

// command breaks a shell line between its arguments only, so that it can be pasted.
func command(line string) string {
	const indent, more = "    ", "      "
	var out strings.Builder
	current := indent
	for _, argument := range arguments(text.Plain(line)) {
		if current != indent && columns(current)+columns(argument)+len(` \`) > width {
			out.WriteString(current + "\\\n")
			current = more
		}
		current += argument + " "
	}
	return out.String() + strings.TrimRight(current, " ") + "\n"
}

func arguments(line string) (all []string) {
	start, quoted := 0, false
	for i := 0; i < len(line); i++ {
		switch {
		case line[i] == '\'':
			quoted = !quoted
		case line[i] == '\\' && !quoted:
			i++
		case line[i] == ' ' && !quoted:
			all, start = append(all, line[start:i]), i+1
		}
	}
	return append(all, line[start:])
}
