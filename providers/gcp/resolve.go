package gcp

import (
	"fmt"
	"slices"

	"google.golang.org/api/compute/v1"

	"github.com/unmoor/unmoor/providers"
)

// surroundings are where a query's machines are. They complete a disk id that
// lacks a project or a zone, as a node's id does for the CSI driver.
type surroundings struct {
	projects []string
	regions  []string
}

func (c *client) surroundingsOf(query providers.Query) surroundings {
	var near surroundings
	for _, id := range slices.Concat(query.Machines, query.Near) {
		if machine, ok := match(machinePath, string(id)); ok {
			near.projects = appendNew(near.projects, machine.project)
			near.regions = appendNew(near.regions, machine.region())
		}
	}
	if len(near.projects) == 0 && c.project != "" {
		near.projects = []string{c.project}
	}
	return near
}

func appendNew(list []string, value string) []string {
	if slices.Contains(list, value) {
		return list
	}
	return append(list, value)
}

func (s surroundings) projectsWith(resources []resource) []string {
	projects := slices.Clone(s.projects)
	for _, r := range resources {
		projects = appendNew(projects, r.project)
	}
	return projects
}

// candidates spells a disk with each project that it may be in.
func (s surroundings) candidates(disk resource) []resource {
	if disk.project != unspecified {
		return []resource{disk}
	}
	spellings := make([]resource, len(s.projects))
	for i, project := range s.projects {
		spellings[i] = disk
		spellings[i].project = project
	}
	return spellings
}

// resolve picks the one disk that an id can mean, or says why it cannot.
func (s surroundings) resolve(asked resource, find func(resource) findings[compute.Disk]) (providers.Disk, error) {
	candidates := s.candidates(asked)
	if len(candidates) == 0 {
		return providers.Disk{}, fmt.Errorf("%w: an in-tree volume names no project: set GOOGLE_CLOUD_PROJECT", providers.ErrCredentials)
	}
	var all findings[compute.Disk]
	for _, candidate := range candidates {
		found := find(candidate)
		if found.err != nil {
			return providers.Disk{}, found.err
		}
		all.matches = append(all.matches, found.matches...)
		all.unreachable = append(all.unreachable, found.unreachable...)
	}
	if asked.location == unspecified {
		all = s.narrow(all)
	}
	if err := all.incomplete(); err != nil {
		return providers.Disk{}, err
	}
	switch {
	case len(all.matches) == 0:
		return providers.Disk{ID: asked.diskID(), NotFound: true, Scope: candidates[0].project, Name: asked.name}, nil
	case asked.location == multiZone && all.matches[0].project == all.matches[len(all.matches)-1].project:
		return joinCopies(all.matches), nil
	case len(all.matches) == 1:
		return toDisk(all.matches[0]), nil
	default:
		return providers.Disk{}, fmt.Errorf("%s could mean any of %d disks of that name: give its PersistentVolume a full volume handle", asked, len(all.matches))
	}
}

// narrow keeps to the machines' regions if the disk is found there. It never
// chooses between zones: the query's machines need not be this disk's.
func (s surroundings) narrow(all findings[compute.Disk]) findings[compute.Disk] {
	var near findings[compute.Disk]
	for _, found := range all.matches {
		if slices.Contains(s.regions, found.region()) {
			near.matches = append(near.matches, found)
		}
	}
	if len(near.matches) == 0 {
		return all
	}
	for _, location := range all.unreachable {
		if slices.ContainsFunc(s.regions, func(region string) bool { return overlaps(region, location) }) {
			near.unreachable = append(near.unreachable, location)
		}
	}
	return near
}
