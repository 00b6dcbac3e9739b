package awsfront

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

// refusal is EC2's error document.
type refusal struct {
	XMLName   xml.Name `xml:"Response"`
	Code      string   `xml:"Errors>Error>Code"`
	Message   string   `xml:"Errors>Error>Message"`
	RequestID string   `xml:"RequestID"`
	status    int
}

func refuse(status int, code, format string, args ...any) *refusal {
	return &refusal{status: status, Code: code, Message: fmt.Sprintf(format, args...), RequestID: "lab"}
}

func badRequest(code, format string, args ...any) *refusal {
	return refuse(http.StatusBadRequest, code, format, args...)
}

func unavailable() *refusal {
	return refuse(http.StatusServiceUnavailable, "Unavailable", "The service is unavailable. Please try again shortly.")
}

func (f *Front) serve(w http.ResponseWriter, r *http.Request) {
	if err := r.ParseForm(); err != nil {
		reply(w, badRequest("MalformedQueryString", "%v", err))
		return
	}
	action := r.Form.Get("Action")
	failure := f.model.Admit(r.Context(), action, slices.Contains(writes, action) && r.Form.Get("DryRun") != "true")
	if !strings.Contains(r.Header.Get("Authorization"), "Credential="+AccessKeyID+"/") {
		failure = cloud.Unauthorized
	} else if slices.Contains(f.currentQuirks().Denied, action) {
		failure = cloud.Forbidden
	}
	switch failure {
	case cloud.NoFailure:
		reply(w, f.answer(action, r.Form))
	case cloud.Unauthorized:
		reply(w, refuse(http.StatusUnauthorized, "AuthFailure", "AWS was not able to validate the provided access credentials"))
	case cloud.Forbidden:
		reply(w, refuse(http.StatusForbidden, "UnauthorizedOperation",
			"You are not authorized to perform this operation. Encoded authorization failure message: %s", strings.Repeat("x", 600)))
	case cloud.RateLimited:
		w.Header().Set("Retry-After", "1")
		reply(w, refuse(http.StatusServiceUnavailable, "RequestLimitExceeded", "Request limit exceeded."))
	case cloud.ServerError:
		reply(w, refuse(http.StatusInternalServerError, "InternalError", "An internal error has occurred"))
	case cloud.Hang:
		panic(http.ErrAbortHandler)
	case cloud.EmptyBody:
		w.WriteHeader(http.StatusOK)
	case cloud.HTMLPage:
		proxyPage(w, http.StatusNotFound)
	case cloud.LostReply:
		f.answer(action, r.Form)
		proxyPage(w, http.StatusGatewayTimeout)
	}
}

var writes = []string{"DetachVolume", "StartInstances", "StopInstances"}

// actions each return a result document or a *refusal.
var actions = map[string]func(view, url.Values) any{
	"DescribeInstanceAttribute":    view.describeInstanceAttribute,
	"DescribeInstanceTypes":        view.describeInstanceTypes,
	"DescribeInstances":            view.describeInstances,
	"DescribeSpotInstanceRequests": view.describeSpotRequests,
	"DescribeVolumes":              view.describeVolumes,
	"DetachVolume":                 view.detachVolume,
	"StartInstances":               view.startInstances,
	"StopInstances":                view.stopInstances,
}

func (f *Front) answer(action string, form url.Values) any {
	switch serve := actions[action]; {
	case serve == nil:
		return badRequest("InvalidAction", "The action %s is not valid for this web service.", action)
	case form.Get("DryRun") == "true":
		return refuse(http.StatusPreconditionFailed, "DryRunOperation", "Request would have succeeded, but DryRun flag is set.")
	default:
		return serve(f.view(), form)
	}
}

func reply(w http.ResponseWriter, document any) {
	w.Header().Set("Content-Type", "text/xml;charset=UTF-8")
	if refused, ok := document.(*refusal); ok {
		w.WriteHeader(refused.status)
	}
	_, _ = fmt.Fprint(w, xml.Header)
	_ = xml.NewEncoder(w).Encode(document)
}

func proxyPage(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "text/html")
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<html><body><h1>%d %s</h1></body></html>", status, http.StatusText(status))
}
