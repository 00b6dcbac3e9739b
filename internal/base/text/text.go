// Package text keeps words from a cluster, a cloud or an event harmless in a
// terminal, a log or a shell.
package text

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Plain puts s on one line, and spells out whatever a terminal would obey or hide.
func Plain(s string) string {
	var plain strings.Builder
	for _, r := range s {
		switch {
		case r == '\n' || r == '\t':
			plain.WriteByte(' ')
		case unicode.IsGraphic(r):
			plain.WriteRune(r)
		default:
			plain.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return plain.String()
}

// Shorten cuts s to at most limit characters.
func Shorten(s string, limit int) string {
	if runes := []rune(s); len(runes) > limit {
		return string(runes[:limit-3]) + "..."
	}
	return s
}

var bareWord = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// Command joins arguments into a line that a POSIX shell reads as just those.
func Command(args ...string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = Plain(arg)
		if !bareWord.MatchString(arg) {
			words[i] = "'" + strings.ReplaceAll(words[i], "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// Count gives "1 node" or "2 nodes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
