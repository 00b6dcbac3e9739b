//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/unmoor/unmoor/internal/base/sleep"
)

const (
	commitEvery = 100 * time.Millisecond
	// connectLimit is short, or a lost packet's retry would be timed as part of an outage.
	connectLimit = time.Second
	commitLimit  = 5 * time.Second
)

// commit is one that the server has acknowledged.
type commit struct {
	id                 string
	on                 *node
	sent, acknowledged time.Time
}

// client writes to a database on every node where it may run, all the time and
// whatever Kubernetes says. If two servers ever shared the disk, both would get commits.
type client struct {
	port int
	// stop returns once no commit is under way.
	stop func()

	mu      sync.Mutex
	commits []commit
}

func startClient(ctx context.Context, port int, nodes ...*node) *client {
	ctx, cancel := context.WithCancel(ctx)
	var writers sync.WaitGroup
	c := &client{port: port, stop: func() { cancel(); writers.Wait() }}
	for _, n := range nodes {
		writers.Go(func() {
			for sleep.For(ctx, commitEvery) == nil {
				c.writeUntilError(ctx, n)
			}
		})
	}
	return c
}

func (c *client) writeUntilError(ctx context.Context, n *node) {
	conn, err := c.connect(ctx, n, connectLimit)
	if err != nil {
		return
	}
	defer conn.Conn().Close()
	// The table must outlive a power cut even where commits are told not to wait for the disk.
	_, err = query(ctx, conn, commitLimit, "SET LOCAL synchronous_commit = on; CREATE TABLE IF NOT EXISTS commits (id text)")
	for err == nil && sleep.For(ctx, commitEvery) == nil {
		sent := time.Now()
		id := fmt.Sprint(n.Name, "/", sent.UnixNano())
		if _, err = query(ctx, conn, commitLimit, "INSERT INTO commits VALUES ('"+id+"')"); err == nil {
			c.mu.Lock()
			c.commits = append(c.commits, commit{id: id, on: n, sent: sent, acknowledged: time.Now()})
			c.mu.Unlock()
		}
	}
}

func (c *client) connect(ctx context.Context, n *node, limit time.Duration) (*pgconn.PgConn, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return pgconn.Connect(ctx, fmt.Sprintf("host=%s port=%d user=postgres sslmode=disable passfile=/dev/null servicefile=/dev/null", n.ClientAddress(), c.port))
}

func query(ctx context.Context, conn *pgconn.PgConn, limit time.Duration, sql string) ([]*pgconn.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return conn.Exec(ctx, sql).ReadAll()
}

// acknowledged returns the commits so far, in the order of their answers.
func (c *client) acknowledged() []commit {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clip(c.commits)
}

func (c *client) firstOn(n *node, after time.Time) (commit, bool) {
	for _, each := range c.acknowledged() {
		if each.on == n && each.sent.After(after) {
			return each, true
		}
	}
	return commit{}, false
}

// lost counts the commits acknowledged so far, and those of them that the server
// which answered last does not have.
func (c *client) lost(ctx context.Context) (lost, all int, err error) {
	commits := c.acknowledged()
	conn, err := c.connect(ctx, commits[len(commits)-1].on, time.Minute)
	if err != nil {
		return 0, 0, err
	}
	defer conn.Close(ctx)
	results, err := query(ctx, conn, time.Minute, "SELECT id FROM commits")
	if err != nil {
		return 0, 0, err
	}
	stored := map[string]bool{}
	for _, row := range results[0].Rows {
		stored[string(row[0])] = true
	}
	for _, each := range commits {
		if !stored[each.id] {
			lost++
		}
	}
	return lost, len(commits), nil
}
