// Package jsonfront is what the fronts of JSON APIs with bearer tokens share.
package jsonfront

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

// Handler answers one route with a status and a body for JSON.
type Handler func(*http.Request) (status int, body any)

// API describes a vendor's API.
type API struct {
	Token string
	// Routes are keyed by http.ServeMux patterns, which also name the model's calls.
	Routes map[string]Handler
	// Error is the vendor's error document for a status.
	Error func(status int) any
	// Header, if set, adds the vendor's headers to each of its replies.
	Header func(http.Header)
}

// Server serves an API on loopback, with the model's faults.
type Server struct {
	URL string

	api    API
	model  *cloud.Model
	server *httptest.Server
	stop   context.CancelFunc
}

// Start starts a server.
func Start(model *cloud.Model, api API) *Server {
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{api: api, model: model, stop: stop}
	mux := http.NewServeMux()
	mux.Handle("/", s.route("unknown route", func(*http.Request) (int, any) { return s.failure(http.StatusNotFound) }))
	for pattern, handler := range api.Routes {
		mux.Handle(pattern, s.route(pattern, handler))
	}
	s.server = httptest.NewUnstartedServer(mux)
	s.server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	s.server.Start()
	s.URL = s.server.URL
	return s
}

// Close also ends calls that hang.
func (s *Server) Close() {
	s.stop()
	s.server.Close()
}

func (s *Server) failure(status int) (int, any) { return status, s.api.Error(status) }

var failureStatus = map[cloud.Failure]int{
	cloud.Unauthorized: http.StatusUnauthorized,
	cloud.Forbidden:    http.StatusForbidden,
	cloud.RateLimited:  http.StatusTooManyRequests,
	cloud.ServerError:  http.StatusServiceUnavailable,
}

func (s *Server) route(name string, handler Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// The server notices that a caller has left only once the body is read.
		_, _ = io.Copy(io.Discard, r.Body)
		failure := s.model.Admit(r.Context(), name, r.Method != http.MethodGet)
		if failure == cloud.NoFailure && r.Header.Get("Authorization") != "Bearer "+s.api.Token {
			failure = cloud.Unauthorized
		}
		switch failure {
		case cloud.NoFailure:
			s.reply(w, r, handler)
		case cloud.Hang:
			panic(http.ErrAbortHandler)
		case cloud.EmptyBody:
			w.Header().Set("Content-Type", "application/json")
		case cloud.HTMLPage:
			proxyPage(w, r, http.StatusNotFound)
		case cloud.LostReply:
			handler(r)
			proxyPage(w, r, http.StatusGatewayTimeout)
		default:
			if failure == cloud.RateLimited {
				w.Header().Set("Retry-After", "1")
			}
			s.reply(w, r, func(*http.Request) (int, any) { return s.failure(failureStatus[failure]) })
		}
	}
}

func (s *Server) reply(w http.ResponseWriter, r *http.Request, handler Handler) {
	status, body := handler(r)
	if s.api.Header != nil {
		s.api.Header(w.Header())
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if body != nil {
		_ = json.NewEncoder(w).Encode(body)
	}
}

// proxyPage quotes the request's headers, as some proxies do.
func proxyPage(w http.ResponseWriter, r *http.Request, status int) {
	w.Header().Set("Content-Type", "text/html")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, "<html><h1>"+http.StatusText(status)+"</h1><pre>")
	_ = r.Header.Write(w)
	_, _ = io.WriteString(w, "</pre></html>")
}

// PathID is the number in the route's {id}, or zero.
func PathID(r *http.Request) int64 {
	id, _ := strconv.ParseInt(r.PathValue("id"), 10, 64)
	return id
}

// Number is a positive query parameter, or else the fallback.
func Number(query url.Values, name string, fallback int) int {
	if n, err := strconv.Atoi(query.Get(name)); err == nil && n > 0 {
		return n
	}
	return fallback
}

// Page renders one page, counted from 1, and says how many there are.
func Page[T, Out any](all []T, page, size int, render func(T) Out) (items []Out, pages int) {
	items = []Out{}
	for _, item := range all[min((page-1)*size, len(all)):min(page*size, len(all))] {
		items = append(items, render(item))
	}
	return items, max(1, (len(all)+size-1)/size)
}
