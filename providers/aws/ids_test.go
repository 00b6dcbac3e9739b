package aws

import (
	"errors"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/providers"
)

const (
	long      = "0a1b2c3d4e5f60718"
	notMine   = "(not mine)"
	malformed = "(malformed)"
)

var (
	providerIDs = map[string]string{
		"aws:///eu-west-1a/i-" + long:       "i-" + long,
		"aws:///us-west-2-lax-1a/i-" + long: "i-" + long,
		"aws://eu-west-1a/i-" + long:        "i-" + long,
		"aws:////i-" + long:                 "i-" + long,
		"aws:///i-0000abcd":                 "i-0000abcd",
		"i-0000abcd":                        "i-0000abcd",
		"":                                  notMine,
		"k3s://i-0000abcd":                  notMine,
		"eks-hybrid:///eu-west-1/c/mi-01":   notMine,
		"aws:///eu-west-1a/abc/fargate-ip-10-0-0-1.eu-west-1.compute.internal": notMine,
		"aws:///usw2-az2/sagemaker/cluster/hyperpod-abc-i-" + long:             notMine,
		"aws:///eu-west-1a/":                 malformed,
		"aws:///eu-west-1a/i-*":              malformed,
		"aws:///eu-west-1a/i-" + long + "0":  malformed,
		"aws:///eu-west-1a/i-" + long + "\n": malformed,
		"aws:///eu-west-1a/extra/i-" + long:  malformed,
		"i-0000ABCD":                         malformed,
	}
	nodeIDs = map[string]string{
		"i-" + long: "i-" + long, "i-0000abcd": "i-0000abcd",
		"hyperpod-abc-i-" + long: notMine, "s.i-" + long: notMine,
		"": malformed, "ip-10-0-0-1": malformed, "i-0000abc?": malformed,
	}
	volumeHandles = map[string]string{
		"vol-" + long: "vol-" + long, "aws://eu-west-1a/vol-0000abcd": "vol-0000abcd", "aws:///vol-0000abcd": "vol-0000abcd",
		"local-ebs://dev/xvdbz": notMine,
		"":                      malformed, "vol-*": malformed, "snap-0000abcd": malformed, "fs-0000abcd": malformed,
	}
)

func outcome[ID ~string](id ID, err error) string {
	switch {
	case errors.Is(err, providers.ErrNotMine):
		return string(id) + notMine
	case err != nil:
		return string(id) + malformed
	default:
		return string(id)
	}
}

var parsers = []struct {
	prefix string
	cases  map[string]string
	parse  func(string) string
}{
	{"i-", providerIDs, func(s string) string { return outcome(provider{}.ParseProviderID(s)) }},
	{"i-", nodeIDs, func(s string) string { return outcome(provider{}.ParseNodeID(s)) }},
	{"vol-", volumeHandles, func(s string) string { return outcome(provider{}.ParseVolumeHandle(s)) }},
}

func TestEverySpellingOfAnID(t *testing.T) {
	for _, parser := range parsers {
		for spelling, want := range parser.cases {
			if got := parser.parse(spelling); got != want {
				t.Errorf("%q gave %s, want %s", spelling, got, want)
			}
		}
	}
}

func FuzzIDs(f *testing.F) {
	for _, parser := range parsers {
		for spelling := range parser.cases {
			f.Add(spelling)
		}
	}
	f.Fuzz(func(t *testing.T, spelling string) {
		for _, parser := range parsers {
			id := parser.parse(spelling)
			if id == notMine || id == malformed {
				continue
			}
			digits, ok := strings.CutPrefix(id, parser.prefix)
			if !ok || strings.Trim(digits, "0123456789abcdef") != "" ||
				!strings.HasSuffix("/"+spelling, "/"+id) || parser.parse(id) != id {
				t.Errorf("%q gave %q", spelling, id)
			}
		}
	})
}
