package azure_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/azure"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/azurefront"
)

func TestEveryWriteIsAnActionAndNeverAWholeVM(t *testing.T) {
	onBothKinds(t, func(a *account) {
		var writes []string
		a.intercept(func(r *http.Request) (int, string) {
			if r.Method != http.MethodGet {
				writes = append(writes, r.Method+" "+strings.TrimPrefix(r.URL.Path, string(a.machineID())))
			}
			if r.Body != nil {
				body, _ := io.ReadAll(r.Body)
				writes, r.Body = append(writes, string(body)), io.NopCloser(strings.NewReader(string(body)))
			}
			return 0, ""
		})
		request, controller := a.request(), a.client.(providers.PowerController)
		if err := errors.Join(a.client.Detach(a.Context(), request), controller.PowerOn(a.Context(), a.power()), controller.PowerOff(a.Context(), a.power())); err != nil {
			a.Fatal(err)
		}
		// The disk is spelled as the VM spells it.
		id := strings.Replace(a.front.VolumeHandle(a.disk), strings.ToLower(azurefront.Group), azurefront.Group, 1)
		want := []string{"POST /attachDetachDataDisks", `{"dataDisksToDetach":[{"diskId":"` + id + `"}]}`, "POST /start", "POST /powerOff"}
		if !slices.Equal(writes, want) {
			a.Errorf("the writes are %q, want %q", writes, want)
		}
	})
}

func TestNoWriteIsRepeatedWhateverTheReply(t *testing.T) {
	t.Parallel()
	a := newAccount(t, azurefront.Start)
	for status, certain := range map[int]bool{307: false, 408: false, 409: true, 429: true, 500: false, 502: false, 503: false, 504: false} {
		writes := 0
		a.intercept(func(r *http.Request) (int, string) {
			if r.Method == http.MethodGet {
				return 0, ""
			}
			writes++
			// By default, this code makes the SDK register the resource provider.
			return status, `{"error": {"code": "MissingSubscriptionRegistration", "details": [{"target": "Microsoft.Compute"}]}}`
		})
		if err := a.client.Detach(t.Context(), a.request()); err == nil || errors.Is(err, providers.ErrNotDone) != certain || writes != 1 {
			t.Errorf("after %d: %d writes, and the error %v", status, writes, err)
		}
	}
}

func TestTheDriversLongCallIsNeverCancelled(t *testing.T) {
	onBothKinds(t, func(a *account) {
		other := a.model.AddDisk(cloud.Disk{Holders: []int64{a.machine.Num}})
		request := a.request()
		a.model.SetBehaviour(cloud.Behaviour{DetachTime: 20 * time.Minute})
		if _, err := a.model.Detach(other.Num, a.machine.Num, false, cloud.Driver); err != nil {
			a.Fatal(err)
		}
		a.wantUnsent(a.client.Detach(a.Context(), request), providers.ErrBusy)
		a.wantUnsent(a.client.(providers.PowerController).PowerOn(a.Context(), providers.Power{Machine: request.Machine}), providers.ErrBusy)
		request.Force = true
		a.wantUnsent(a.client.Detach(a.Context(), request), providers.ErrNotDone)
	})
}

func TestAFailedDetachCanBeSentAgain(t *testing.T) {
	onBothKinds(t, func(a *account) {
		a.model.SetBehaviour(cloud.Behaviour{DetachFailsLate: true})
		if err := a.client.Detach(a.Context(), a.request()); err == nil {
			a.Fatal("no error")
		}
		a.model.SetBehaviour(cloud.Behaviour{})
		request := a.request()
		if request.Machine.State != providers.Stopped || request.Disk.Busy || request.Disk.Holders[0].Detaching {
			a.Errorf("afterwards they read as %+v", request)
		}
		if err := a.client.Detach(a.Context(), request); err != nil {
			a.Error(err)
		}
	})
}

type tokenFunc func() error

func (f tokenFunc) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	// An expired token is asked for again with each request.
	return azcore.AccessToken{Token: azurefront.AccessToken, ExpiresOn: time.Now().Add(-time.Hour)}, f()
}

func TestAWriteWaitsForItsTokenOnlyWhileItsProofLives(t *testing.T) {
	t.Parallel()
	a := newAccount(t, azurefront.Start)
	request := a.request()
	for _, failure := range []error{nil, errors.New("no route to the token service")} {
		tokens := 0
		request.NotAfter = time.Now().Add(500 * time.Millisecond)
		a.reconnect(func(config *azure.Config) {
			config.Credential = tokenFunc(func() error {
				if tokens++; tokens == 1 {
					return nil // the last look's
				}
				time.Sleep(time.Until(request.NotAfter) + time.Millisecond)
				return failure
			})
		})
		a.wantUnsent(a.client.Detach(t.Context(), request), providers.ErrNotDone)
	}
}

func TestTheDoctorNamesTheMissingAction(t *testing.T) {
	onBothKinds(t, func(a *account) {
		request := a.request()
		for _, action := range []string{"attachDetachDataDisks", "powerOff", "start"} {
			a.front.SetQuirks(azurefront.Quirks{NotActions: []string{"microsoft.compute/*/" + action + "/action"}})
			detach := a.client.(providers.DetachChecker).CheckDetach(a.Context(), request)
			power := a.client.(providers.PowerChecker).CheckPower(a.Context(), providers.Power{Machine: request.Machine})
			if err := errors.Join(detach, power); (detach == nil) == (power == nil) || !strings.Contains(err.Error(), "irtualMachines/"+action+"/action") {
				a.Errorf("without %s: %v and %v", action, detach, power)
			}
			a.wantUnsent(errors.Join(detach, power), providers.ErrCredentials)
		}
	})
}
