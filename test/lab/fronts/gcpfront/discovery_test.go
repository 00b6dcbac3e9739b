package gcpfront

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

// discovery is Google's description of the API, which its Go client carries.
type discovery struct {
	Schemas   map[string]*schema
	Resources map[string]struct {
		Methods map[string]struct {
			HTTPMethod, Path string
			Response         *schema
		}
	}
}

type schema struct {
	Ref                         string `json:"$ref"`
	Type, Format                string
	Default                     any
	Enum                        []string
	Properties                  map[string]*schema
	Items, AdditionalProperties *schema
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func loadDiscovery(t *testing.T) (d discovery) {
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "google.golang.org/api").Output()
	must(t, err)
	document, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "compute", "v1", "compute-api.json"))
	must(t, err)
	must(t, json.Unmarshal(document, &d))
	return d
}

// check reports each part of a reply that the schema does not allow.
func (d discovery) check(t *testing.T, at string, value any, s *schema) {
	if s == nil {
		t.Errorf("%s is not in the API", at)
		return
	}
	if s.Ref != "" {
		s = d.Schemas[s.Ref]
	}
	fits := true
	switch value := value.(type) {
	case object:
		fits = s.Type == "object"
		for name, field := range value {
			inner := s.Properties[name]
			if inner == nil {
				inner = s.AdditionalProperties
			}
			d.check(t, at+"."+name, field, inner)
		}
	case []any:
		fits = s.Type == "array"
		for _, item := range value {
			d.check(t, at+"[]", item, s.Items)
		}
	case string:
		_, notNumber := strconv.ParseUint(value, 10, 64)
		fits = s.Type == "string" && (s.Enum == nil || slices.Contains(s.Enum, value)) && (s.Format != "uint64" || notNumber == nil) &&
			(!strings.HasSuffix(at, ".kind") || value == s.Default)
	case bool:
		fits = s.Type == "boolean"
	case float64:
		fits = s.Type == "integer"
	}
	if !fits {
		t.Errorf("%s is %v, and the API has a %s %s %v", at, value, s.Format, s.Type, s.Enum)
	}
}

func TestEveryRouteAndReplyIsInGooglesDiscoveryDocument(t *testing.T) {
	d, model := loadDiscovery(t), cloud.New(100)
	f, err := Start(model)
	must(t, err)
	defer f.Close()
	f.SetUnreachable("us-east1-b")
	for _, power := range slices.Sorted(maps.Keys(statuses)) {
		model.AddMachine(cloud.Machine{Power: power})
	}
	machine := model.AddMachine(cloud.Machine{Name: "it", LocalDisks: true, InGroup: true, Tags: map[string]string{"pool": "db"}})
	disk := model.AddDisk(cloud.Disk{Name: "it", MadeByDriver: true, Holders: []int64{machine.Num}})
	model.AddDisk(cloud.Disk{Name: "it", Regional: true, Shareable: true, Holders: []int64{machine.Num}})
	model.SetBehaviour(cloud.Behaviour{DetachFailsLate: true, StartTime: time.Hour})
	failed, err := model.Detach(disk.Num, machine.Num, false, cloud.Driver)
	must(t, err)

	placeholder := regexp.MustCompile(`\{\w+\}`)
	for _, route := range f.api() {
		collection, verb, _ := strings.Cut(route.name, ".")
		method, path := d.Resources[collection].Methods[verb], "projects/{project}/"+route.path
		if method.HTTPMethod != route.method || placeholder.ReplaceAllString(method.Path, "") != placeholder.ReplaceAllString(path, "") {
			t.Errorf("%s is %s %s, and the API has %s %s", route.name, route.method, path, method.HTTPMethod, method.Path)
			continue
		}
		name := "it"
		if collection == "zoneOperations" {
			name = fmt.Sprintf(operationName, failed.ID)
		}
		path = strings.NewReplacer("{project}", Project, "{zone}", DefaultZone, "{region}", "us-central1", "{name}", name).Replace(path)
		request, err := http.NewRequestWithContext(t.Context(), route.method, f.server.URL+apiRoot+path+"?deviceName=it&discardLocalSsd=true",
			strings.NewReader(`{"permissions":["compute.instances.stop"]}`))
		must(t, err)
		request.Header.Set("Authorization", "Bearer "+AccessToken)
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		var reply any
		must(t, json.NewDecoder(response.Body).Decode(&reply))
		must(t, response.Body.Close())
		d.check(t, route.name, reply, method.Response)
	}
}
