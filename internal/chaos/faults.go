package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"syscall"
	"time"

	"shingle/gen-go/admin"
)

// sessionTimeout is the least that ZooKeeper allows at its usual tick, and it may take a tick longer to notice.
const (
	sessionTimeout = 4 * time.Second
	pastTimeout    = sessionTimeout + 4*time.Second
)

// strike is one fault in the making.
type strike struct {
	*cluster
	ctx    context.Context
	random *rand.Rand
	victim *node
}

type fault struct {
	name   string
	weight int
	// harmless faults leave the victim's clients no excuse for an error.
	harmless bool
	inject   func(*strike) error
}

var (
	freezeFault  = fault{"freeze past the timeout", 3, false, func(s *strike) error { return s.freeze(pastTimeout) }}
	isolateFault = fault{"partition from all", 3, false, func(s *strike) error { return s.partition(true, true, pastTimeout) }}

	faults = []fault{
		{"kill -9", 5, false, (*strike).kill},
		{"kill -9 during a change", 6, false, (*strike).killDuringChange},
		{"SIGTERM", 2, false, (*strike).terminate},
		freezeFault,
		{"short freeze", 1, false, func(s *strike) error { return s.freeze(s.upTo(sessionTimeout)) }},
		isolateFault,
		{"partition from ZooKeeper", 1, false, func(s *strike) error { return s.partition(true, false, s.upTo(3*sessionTimeout)) }},
		{"partition from other nodes", 1, false, func(s *strike) error { return s.partition(false, true, s.upTo(3*sessionTimeout)) }},
		{"lost replies", 4, true, (*strike).loseReplies},
		{"restart of one ZooKeeper server", 2, true, func(s *strike) error { return s.restartZooKeeper(s.random.IntN(nodeCount)) }},
		{"restart of all ZooKeeper servers", 1, true, func(s *strike) error { return s.restartZooKeeper(0, 1, 2) }},
		{"split", 2, true, func(s *strike) error { return s.change((*strike).split) }},
		{"merge", 3, true, func(s *strike) error { return s.change((*strike).merge) }},
		{"move", 3, true, func(s *strike) error { return s.change((*strike).move) }},
	}
)

// deck deals every fault once before any comes again, as often as its weight says.
func deck(random *rand.Rand, faults []fault, count int) (dealt []fault) {
	for len(dealt) < count {
		var once, again []fault
		for _, f := range faults {
			once = append(once, f)
			for range f.weight - 1 {
				again = append(again, f)
			}
		}
		for _, part := range [][]fault{once, again} {
			random.Shuffle(len(part), func(i, j int) { part[i], part[j] = part[j], part[i] })
			dealt = append(dealt, part...)
		}
	}
	return dealt[:count]
}

func (s *strike) upTo(longest time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(longest)))
}

func (s *strike) wait(d time.Duration) error {
	select {
	case <-s.ctx.Done():
	case <-time.After(d):
	}
	return s.ctx.Err()
}

func (s *strike) kill() error {
	s.victim.kill()
	return s.wait(s.upTo(3 * time.Second))
}

func (s *strike) terminate() error {
	s.victim.process.Signal(syscall.SIGTERM)
	status := s.victim.process.Status()
	if s.victim.inbound.Close(); status != 0 {
		return fmt.Errorf("the node's exit status is %d", status)
	}
	return nil
}

func (s *strike) freeze(d time.Duration) error {
	s.victim.process.Signal(syscall.SIGSTOP)
	defer s.victim.process.Signal(syscall.SIGCONT)
	return s.wait(d)
}

// partition leaves the victim its clients and its storage, which is when it could do harm.
func (s *strike) partition(fromZooKeeper, fromNodes bool, d time.Duration) error {
	s.victim.cutFromZooKeeper(fromZooKeeper)
	defer s.victim.cutFromZooKeeper(false)
	s.victim.inbound.Cut(fromNodes)
	defer s.victim.inbound.Cut(false)
	return s.wait(d)
}

// loseReplies makes calls fail after they have taken effect, while regions are reshaped.
func (s *strike) loseReplies() error {
	link, changed := s.victim.inbound, make(chan error)
	change := s.anyChange()
	go func() { changed <- change() }()
	for range 50 {
		link.LoseReplies(true)
		time.Sleep(5 * time.Millisecond)
		link.LoseReplies(false)
		time.Sleep(15 * time.Millisecond)
	}
	return <-changed
}

func (s *strike) restartZooKeeper(servers ...int) error {
	for _, i := range servers {
		s.zookeeper.Kill(i)
	}
	return s.zookeeper.Revive()
}

func (s *strike) killDuringChange() error {
	delay, changed := s.upTo(60*time.Millisecond), make(chan error)
	change := s.anyChange()
	go func() { changed <- change() }()
	time.Sleep(delay)
	s.victim.kill()
	return <-changed
}

// change is one to the regions, near the one at that index.
type change func(s *strike, c *client, regions []*admin.Region, at int) error

func (s *strike) anyChange() func() error {
	chosen := []change{(*strike).split, (*strike).merge, (*strike).move}[s.random.IntN(3)]
	return func() error { return s.change(chosen) }
}

// change overlooks a refusal, since the regions also split and move by themselves.
func (s *strike) change(chosen change) error {
	err := s.besides(s.victim)[0].with(func(c *client) error {
		regions, err := c.admin.ListRegions(s.ctx, string(table))
		if err != nil || len(regions) < 2 {
			return err
		}
		return chosen(s, c, regions, s.random.IntN(len(regions)-1))
	})
	if refusal, ok := errors.AsType[*admin.AdminError](err); ok && !refusal.CanRetry {
		return nil
	}
	return err
}

func (s *strike) split(c *client, _ []*admin.Region, _ int) error {
	return c.admin.SplitAtKey(s.ctx, table, fmt.Appendf(nil, "%c-entry-%03d", letters[s.random.IntN(len(letters))], s.random.IntN(1000)))
}

// merge prefers regions of two shards, whose rows must be copied.
func (s *strike) merge(c *client, regions []*admin.Region, at int) error {
	for at+2 < len(regions) && regions[at].Shard == regions[at+1].Shard {
		at++
	}
	return c.admin.MergeRegions(s.ctx, regions[at].Name, regions[at+1].Name)
}

func (s *strike) move(c *client, regions []*admin.Region, at int) error {
	return c.admin.MoveRegion(s.ctx, regions[at].Name, "")
}
