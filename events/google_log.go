package events

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// gceDownMethods are the logged methods that leave a machine stopped or gone.
// The log sink's filter in infra/gcp lists the same.
var gceDownMethods = map[string]bool{
	"v1.compute.instances.delete":                  true,
	"v1.compute.instances.stop":                    true,
	"beta.compute.instances.delete":                true,
	"beta.compute.instances.stop":                  true,
	"compute.instances.deferredDelete":             true,
	"compute.instances.deferredStop":               true,
	"compute.instances.preempted":                  true,
	"compute.instances.hostError":                  true,
	"compute.instances.guestTerminate":             true,
	"compute.instances.terminateOnHostMaintenance": true,
	"compute.instances.repair.recreateInstance":    true,
}

var gceProviderID = regexp.MustCompile(`^gce://[-a-z0-9.:]{1,320}/[-a-z0-9]{1,63}/[-a-z0-9]{1,63}$`)

// logEntry is what matters of Cloud Logging's LogEntry.
type logEntry struct {
	LogName   string    `json:"logName"`
	InsertID  string    `json:"insertId"`
	Timestamp time.Time `json:"timestamp"`
	Resource  struct {
		Type   string `json:"type"`
		Labels struct {
			Project string `json:"project_id"`
			Zone    string `json:"zone"`
		} `json:"labels"`
	} `json:"resource"`
	Operation struct {
		First bool `json:"first"`
		Last  bool `json:"last"`
	} `json:"operation"`
	ProtoPayload struct {
		MethodName   string `json:"methodName"`
		ResourceName string `json:"resourceName"`
		Status       struct {
			Code int `json:"code"`
		} `json:"status"`
	} `json:"protoPayload"`
}

func decodeLogEntry(data []byte) ([]Signal, error) {
	var entry logEntry
	if err := json.Unmarshal(data, &entry); err != nil {
		return nil, fmt.Errorf("%w: not a log entry: %.200s", ErrMalformed, err.Error())
	}
	if entry.LogName == "" {
		return nil, fmt.Errorf("%w: not a log entry: it has no logName", ErrMalformed)
	}
	call := entry.ProtoPayload
	if entry.Resource.Type != "gce_instance" || !gceDownMethods[call.MethodName] || call.Status.Code != 0 {
		return nil, nil
	}
	// The resource's name may hold the project's number, which no providerID does.
	_, name, _ := strings.Cut(call.ResourceName, "/instances/")
	providerID := "gce://" + entry.Resource.Labels.Project + "/" + entry.Resource.Labels.Zone + "/" + name
	if !gceProviderID.MatchString(providerID) {
		return nil, fmt.Errorf("%w: the log entry's project, zone and instance give %.200q", ErrMalformed, providerID)
	}
	kind := MachineDown
	if entry.Operation.First && !entry.Operation.Last {
		kind = MachineWarning
	}
	return []Signal{{Kind: kind, ID: entry.InsertID, Time: entry.Timestamp, ProviderID: providerID}}, nil
}
