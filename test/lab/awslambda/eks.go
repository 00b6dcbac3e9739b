package awslambda

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"k8s.io/client-go/rest"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/fronts/awsfront"
)

const (
	clusterName = "lab"
	tokenLife   = 15 * time.Minute
)

// EKS is an API server's endpoint that takes presigned STS tokens of the EC2
// front's key. It checks them as aws-iam-authenticator and STS do, but for
// STS's host name, and calls nobody to do so.
type EKS struct {
	url string
	ca  []byte
	// expiredUpTo is the latest signing time, in Unix seconds, that is refused.
	expiredUpTo atomic.Int64
	requests    atomic.Int64
}

// StartEKS gives the holder of a good token the rights of identity, through the audit.
func StartEKS(t lab.T, c *lab.Cluster, identity *rest.Config) *EKS {
	t.Helper()
	upstream := c.Observed(identity)
	transport, err := rest.TransportFor(upstream)
	c.Must(err)
	target, err := url.Parse(upstream.Host)
	c.Must(err)
	quiet := log.New(io.Discard, "", 0)
	proxy := &httputil.ReverseProxy{Transport: transport, ErrorLog: quiet, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Header.Del("Authorization")
	}}

	e := &EKS{ca: identity.CAData}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !e.accepts(r) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = io.WriteString(w, `{"kind":"Status","apiVersion":"v1","status":"Failure","message":"Unauthorized","reason":"Unauthorized","code":401}`)
			return
		}
		e.requests.Add(1)
		proxy.ServeHTTP(w, r)
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, quiet
	server.TLS = &tls.Config{Certificates: []tls.Certificate{c.Plane.Certificate}}
	server.StartTLS()
	t.Cleanup(func() { _ = server.Config.Close() })
	e.url = server.URL
	return e
}

// Env has the variables that infra/aws sets for an EKS cluster.
func (e *EKS) Env() []string {
	return []string{
		"UNMOOR_EKS_CLUSTER=" + clusterName,
		"UNMOOR_EKS_ENDPOINT=" + e.url,
		"UNMOOR_EKS_CA=" + base64.StdEncoding.EncodeToString(e.ca),
	}
}

// Requests counts what has reached the API server through this endpoint.
func (e *EKS) Requests() int64 { return e.requests.Load() }

// ExpireTokens does to every token so far what 15 minutes would.
func (e *EKS) ExpireTokens() {
	now := time.Now().Unix()
	e.expiredUpTo.Store(now)
	time.Sleep(time.Until(time.Unix(now+1, 0)))
}

func (e *EKS) accepts(r *http.Request) bool {
	encoded, isToken := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer k8s-aws-v1.")
	decoded, err := base64.RawURLEncoding.DecodeString(encoded)
	if !isToken || err != nil {
		return false
	}
	presigned, err := url.Parse(string(decoded))
	if err != nil {
		return false
	}
	query := presigned.Query()
	signedAt, dateErr := time.Parse("20060102T150405Z", query.Get("X-Amz-Date"))
	expires, expiresErr := strconv.Atoi(query.Get("X-Amz-Expires"))
	if dateErr != nil || expiresErr != nil || expires < 0 || expires > int(tokenLife.Seconds()) ||
		time.Since(signedAt) > tokenLife || signedAt.Unix() <= e.expiredUpTo.Load() {
		return false
	}

	// Signing the one request that is allowed must give the same URL.
	allowed := &http.Request{Method: http.MethodGet, Header: http.Header{"X-K8s-Aws-Id": {clusterName}}, URL: &url.URL{
		Scheme: presigned.Scheme, Host: presigned.Host, Path: "/",
		RawQuery: fmt.Sprintf("Action=GetCallerIdentity&Version=2011-06-15&X-Amz-Expires=%d", expires),
	}}
	key := aws.Credentials{AccessKeyID: awsfront.AccessKeyID, SecretAccessKey: awsfront.SecretAccessKey}
	want, _, err := v4.NewSigner().PresignHTTP(r.Context(), key, allowed, fmt.Sprintf("%x", sha256.Sum256(nil)), "sts", awsfront.Region, signedAt)
	return err == nil && want == string(decoded)
}
