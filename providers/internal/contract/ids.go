package contract

import (
	"errors"
	"slices"
	"testing"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

type parser struct {
	name  string
	forms IDForms
	parse func(string) (string, error)
}

func parsers(provider providers.Provider, description Cloud) []parser {
	return []parser{
		{"ParseProviderID", description.ProviderIDs, plain(provider.ParseProviderID)},
		{"ParseNodeID", description.NodeIDs, plain(provider.ParseNodeID)},
		{"ParseVolumeHandle", description.VolumeHandles, plain(provider.ParseVolumeHandle)},
	}
}

func plain[ID ~string](parse func(string) (ID, error)) func(string) (string, error) {
	return func(text string) (string, error) {
		id, err := parse(text)
		return string(id), err
	}
}

var nobodysProviderIDs = []string{"k3s://node-1", "kind://docker/kind/kind-worker", "azure:///subscriptions/1/vm"}

func (s suite) ids(t *testing.T) {
	s.run(t, "every id form parses without a call", func(a *account) {
		a.ProviderIDs.Foreign = slices.Concat(a.ProviderIDs.Foreign, nobodysProviderIDs)
		calls := a.calls(func() {
			for _, p := range parsers(a.provider, a.Cloud) {
				p.check(a.T)
			}
		})
		if calls > 0 {
			a.Errorf("parsing made %d calls", calls)
		}
	})

	s.run(t, "providerID and node id name one machine", func(a *account) {
		a.addMachine(cloud.Running)
		machine := a.addMachine(cloud.Running)
		nodeID, err := a.provider.ParseNodeID(a.front.NodeID(machine))
		if err != nil {
			a.Fatal(err)
		}
		want := a.readMachine(machine).ID
		for _, id := range []providers.MachineID{nodeID, want} {
			if got := a.read(providers.Query{Machines: []providers.MachineID{id}}).Machines[id]; got.ID != want || got.State != providers.Running {
				a.Errorf("%q reads as %+v, want the running machine %q", id, got, want)
			}
		}
	})

	s.run(t, "traits and the manual command are given", func(a *account) {
		if traits := a.provider.Traits(); traits.Name == "" || len(traits.Drivers) == 0 || traits.Credentials == "" {
			a.Errorf("incomplete traits: %+v", traits)
		}
		machine, disk := a.stranded()
		command := a.provider.DetachCommand(a.diskID(disk), a.machineID(machine))
		other := a.provider.DetachCommand(a.diskID(a.addDisk(machine)), a.machineID(machine))
		if slices.Equal(command, other) {
			a.Errorf("%q does not depend on the disk", command)
		}
	})
}

func (p parser) check(t *testing.T) {
	if len(p.forms.Good) == 0 || len(p.forms.Malformed) == 0 {
		t.Errorf("%s: the description needs good and malformed ids", p.name)
	}
	for text, want := range p.forms.Good {
		if got, err := p.parse(text); got != want || err != nil {
			t.Errorf("%s(%q) = %q, %v; want %q", p.name, text, got, err, want)
		}
	}
	for _, text := range p.forms.Foreign {
		if got, err := p.parse(text); got != "" || !errors.Is(err, providers.ErrNotMine) {
			t.Errorf("%s(%q) = %q, %v; want ErrNotMine", p.name, text, got, err)
		}
	}
	for _, text := range p.forms.Malformed {
		if got, err := p.parse(text); got != "" || err == nil || errors.Is(err, providers.ErrNotMine) {
			t.Errorf("%s(%q) = %q, %v; want an error other than ErrNotMine", p.name, text, got, err)
		}
	}
}

// FuzzIDs checks that each parser gives either an id or an error. Valid, if not
// nil, judges each id that was accepted.
func FuzzIDs(f *testing.F, provider providers.Provider, description Cloud, valid func(text, id string) bool) {
	all := parsers(provider, description)
	for _, p := range all {
		for text := range p.forms.Good {
			f.Add(text)
		}
		for _, text := range slices.Concat(p.forms.Foreign, p.forms.Malformed) {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, p := range all {
			id, err := p.parse(text)
			if (id == "") == (err == nil) || err == nil && valid != nil && !valid(text, id) {
				t.Errorf("%s(%q) = %q, %v", p.name, text, id, err)
			}
		}
	})
}
