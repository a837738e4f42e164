package shard

import (
	"context"
	"runtime"
	"sync"

	"shingle/internal/cell"
	"shingle/internal/model"
	"shingle/internal/packed"
	"shingle/regionserver/internal/reader"
)

const (
	// A page ends after the row that takes it beyond aheadPageSize, and holds no row larger than aheadRowSize.
	aheadPageSize = 3 << 19
	aheadRowSize  = 1 << 19
	// A scan has two pages: one is emitted while one is read.
	aheadMemory = 2 * (aheadPageSize + aheadRowSize)
	// Smaller fetches would spend more on the handover than they save.
	minAheadRows = 32
	// Many scans want one page only.
	fullPagesBeforeAhead = 2
)

// AheadSlots bounds the scans that read ahead.
type AheadSlots chan struct{}

// NewAheadSlots returns as many as fit in memory. More than there are cores would gain nothing.
func NewAheadSlots(memory int64) AheadSlots {
	return make(AheadSlots, min(runtime.GOMAXPROCS(0), int(memory/aheadMemory)))
}

// scanner reads a long scan's next page while the client works through this one. That changes no answer: the pages
// are of the lease's snapshot and end with the lease, and a position counts only the rows that were emitted.
type scanner struct {
	rows  *reader.Scanner
	scan  *model.Scan
	slots AheadSlots

	fullPages, pageRows int
	// mayReadAhead is false with a filter or a batch size, whose state could not be rewound.
	mayReadAhead       bool
	current, following *page // Nil unless it has a slot.
	cells              []cell.Cell
}

// page is one turn of the reader, taken in the background.
type page struct {
	done     chan struct{} // Closed when the rest is set.
	buffer   *[]byte
	rows     packed.Reader // Those that are left.
	after    model.Position
	progress model.Progress
	// complete is false if what follows the rows must be read again in the foreground: a large row, or an error.
	complete bool
}

var pageBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (p *page) hasSuccessor() bool {
	return p.complete && (p.progress == model.PageFull || p.progress == model.TurnOver)
}

// Next is that of reader.Scanner.
func (s *scanner) Next(ctx context.Context, position *model.Position, emit model.Emit) (model.Progress, error) {
	if s.current != nil {
		return s.emitPage(position, emit), nil
	}
	progress, err := s.rows.Next(ctx, position, emit)
	if err != nil || progress != model.PageFull || !s.mayReadAhead || position.Wanted < minAheadRows {
		return progress, err
	}
	if s.fullPages, s.pageRows = s.fullPages+1, max(s.pageRows, position.Wanted); s.fullPages >= fullPagesBeforeAhead {
		select {
		case s.slots <- struct{}{}:
			s.current = s.startPage(*position)
		default:
		}
	}
	return progress, nil
}

func (s *scanner) startPage(from model.Position) *page {
	p := &page{done: make(chan struct{}), buffer: pageBuffers.Get().(*[]byte), after: from}
	rows, wanted := (*p.buffer)[:0], s.pageRows
	go func() {
		defer func() {
			_ = recover() // The foreground will meet the same bug, and report it.
			*p.buffer, p.rows = rows, packed.NewReader(rows)
			close(p.done)
		}()
		fits := true
		progress, err := s.rows.Next(context.Background(), &p.after, func(row model.Row) bool {
			if fits = row.Size() <= aheadRowSize; fits {
				rows, wanted = packed.AppendResult(rows, row), wanted-1
			}
			return fits && wanted > 0 && len(rows) < aheadPageSize
		})
		p.progress, p.complete = progress, fits && err == nil
	}()
	return p
}

func (s *scanner) emitPage(position *model.Position, emit model.Emit) model.Progress {
	p := s.current
	if <-p.done; s.following == nil && p.hasSuccessor() {
		s.following = s.startPage(p.after)
	}
	var key []byte
	room := true
	for ; room && p.rows.More(); position.Rows++ {
		var row model.Row
		key, row = p.rows.Row(s.cells[:0])
		s.cells, room = row.Cells, emit(row)
	}
	if key != nil {
		position.Pass(key, s.scan.Reversed)
	}
	switch {
	case !p.rows.More() && p.hasSuccessor():
		pageBuffers.Put(p.buffer)
		s.current, s.following = s.following, nil
		return p.progress
	case !room:
		return model.PageFull
	case p.complete:
		return p.progress
	}
	s.dropPages()
	s.mayReadAhead = false
	s.rows.Rewind(position)
	return model.TurnOver
}

func (s *scanner) dropPages() {
	if s.current == nil {
		return
	}
	for _, p := range []*page{s.current, s.following} {
		if p != nil {
			<-p.done
			pageBuffers.Put(p.buffer)
		}
	}
	s.current, s.following, s.cells = nil, nil, nil
	<-s.slots
}

// Close waits for a page that is being read.
func (s *scanner) Close() error {
	s.dropPages()
	return s.rows.Close()
}
