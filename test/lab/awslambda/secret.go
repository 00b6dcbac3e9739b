package awslambda

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/unmoor/unmoor/test/lab"
)

const secretARN = "arn:aws:secretsmanager:eu-west-1:123456789012:secret:kubeconfig-AbCdEf"

// Secret is a Secrets Manager that holds one secret.
type Secret struct {
	url   string
	reply atomic.Pointer[secretReply]
}

type secretReply struct {
	status       int
	ErrorType    string `json:"__type,omitempty"`
	SecretString string `json:",omitempty"`
	SecretBinary []byte `json:",omitempty"`
}

// StartSecret serves a secret of that text.
func StartSecret(t lab.T, text string) *Secret {
	s := &Secret{}
	s.Set(text)
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// Env names the secret, as infra/aws does, and its service.
func (s *Secret) Env() []string {
	return []string{"UNMOOR_KUBECONFIG_SECRET=" + secretARN, "AWS_ENDPOINT_URL_SECRETS_MANAGER=" + s.url}
}

// Set stores a new version.
func (s *Secret) Set(text string) {
	s.reply.Store(&secretReply{status: http.StatusOK, SecretString: text})
}

// SetBinary stores one as --secret-binary does.
func (s *Secret) SetBinary(content []byte) {
	s.reply.Store(&secretReply{status: http.StatusOK, SecretBinary: content})
}

// Fail answers with an error, such as AccessDeniedException, until the next Set.
func (s *Secret) Fail(status int, errorType string) {
	s.reply.Store(&secretReply{status: status, ErrorType: errorType})
}

func (s *Secret) serve(w http.ResponseWriter, r *http.Request) {
	reply := s.reply.Load()
	var request struct {
		ID string `json:"SecretId"`
	}
	switch {
	case r.Header.Get("X-Amz-Target") != "secretsmanager.GetSecretValue" || json.NewDecoder(r.Body).Decode(&request) != nil:
		reply = &secretReply{status: http.StatusBadRequest, ErrorType: "UnknownOperationException"}
	case request.ID != secretARN:
		reply = &secretReply{status: http.StatusBadRequest, ErrorType: "ResourceNotFoundException"}
	}
	w.Header().Set("Content-Type", "application/x-amz-json-1.1")
	w.WriteHeader(reply.status)
	_ = json.NewEncoder(w).Encode(reply)
}
