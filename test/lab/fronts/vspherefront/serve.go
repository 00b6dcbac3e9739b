package vspherefront

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"slices"

	"github.com/vmware/govmomi/vim25"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

const versionsFile = "vsanServiceVersions.xml"

var reads = []string{
	versionsFile, "RetrieveServiceContent", "Login", "Logout", "HasPrivilegeOnEntity", "FindAllByUuid",
	"CreateContainerView", "RetrieveProperties", "RetrievePropertiesEx", "ContinueRetrievePropertiesEx",
	"CnsQueryVolume", "CnsQueryAllVolume", "RetrieveContent", "VslmRetrieveVStorageObjectAssociations", "VslmRetrieveVStorageObjects",
}

// IsWrite is true of every call that is not known to leave the inventory as it is.
func IsWrite(method string) bool { return !slices.Contains(reads, method) }

var methodName = regexp.MustCompile(`<(?:\w+:)?Body[^>]*>\s*<(?:\w+:)?(\w+)`)

// ServeHTTP puts the model's faults in front of the simulator.
func (f *Front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	name := path.Base(r.URL.Path)
	if method := methodName.FindSubmatch(body); method != nil {
		name = string(method[1])
	}

	switch f.model.Admit(r.Context(), name, IsWrite(name)) {
	case cloud.NoFailure:
		f.answer(w, r, name)
	case cloud.Unauthorized:
		switch name {
		case versionsFile, "RetrieveServiceContent": // These need no login.
			f.answer(w, r, name)
		case "Login":
			writeFault(w, "InvalidLogin", "")
		default:
			writeFault(w, "NotAuthenticated", "<privilegeId>System.View</privilegeId>")
		}
	case cloud.Forbidden:
		switch name {
		case versionsFile:
			w.WriteHeader(http.StatusForbidden)
		case "CnsDetachVolume":
			writeFault(w, "NoPermission", "<privilegeId>"+removeDisk+"</privilegeId>")
		default:
			writeFault(w, "NoPermission", "<privilegeId>System.Read</privilegeId>")
		}
	case cloud.RateLimited:
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	case cloud.ServerError:
		http.Error(w, "no healthy upstream", http.StatusServiceUnavailable)
	case cloud.Hang:
		panic(http.ErrAbortHandler)
	case cloud.EmptyBody:
	case cloud.HTMLPage:
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(http.StatusNotFound)
		_, _ = io.WriteString(w, "<html><body><h1>404 Not Found</h1></body></html>")
	case cloud.LostReply:
		f.answer(httptest.NewRecorder(), r, name)
		w.WriteHeader(http.StatusGatewayTimeout)
	}
}

func (f *Front) answer(w http.ResponseWriter, r *http.Request, name string) {
	// A client that reads slowly must not hold the lock.
	reply := httptest.NewRecorder()
	f.simulate(reply, r, name)
	for key, values := range reply.Header() {
		w.Header()[key] = values
	}
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w)
}

func (f *Front) simulate(w http.ResponseWriter, r *http.Request, name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if name == versionsFile {
		f.service.ServiceVersionsVsan(w, r)
		return
	}
	if r.URL.Path == vim25.Path {
		f.followModel()
	}
	f.service.ServeMux.ServeHTTP(w, r)
}

func writeFault(w http.ResponseWriter, kind, fields string) {
	w.WriteHeader(http.StatusInternalServerError)
	_, _ = fmt.Fprintf(w, `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">`+
		`<s:Body><s:Fault><faultcode>ServerFaultCode</faultcode><faultstring>%[1]s</faultstring>`+
		`<detail><%[1]sFault xmlns="urn:vim25" xsi:type="%[1]s">%[2]s</%[1]sFault></detail></s:Fault></s:Body></s:Envelope>`, kind, fields)
}
