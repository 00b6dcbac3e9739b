package vsphere

import (
	"errors"
	"time"
)

// By default vCenter locks an account after five failed logins in three
// minutes, and the account is often the CSI driver's too.
const (
	quickLogins = 2
	loginPause  = 2 * time.Minute
)

// rejections counts the failed logins in a row with one user and password.
type rejections struct {
	username, password string
	count              int
	last               time.Time
}

func (r *rejections) concern(e *endpoint) bool {
	return r.username == e.username && r.password == e.password
}

func (r *rejections) bar(e *endpoint, now time.Time) bool {
	return r.concern(e) && r.count >= quickLogins && now.Sub(r.last) < loginPause
}

func (r *rejections) note(e *endpoint, loginErr error, now time.Time) {
	if loginErr == nil || !r.concern(e) {
		*r = rejections{username: e.username, password: e.password}
	}
	if errors.Is(loginErr, errRejected) {
		r.count, r.last = r.count+1, now
	}
}
