// Package awsfront serves the lab's cloud model over EC2's Query API.
package awsfront

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/aws"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// The front's region, and the only key that it accepts.
const (
	Region          = "eu-west-1"
	AccessKeyID     = "unmoor-lab-key"
	SecretAccessKey = "unmoor-lab-secret"

	defaultZone = Region + "a"
)

// Front is one region of EC2.
type Front struct {
	model  *cloud.Model
	server *httptest.Server
	cancel context.CancelFunc

	mu     sync.Mutex
	quirks Quirks
}

// Quirks are the ways of EC2 that the model has no word for.
type Quirks struct {
	// FailingZone is disrupted: DescribeInstances fails unless it names only
	// instances of other zones.
	FailingZone string
	// Managed hides every resource from calls that neither name it nor set
	// IncludeManagedResources, as for EKS Auto Mode.
	Managed bool
	// PageSize cuts pages short of MaxResults.
	PageSize int
	// RootDevice replaces /dev/xvda.
	RootDevice string
	// SpotInterruption, "stop" or "hibernate", makes Spot requests persistent with
	// that behaviour. Otherwise they are one-time, and cannot be stopped.
	SpotInterruption string
	// Hibernation configures every instance for it.
	Hibernation bool
	// Denied are the actions, such as "StopInstances", that IAM refuses.
	Denied []string
}

// Start serves the model on loopback.
func Start(model *cloud.Model) (*Front, error) {
	ctx, cancel := context.WithCancel(context.Background())
	f := &Front{model: model, cancel: cancel}
	f.server = httptest.NewUnstartedServer(http.HandlerFunc(f.serve))
	f.server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	f.server.Start()
	return f, nil
}

// SetQuirks applies to requests from now on.
func (f *Front) SetQuirks(quirks Quirks) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.quirks = quirks
}

func (f *Front) currentQuirks() Quirks {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.quirks
}

// URL is the EC2 endpoint.
func (f *Front) URL() string { return f.server.URL }

// ProviderID is aws:///ZONE/i-….
func (f *Front) ProviderID(machine cloud.Machine) string {
	return "aws:///" + zone(machine.Zone) + "/" + instanceID(machine.Num)
}

// NodeID is the instance id.
func (f *Front) NodeID(machine cloud.Machine) string { return instanceID(machine.Num) }

// VolumeHandle is the volume id.
func (f *Front) VolumeHandle(disk cloud.Disk) string { return volumeID(disk.Num) }

// Provider is the AWS provider, set up for this front.
func (f *Front) Provider() providers.Provider {
	return aws.New(aws.Config{
		Region:      Region,
		Endpoint:    f.URL(),
		Credentials: credentials.NewStaticCredentialsProvider(AccessKeyID, SecretAccessKey, ""),
	})
}

// Env sends every AWS service's calls here, and turns off other sources of credentials.
func (f *Front) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + f.URL(),
		"AWS_REGION=" + Region,
		"AWS_ACCESS_KEY_ID=" + AccessKeyID,
		"AWS_SECRET_ACCESS_KEY=" + SecretAccessKey,
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// Close also ends calls that hang.
func (f *Front) Close() {
	f.cancel()
	f.server.Close()
}

func zone(name string) string { return cmp.Or(name, defaultZone) }

func instanceID(num int64) string { return fmt.Sprintf("i-%017x", num) }

func volumeID(num int64) string { return fmt.Sprintf("vol-%017x", num) }

// numOf returns a number that the model never uses for an id that is not its own.
func numOf(id string, spell func(int64) string) int64 {
	_, digits, _ := strings.Cut(id, "-")
	num, err := strconv.ParseInt(digits, 16, 64)
	if err != nil || num == 0 || spell(num) != id {
		return -1
	}
	return num
}
