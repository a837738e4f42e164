package router

import (
	"container/list"
	"context"
	"net"
	"time"

	"shingle/internal/model"
)

const (
	minScannerMemory = 32 << 20
	// Scanners that were used within activeTime may take activeMemoryFactor times their memory before one is closed.
	activeTime         = 10 * time.Second
	activeMemoryFactor = 4
	sliceSize          = 24
)

// share is what a connection or an address holds.
type share struct{ count, memory int }

// opener is a connection that has opened scanners. They outlive it.
type opener struct {
	share
	client, address string
	connected       context.Context
	host            *share
	byUse           list.List // Of registered, the longest idle first.
}

func (s *scanners) openerAt(connected context.Context, client string) *opener {
	o := s.openers[client]
	if o == nil {
		o = &opener{client: client}
		if o.address, _, _ = net.SplitHostPort(client); s.hosts[o.address] == nil {
			s.hosts[o.address] = new(share)
		}
		o.host, s.openers[client] = s.hosts[o.address], o
	}
	o.connected = connected
	return o
}

func (s *scanners) forgetIfEmpty(o *opener) {
	if o.count == 0 {
		delete(s.openers, o.client)
	}
	if o.host.count == 0 {
		delete(s.hosts, o.address)
	}
}

// count adds a scanner to the sums if sign is 1, and takes it out if that is -1.
func (s *scanners) count(entry *registered, sign int) {
	s.memory += sign * entry.memory
	for _, sum := range []*share{&entry.opener.share, entry.opener.host} {
		sum.count, sum.memory = sum.count+sign, sum.memory+sign*entry.memory
	}
}

// evictFor removes other scanners until the limits hold. The caller must close them.
func (s *scanners) evictFor(spared *registered) (evicted []*Scanner) {
	for len(s.byID) > s.maxCount || s.memory > s.maxMemory {
		now := s.clock.Elapsed()
		victim := s.victim(spared, now)
		if victim == nil || len(s.byID) <= s.maxCount && s.memory <= activeMemoryFactor*s.maxMemory && now-victim.lastUse < activeTime {
			break
		}
		s.remove(victim)
		s.evicted++
		evicted = append(evicted, victim.scanner)
	}
	return evicted
}

// victim weighs a scanner's idle time by all that its connection holds, and its address. So a client that abandons
// scanners fast loses its own, and not those that another uses slowly. A closed connection counts as its whole address.
func (s *scanners) victim(spared *registered, now time.Duration) (found *registered) {
	weight := func(held *share) float64 {
		return float64(held.count)/float64(s.maxCount) + float64(held.memory)/float64(s.maxMemory)
	}
	var highest float64
	for _, o := range s.openers {
		oldest, held := o.byUse.Front().Value.(*registered), &o.share
		if o.connected.Err() != nil {
			held = o.host
		}
		if score := float64(now-oldest.lastUse+1) * weight(held) * weight(o.host); score > highest && oldest != spared {
			found, highest = oldest, score
		}
	}
	return found
}

// requestMemory estimates what a scanner keeps of its request, beyond what all do.
func (s *Scanner) requestMemory() int {
	size := len(s.scan.Start) + len(s.scan.Stop)
	for _, family := range s.scan.Selection {
		size += 2*sliceSize + len(family.Name)
		for _, qualifier := range family.Qualifiers {
			size += sliceSize + len(qualifier)
		}
	}
	for family := range s.scan.FamilyRanges {
		size += 2*sliceSize + len(family)
	}
	if s.scan.Filter != nil {
		size += s.scan.Filter.Memory()
	}
	return size
}

func (s *Scanner) rowMemory() (size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, row := range s.surplus {
		size += row.Size()
	}
	if s.lookahead != nil {
		size += model.Row{Cells: s.lookahead.held}.Size()
	}
	return size
}
