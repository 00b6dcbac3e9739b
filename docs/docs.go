// Package docs carries the page that `unmoor explain` prints from.
package docs

import _ "embed"

// Findings is findings.md: a section, headed "### Code", for each code.
//
//go:embed findings.md
var Findings string
