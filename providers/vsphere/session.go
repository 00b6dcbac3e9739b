package vsphere

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/vmware/govmomi/cns"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
	"github.com/vmware/govmomi/vslm"

	"github.com/unmoor/unmoor/providers"
)

// client shares one login among all its callers.
type client struct {
	provider
	onCall    func()
	lostByCNS memory[providers.DiskID, bool]

	// loginTurn guards what follows. Unlike a mutex, a caller can give up waiting for it.
	loginTurn chan struct{}
	current   *session
	rejected  rejections
}

// session is one login, and the services that it opens.
type session struct {
	key       string
	clusterID string
	content   types.ServiceContent
	transport transport

	vim, vslm, cns service
	// cnsTasks reads tasks in CNS's namespace, in which their results are typed.
	cnsTasks service

	diskManager, allVMs atomic.Pointer[reference]
	// lastFound and lastHolders only choose which calls to send together.
	lastFound   memory[providers.MachineID, []reference]
	lastHolders memory[providers.DiskID, []reference]
	// migrated is the First Class Disk that each in-tree volume's path became.
	migrated memory[providers.DiskID, providers.DiskID]
}

// withSession runs read, and once more on a new login if the old one has expired.
func (c *client) withSession(ctx context.Context, read func(*session) error) error {
	s, err := c.sessionOtherThan(ctx, nil)
	if err != nil {
		return err
	}
	if err := read(s); !errors.Is(err, errLoggedOut) {
		return err
	}
	if s, err = c.sessionOtherThan(ctx, s); err != nil {
		return err
	}
	return read(s)
}

func (c *client) sessionOtherThan(ctx context.Context, expired *session) (*session, error) {
	select {
	case c.loginTurn <- struct{}{}:
		defer func() { <-c.loginTurn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if c.current != nil && c.current != expired {
		return c.current, nil
	}
	if c.current != nil {
		c.current.transport.CloseIdleConnections()
		c.current = nil
	}
	e, err := c.loadEndpoint()
	if err != nil {
		return nil, err
	}
	if c.rejected.bar(e, time.Now()) {
		return nil, fmt.Errorf("%w; they are tried every %s, so as not to lock the account", errRejected, loginPause)
	}
	t := transport{onCall: c.onCall, Transport: &http.Transport{
		Proxy:               c.proxy,
		TLSClientConfig:     e.tls,
		TLSHandshakeTimeout: 10 * time.Second,
		IdleConnTimeout:     30 * time.Second,
		MaxIdleConnsPerHost: 8,
	}}
	if c.current, err = logIn(ctx, e, t); err != nil {
		t.CloseIdleConnections()
	}
	c.rejected.note(e, err, time.Now())
	return c.current, err
}

// logIn sends the Login last, so that no other failure strands a session on vCenter.
func logIn(ctx context.Context, e *endpoint, t transport) (*session, error) {
	root := soap.NewClient(e.url, false)
	root.Namespace, root.Version = "urn:"+vim25.Namespace, vim25.Version
	s := &session{clusterID: e.clusterID, transport: t, vim: newService(root, t)}

	var err error
	if s.content, err = methods.GetServiceContent(ctx, s.vim); err != nil {
		return nil, err
	}
	if s.content.About.ApiType != "VirtualCenter" || s.content.SessionManager == nil || s.content.ViewManager == nil ||
		s.content.SearchIndex == nil || s.content.TaskManager == nil || s.content.AuthorizationManager == nil {
		// A single host would report the VMs of all other hosts as not found.
		return nil, fmt.Errorf("%s is not a vCenter: it calls itself %q", e.url.Host, s.content.About.FullName)
	}
	version, err := cnsVersion(ctx, root)
	if err != nil {
		return nil, fmt.Errorf("asking for the CNS version: %w", classify(err))
	}
	login, err := methods.Login(ctx, s.vim, &types.Login{This: *s.content.SessionManager, UserName: e.username, Password: e.password})
	if err != nil {
		return nil, err
	}
	s.key = login.Returnval.Key

	s.vslm = newService(root.NewServiceClient(vslm.Path, vslm.Namespace), t)
	s.vslm.soap.Cookie = root.SessionCookie
	s.cns = newService(root.NewServiceClient(cns.Path, cns.Namespace), t)
	s.cnsTasks = newService(root.NewServiceClient(vim25.Path, cns.Namespace), t)
	s.cns.soap.Version, s.cnsTasks.soap.Version = version, version
	return s, nil
}

// cnsVersion asks what cns.NewClient does, but heeds the context.
func cnsVersion(ctx context.Context, root *soap.Client) (string, error) {
	u := root.URL()
	u.Path = "/sdk/vsanServiceVersions.xml"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return "", err
	}
	var versions struct {
		XMLName xml.Name `xml:"namespaces"`
		Version string   `xml:"namespace>version"`
	}
	err = root.Do(ctx, request, func(response *http.Response) error {
		return xml.NewDecoder(response.Body).Decode(&versions)
	})
	return versions.Version, err
}
