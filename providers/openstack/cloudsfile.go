package openstack

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/unmoor/unmoor/internal/base/textio"
)

// cloudEntry is one cloud of clouds.yaml or secure.yaml.
type cloudEntry struct {
	Auth              settings
	AuthType          string `yaml:"auth_type"`
	RegionName        string `yaml:"region_name"`
	EndpointType      string `yaml:"endpoint_type"`
	Interface         string
	CACert, Cert, Key string
	Verify            *bool
}

func (c cloudEntry) settings() settings {
	s := settings{
		"auth_type": c.AuthType, "region_name": c.RegionName, "interface": cmp.Or(c.Interface, c.EndpointType),
		"cacert": c.CACert, "cert": c.Cert, "key": c.Key,
	}
	if c.Verify != nil {
		s["insecure"] = fmt.Sprint(!*c.Verify)
	}
	return s.or(c.Auth)
}

// readCloudsFile reads the cloud that a setting names, with its secrets from secure.yaml.
// A file of one cloud needs no name. The path is what cloud.conf gives, if anything.
func readCloudsFile(setting, name, path string) (settings, error) {
	path = cmp.Or(env("OS_CLIENT_CONFIG_FILE"), path, findFile("clouds.yaml"))
	if path == "" {
		return nil, fmt.Errorf("%s needs a clouds.yaml in this folder, ~/.config/openstack or /etc/openstack, or where OS_CLIENT_CONFIG_FILE says", setting)
	}
	clouds, err := readClouds("OS_CLIENT_CONFIG_FILE (clouds.yaml)", path)
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(clouds))
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	if !slices.Contains(names, name) {
		return nil, fmt.Errorf("%s names none of the clouds in clouds.yaml, which has %q", setting, names)
	}
	var secrets map[string]cloudEntry
	if path := cmp.Or(env("OS_CLIENT_SECURE_FILE"), findFile("secure.yaml", filepath.Dir(path))); path != "" {
		if secrets, err = readClouds("OS_CLIENT_SECURE_FILE (secure.yaml)", path); err != nil {
			return nil, err
		}
	}
	return secrets[name].settings().or(clouds[name].settings()), nil
}

// findFile looks in these folders, and then where OpenStack's own clients do.
func findFile(name string, folders ...string) string {
	folders = append(folders, ".")
	if home, err := os.UserHomeDir(); err == nil {
		folders = append(folders, filepath.Join(cmp.Or(env("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "openstack"))
	}
	for _, folder := range append(folders, "/etc/openstack") {
		if _, err := os.Stat(filepath.Join(folder, name)); err == nil {
			return filepath.Join(folder, name)
		}
	}
	return ""
}

func readClouds(setting, path string) (map[string]cloudEntry, error) {
	text, err := textio.ReadSetting(setting, path)
	if err != nil {
		return nil, err
	}
	var file struct{ Clouds map[string]cloudEntry }
	if err := yaml.Unmarshal(text, &file); err != nil {
		return nil, fmt.Errorf("the file that %s names is not in the form of clouds.yaml%s", setting, lineOf(err))
	}
	return file.Clouds, nil
}

var parserPosition = regexp.MustCompile(`(?m)^(?:yaml:|\s*) ?(?:line (\d+)|(\d+):\d+): `)

// lineOf keeps only the position of a parser's error, whose text may quote a password.
func lineOf(err error) string {
	if position := parserPosition.FindStringSubmatch(err.Error()); position != nil {
		return ", at line " + position[1] + position[2]
	}
	return ""
}
