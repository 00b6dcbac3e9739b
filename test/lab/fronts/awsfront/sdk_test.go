package awsfront

import (
	"encoding/xml"
	"errors"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The SDK's module has no model of the API, but two things generated from it:
// a request of each action with every parameter set, and the code that reads replies.
func sdkFile(t *testing.T) func(name string) string {
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/aws/aws-sdk-go-v2/service/ec2").Output()
	must(t, err)
	return func(name string) string {
		content, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), name))
		must(t, err)
		return string(content)
	}
}

// shapes maps each of the SDK's readers to the elements that it takes, and each
// of those to the reader of its content, if it is not plain text.
type shapes map[string]map[string]string

func readShapes(source string) shapes {
	const prefix = "awsEc2query_deserialize"
	element, reader := regexp.MustCompile(`^"(\w+)", t\.Name\.Local`), regexp.MustCompile(prefix+`(\w+)\(`)
	all := shapes{}
	for function := range strings.SplitSeq(source, "\nfunc "+prefix) {
		name, _, _ := strings.Cut(function, "(")
		all[name] = map[string]string{}
		for branch := range strings.SplitSeq(function, "strings.EqualFold(") {
			if taken := element.FindStringSubmatch(branch); taken != nil {
				all[name][taken[1]] = ""
				if inner := reader.FindStringSubmatch(branch); inner != nil {
					all[name][taken[1]] = inner[1]
				}
			}
		}
	}
	return all
}

func (s shapes) check(t *testing.T, action string, reply any) {
	document, err := xml.Marshal(reply)
	must(t, err)
	decoder := xml.NewDecoder(strings.NewReader(string(document)))
	var readers []string
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return
		}
		must(t, err)
		switch token := token.(type) {
		case xml.StartElement:
			next, known := "OpDocument"+action+"Output", token.Name.Local == action+"Response"
			if len(readers) > 0 {
				next, known = s[readers[len(readers)-1]][token.Name.Local]
			}
			if !known {
				t.Errorf("%s: the SDK reads no <%s> in %v", action, token.Name.Local, readers)
			}
			readers = append(readers, next)
		case xml.EndElement:
			readers = readers[:len(readers)-1]
		}
	}
}

func TestEveryParameterAndReplyIsOneThatTheSDKKnows(t *testing.T) {
	read, model := sdkFile(t), cloud.New(100)
	known := readShapes(read("deserializers.go"))
	f := &Front{model: model, quirks: Quirks{SpotInterruption: "stop", PageSize: 1}}
	machine := model.AddMachine(cloud.Machine{Power: cloud.Stopped, Spot: true, InGroup: true})
	disk := model.AddDisk(cloud.Disk{MadeByDriver: true, Holders: []int64{machine.Num}})
	model.AddDisk(cloud.Disk{})
	model.AddMachine(cloud.Machine{})
	id := instanceID(machine.Num)

	requests := []string{
		"Action=DescribeInstances&MaxResults=5&IncludeManagedResources=true",
		"Action=DescribeVolumes&MaxResults=5&IncludeManagedResources=true",
		"Action=DescribeInstanceAttribute&Attribute=disableApiStop&InstanceId=" + id,
		"Action=DescribeInstanceTypes&InstanceType.1=" + storeType,
		"Action=DescribeSpotInstanceRequests&Filter.1.Name=spot-instance-request-id&Filter.1.Value.1=" + spotRequestID(machine.Num),
		"Action=DetachVolume&Force=false&InstanceId=" + id + "&VolumeId=" + volumeID(disk.Num),
		"Action=StartInstances&DryRun=false&InstanceId.1=" + id,
		"Action=StopInstances&Hibernate=false&SkipOsShutdown=true&InstanceId.1=" + id,
	}
	if len(requests) != len(actions) {
		t.Errorf("%d requests for the front's %d actions", len(requests), len(actions))
	}
	for _, request := range requests {
		form, err := url.ParseQuery(request)
		must(t, err)
		action := form.Get("Action")
		recorded := read(filepath.Join("request_snapshot", action+".request.snap"))
		for parameter := range form {
			if !strings.Contains(recorded, parameter+"=") {
				t.Errorf("%s has no parameter %s", action, parameter)
			}
		}
		known.check(t, action, f.answer(action, form))
	}
	for _, state := range stateNames {
		if !slices.Contains(types.InstanceStateName("").Values(), types.InstanceStateName(state)) {
			t.Errorf("EC2 has no state %q", state)
		}
	}
}
