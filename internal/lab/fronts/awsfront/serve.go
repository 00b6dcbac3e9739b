package awsfront

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/unmoor/unmoor/internal/lab/cloud"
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
	failure := f.model.Admit(r.Context(), action, action == "DetachVolume")
	if !strings.Contains(r.Header.Get("Authorization"), "Credential="+AccessKeyID+"/") {
		failure = cloud.Unauthorized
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

// answer returns a result document or a *refusal.
func (f *Front) answer(action string, form url.Values) any {
	switch action {
	case "DescribeInstances":
		return f.view().describeInstances(form)
	case "DescribeVolumes":
		return f.view().describeVolumes(form)
	case "DetachVolume":
		return f.view().detachVolume(form)
	default:
		return badRequest("InvalidAction", "The action %s is not valid for this web service.", action)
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
