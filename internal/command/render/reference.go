package render

import "strings"

// Reference lays out a section of the docs: paragraphs, lists and fenced code.
func (s Style) Reference(title, markdown string) string {
	blocks := []string{s.paint(bold, title) + "\n"}
	for paragraph := range strings.SplitSeq(strings.ReplaceAll(strings.TrimSpace(markdown), "**", ""), "\n\n") {
		block := ""
		switch {
		case strings.HasPrefix(paragraph, "```"):
			lines := strings.Split(paragraph, "\n")
			block = s.commands(lines[1 : len(lines)-1])
		case strings.HasPrefix(paragraph, "- "):
			for item := range strings.SplitSeq(paragraph[2:], "\n- ") {
				block += wrap("  - ", item)
			}
		default:
			block = wrap("  ", paragraph)
		}
		blocks = append(blocks, block)
	}
	return strings.Join(blocks, "\n")
}

// Entry is one line of an index.
func Entry(name, meaning string) string { return wrap(pad(name, 28), meaning) }
