package router

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"shingle/internal/cell"
	"shingle/internal/model"
	"shingle/internal/packed"
)

// While a client works through one page of a long scan, the next is read from the snapshot that the scan has leased.
// So no answer changes. A scanner's position counts only the rows that were fetched, and pages can be dropped at any time.
const (
	// A page ends after the row that takes it beyond aheadPageSize. A scanner has two: one is emitted while one is read.
	aheadPageSize = 2 << 20
	// Smaller fetches would spend more on the handover than they save.
	minAheadRows = 32
	// Many scans want one page only.
	fullPagesBeforeAhead = 2
	// aheadPatience is how long pages are safe from a scanner that needs the slot. By then their lease has run out.
	aheadPatience = time.Minute
)

// page is one call of Shards.Scan, made in the background.
type page struct {
	done     chan struct{} // Closed when the rest is set.
	buffer   *[]byte
	rows     packed.Reader // Those that are left.
	count    int
	after    model.Position
	progress model.Progress
	err      error
}

var pageBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (p *page) free() {
	if cap(*p.buffer) <= 2*aheadPageSize {
		pageBuffers.Put(p.buffer)
	}
}

type readAhead struct {
	current, following *page
	pageRows           int
	used               time.Duration
	cells              []cell.Cell
}

// considerReadingAhead follows a fetch that got all of its count rows. A filter's state could not be rewound.
func (s *Scanner) considerReadingAhead(count int) {
	s.fullPages++
	if s.ahead != nil || s.fullPages < fullPagesBeforeAhead || count < minAheadRows || s.position.Lease == 0 ||
		s.scan.Filter != nil || s.scan.Batch > 0 || len(s.surplus) > 0 || s.largeRows || !s.router.readers.take(s) {
		return
	}
	s.ahead = &readAhead{pageRows: count, used: s.router.clock.Elapsed(), current: s.startPage(s.position, count)}
	s.position.Lease = 0 // It goes with the pages.
}

func (s *Scanner) startPage(from model.Position, wanted int) *page {
	p := &page{done: make(chan struct{}), buffer: pageBuffers.Get().(*[]byte), after: from}
	p.after.Wanted = wanted
	shard, span, rows := s.lessor, s.leased, (*p.buffer)[:0]
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				p.err = fmt.Errorf("a bug in the server stopped the scan: %v", cause)
			}
			*p.buffer, p.rows = rows, packed.NewReader(rows)
			close(p.done)
		}()
		p.progress, p.err = s.router.shards.Scan(context.Background(), shard, span, &s.scan, &p.after, func(row model.Row) bool {
			rows = packed.AppendResult(rows, row)
			p.count++
			return p.count < wanted && len(rows) < aheadPageSize
		})
	}()
	return p
}

// nextRows is Shards.Scan for the scanner's shard and position, from the pages if there are any.
func (s *Scanner) nextRows(ctx context.Context, wanted int, emit model.Emit) (model.Progress, error) {
	a := s.ahead
	if a == nil {
		s.position.Wanted = wanted
		return s.router.shards.Scan(ctx, s.lessor, s.leased, &s.scan, &s.position, emit)
	}
	p := a.current
	select {
	case <-p.done:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	a.used = s.router.clock.Elapsed()
	s.largeRows = len(*p.buffer) > 2*aheadPageSize
	if a.following == nil && p.err == nil && p.after.Lease != 0 && !s.largeRows {
		a.following = s.startPage(p.after, a.pageRows)
	}
	var key []byte
	for room := true; room && p.rows.More(); s.position.Rows++ {
		var row model.Row
		key, row = p.rows.Row(a.cells[:0])
		a.cells, room = row.Cells, emit(row)
	}
	if p.rows.More() {
		s.position.Pass(key, s.scan.Reversed)
		return model.PageFull, nil
	}
	p.free()
	if s.position, a.current, a.following = p.after, a.following, nil; a.current != nil {
		s.position.Lease = 0
	} else {
		s.stopReadingAhead()
	}
	return p.progress, p.err
}

// stopReadingAhead drops the pages, and with them the lease. It does not wait for one that is still being read.
func (s *Scanner) stopReadingAhead() {
	a := s.ahead
	if a == nil {
		return
	}
	s.ahead = nil
	s.router.readers.giveBack(s)
	if a.following != nil {
		a.current.free()
		a.current = a.following
	}
	if last, shard := a.current, s.lessor; last != nil {
		go func() {
			<-last.done
			if last.free(); last.after.Lease != 0 {
				s.router.shards.Release(shard, last.after.Lease)
			}
		}()
	}
}

// dropPagesOfOtherTable keeps the rows of a table that was dropped or truncated from a scan of its successor.
func (s *Scanner) dropPagesOfOtherTable(table *model.Table) {
	if s.ahead != nil && table.Shard(s.lessor).ID != s.lessor && !slices.Contains(s.router.catalog.Current().Loose, s.lessor) {
		s.stopReadingAhead()
	}
}

// aheadSlots bounds the scanners that read ahead. More of them than cores would gain nothing.
type aheadSlots struct {
	count   int
	mu      sync.Mutex
	holders []*Scanner
}

func newAheadSlots(memory int64) *aheadSlots {
	return &aheadSlots{count: min(runtime.GOMAXPROCS(0), int(memory/(2*aheadPageSize)))}
}

func (slots *aheadSlots) take(s *Scanner) bool {
	slots.mu.Lock()
	if len(slots.holders) < slots.count {
		defer slots.mu.Unlock()
		slots.holders = append(slots.holders, s)
		return true
	}
	holders := slices.Clone(slots.holders)
	slots.mu.Unlock()
	return slices.ContainsFunc(holders, (*Scanner).stopIfAbandoned) && slots.take(s)
}

func (slots *aheadSlots) giveBack(s *Scanner) {
	slots.mu.Lock()
	defer slots.mu.Unlock()
	slots.holders = slices.DeleteFunc(slots.holders, func(holder *Scanner) bool { return holder == s })
}

func (s *Scanner) stopIfAbandoned() (stopped bool) {
	if !s.mu.TryLock() {
		return false
	}
	defer s.mu.Unlock()
	if stopped = s.ahead != nil && s.router.clock.Elapsed()-s.ahead.used > aheadPatience; stopped {
		s.stopReadingAhead()
	}
	return stopped
}
