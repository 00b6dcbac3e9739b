// Package catalogue knows what the messages of drivers, sidecars, the kubelet and
// mount helpers mean. The entries are data: to teach it a message, add one to a numbered
// YAML file here. What it knows of particular drivers is in drivers.yaml.
package catalogue

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/unmoor/unmoor/shared/report"
)

// Stage is a step in a volume's life.
type Stage string

// The stages. Create is that of a pod, by its StatefulSet, and Use follows the mount.
const (
	Create    Stage = "create"
	Provision Stage = "provision"
	Schedule  Stage = "schedule"
	Attach    Stage = "attach"
	Mount     Stage = "mount"
	Use       Stage = "use"
	Resize    Stage = "resize"
	Detach    Stage = "detach"
	Delete    Stage = "delete"
)

// Tier says how much a message tells.
type Tier string

// The tiers, in the order in which they are tried.
const (
	// Specific names one cause, or one that is by far the most likely.
	Specific Tier = ""
	// Generic names a kind of cause, as a gRPC code or an errno does.
	Generic Tier = "generic"
	// Vague is a timeout or the like, which often follows an earlier message that has the cause.
	Vague Tier = "vague"
)

// Entry is one cause, with the messages that show it.
type Entry struct {
	Name string      `json:"name"`
	Code report.Code `json:"code"`
	Tier Tier        `json:"tier"`
	// Stages and Drivers, if set, limit the entry. A driver is given by a part of its name.
	Stages  []Stage  `json:"stages"`
	Drivers []string `json:"drivers"`
	// Match holds phrases, of which a message must have one, in any case. In a phrase
	// * stands for any text, and {} for one word, which Cause and Remedy can repeat as {}.
	Match []string `json:"match"`
	// Cause completes "Pod db/pg-0 cannot mount a volume:".
	Cause  string `json:"cause"`
	Remedy string `json:"remedy"`
	// Passing marks a message that healthy clusters give for a minute or so.
	Passing bool `json:"passing"`
	// Risky marks a remedy that can lose data.
	Risky bool `json:"risky"`
	// Source is what emits the message, and Sample is one in its form, which a test looks up.
	Source string `json:"source"`
	Sample string `json:"sample"`

	phrases []phrase
}

// SnapshotFirst ends every remedy that can lose data.
const SnapshotFirst = "This can lose data, so take a snapshot first."

// Within a tier the first match wins, so the files are read in the order of their names.
//
//go:embed [0-9]*.yaml
var data embed.FS

var entries = sync.OnceValue(func() []*Entry {
	all, err := load()
	if err != nil {
		panic(err) // the files are built in, and a test loads them
	}
	return all
})

func load() ([]*Entry, error) {
	names, err := fs.Glob(data, "*.yaml")
	if err != nil {
		return nil, err
	}
	var all []*Entry
	for _, name := range names {
		var some []*Entry
		content, err := data.ReadFile(name)
		if err == nil {
			err = yaml.UnmarshalStrict(content, &some)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		all = append(all, some...)
	}
	for _, entry := range all {
		for _, words := range entry.Match {
			entry.phrases = append(entry.phrases, newPhrase(words))
		}
	}
	order := []Tier{Specific, Generic, Vague}
	slices.SortStableFunc(all, func(a, b *Entry) int { return slices.Index(order, a.Tier) - slices.Index(order, b.Tier) })
	return all, nil
}

// usersNames finds the names with which Kubernetes wraps an error. A volume called "ratelimit" is not throttled.
var usersNames = regexp.MustCompile(`(failed for volume|with StorageClass|volume for claim|external provisioner) ["'][^"']*["']|(volumes=)\[[^\]]*\]|already used by .*`)

// Lookup returns the entry that explains a message, with its blanks filled in, or nil.
func Lookup(message string, stage Stage, driver string) *Entry {
	message = usersNames.ReplaceAllString(message, "$1$2")
	lower := strings.ToLower(message)
	// Where the volume was not seen, the message may name the driver.
	driver = cmp.Or(driver, lower)
	for _, entry := range entries() {
		if len(entry.Stages) > 0 && !slices.Contains(entry.Stages, stage) ||
			len(entry.Drivers) > 0 && !slices.ContainsFunc(entry.Drivers, func(part string) bool { return strings.Contains(driver, part) }) {
			continue
		}
		for _, each := range entry.phrases {
			if word, found := each.find(message, lower); found {
				return entry.filled(word)
			}
		}
	}
	return nil
}

func (e Entry) filled(word string) *Entry {
	e.Cause, e.Remedy = strings.ReplaceAll(e.Cause, "{}", word), strings.ReplaceAll(e.Remedy, "{}", word)
	if e.Risky {
		e.Remedy += " " + SnapshotFirst
	}
	return &e
}

// phrase tries its literal parts first. Regular expressions alone would take
// minutes over the messages of a large cluster in trouble.
type phrase struct {
	parts []string
	// pattern is nil unless the phrase has a {}.
	pattern func() *regexp.Regexp
}

func newPhrase(words string) phrase {
	p := phrase{parts: strings.Split(strings.ToLower(strings.ReplaceAll(words, "{}", "*")), "*")}
	if strings.Contains(words, "{}") {
		p.pattern = sync.OnceValue(func() *regexp.Regexp {
			return regexp.MustCompile("(?is)" + strings.NewReplacer(`\*`, `.*?`, `\{\}`, `([\w./:@=~-]{0,252}[\w/])`).Replace(regexp.QuoteMeta(words)))
		})
	}
	return p
}

func (p phrase) find(message, lower string) (word string, found bool) {
	for _, part := range p.parts {
		if _, lower, found = strings.Cut(lower, part); !found {
			return "", false
		}
	}
	if p.pattern == nil {
		return "", true
	}
	match := p.pattern().FindStringSubmatch(message)
	if match == nil {
		return "", false
	}
	return match[1], true
}
