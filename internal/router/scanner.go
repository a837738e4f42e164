package router

import (
	"bytes"
	"context"
	"sync"

	"shingle/internal/cell"
	"shingle/internal/model"
	"shingle/internal/stats"
)

// Scanner is a scan and its position. Calls on it take turns.
type Scanner struct {
	// Note is the front's own, for what it must remember about how to answer.
	Note any

	router *Router
	table  []byte
	scan   model.Scan

	mu       sync.Mutex
	position model.Position
	tally    stats.Tally
	// The shard that position's lease is from, and its rows when the lease began. They stay readable under the lease.
	lessor    model.ShardID
	leased    model.Span
	lookahead *lookahead  // Nil unless the scan needs one.
	surplus   []model.Row // From another node's page, beyond the room that a fetch had.
	lastPage  bool        // Nothing follows the surplus.
	ended     bool
	failure   error // Set once results have been lost, so that the scan cannot go on with a gap.
}

// NewScanner copies what it keeps of its arguments. As in HBase it looks at no table:
// a missing table or family is reported by the first Fetch. The scanner must be closed.
func (r *Router) NewScanner(table []byte, scan model.Scan) (*Scanner, error) {
	if _, err := model.ParseTableName(table); err != nil {
		return nil, err
	}
	if err := checkRead(&scan.Read); err != nil {
		return nil, err
	}
	if longest := max(len(scan.Start), len(scan.Stop)); longest > model.MaxRowLength {
		return nil, model.Errorf(model.InvalidArgument, "a scan's start and stop rows must be less than or equal to %d bytes, not %d",
			model.MaxRowLength, longest)
	}
	scan.Start, scan.Stop, scan.Selection = bytes.Clone(scan.Start), bytes.Clone(scan.Stop), scan.Selection.Clone()
	scanner := &Scanner{router: r, table: bytes.Clone(table), scan: scan, position: model.Position{Left: scan.Span()}}
	if scan.LooksAhead && scan.Batch > 0 {
		scanner.lookahead, scanner.scan.Limit = &lookahead{limit: scan.Limit}, 0
	}
	if scan.Filter != nil {
		scanner.position.Filter = scan.Filter.Start(scan.Reversed)
	}
	return scanner, nil
}

// Fetch emits count results, or fewer if emit runs out of room or the scan ends. So it emits none only at the end.
func (s *Scanner) Fetch(ctx context.Context, count int, emit model.Emit) error {
	return s.FetchAs(ctx, nil, count, emit)
}

// FetchAs is Fetch for an emit that also takes rows encoded in form, which lets a long scan be read ahead.
func (s *Scanner) FetchAs(ctx context.Context, form model.Form, count int, emit model.Emit) error {
	if count < 0 {
		return model.Errorf(model.InvalidArgument, "the number of rows to fetch cannot be negative: %d", count)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure != nil || s.ended || count == 0 {
		return s.failure
	}
	s.position.Form = form
	left, started := count, false
	counted := func(row model.Row) bool {
		if key := row.Key(); key != nil {
			s.tally.Add(key)
		}
		left--
		return emit(row) && left > 0
	}
	err := s.router.onTable(ctx, s.table, func(table *model.Table) error {
		if err := s.check(table); err != nil {
			return err
		}
		s.tally = s.router.load.Tally(table, stats.Read)
		defer s.tally.Flush()
		var err error
		if s.lookahead == nil {
			err = s.fill(ctx, table, &left, counted)
		} else {
			err = s.fillLookingAhead(ctx, table, &left, counted)
		}
		started = !model.IsKind(err, model.NotServing)
		return err
	})
	if err != nil && (started || left < count) {
		s.failure = err
		s.release()
	}
	return err
}

func (s *Scanner) check(table *model.Table) error {
	if err := s.router.checkSelection(table, &s.scan.Read); err != nil {
		return err
	}
	filter := s.scan.Filter
	if filter == nil {
		return nil
	}
	if s.scan.Batch > 0 && filter.RowLevel() {
		return model.Errorf(model.Refused, "Cannot set batch on a scan using a filter that returns true for filter.hasFilterRow: "+
			"this filter judges whole rows, so leave out the batch size (scan_batching)")
	}
	if !s.scan.Reversed {
		return nil
	}
	for _, family := range table.Families {
		if !filter.Needs(family.Name) && s.scan.Selection.HoldsFamily(family.Name) {
			return model.Errorf(model.Refused, "Reverse scan with loading CFs on demand is not supported: "+
				"the filter does not look at family %s, so leave it out of the columns or scan forward", cell.Brief(family.Name))
		}
	}
	return nil
}

// fill goes from shard to shard until the page is full or the scan ends. Emit counts wanted down.
func (s *Scanner) fill(ctx context.Context, table *model.Table, wanted *int, emit model.Emit) error {
	room := true
	for ; room && len(s.surplus) > 0; s.surplus = s.surplus[1:] {
		room, s.surplus[0] = emit(s.surplus[0]), model.Row{}
	}
	take := func(row model.Row) bool {
		if room {
			room = emit(row)
		} else {
			s.surplus = append(s.surplus, row.Clone())
		}
		return room
	}
	for room && !s.lastPage && !s.position.Left.Empty() {
		if s.position.Lease == 0 {
			s.lessor, s.leased = s.nextShard(table)
		}
		rows := s.leased
		s.position.Wanted = *wanted
		progress, err := s.router.shards.Scan(ctx, s.lessor, rows, &s.scan, &s.position, take)
		switch {
		case model.IsKind(err, model.NotServing):
			s.position.Lease = 0
			return err
		case err != nil:
			return err
		case progress == model.PageFull, progress == model.TurnOver:
		case progress == model.ScanEnded:
			s.lastPage = true
		case s.scan.Reversed:
			s.position.Left.High, s.lastPage = rows.Low, len(rows.Low) == 0
		default:
			s.position.Left.Low, s.lastPage = rows.High, len(rows.High) == 0
		}
	}
	s.ended = s.ended || room
	return nil
}

// nextShard finds the shard that holds the scan's next row, and all the rows that it holds.
func (s *Scanner) nextShard(table *model.Table) (model.ShardID, model.Span) {
	if len(table.Shards) == 1 {
		return table.Shards[0].ID, model.Span{}
	}
	regions, left := table.Regions, s.position.Left
	first := table.RegionIndex(left.Low)
	if s.scan.Reversed {
		if first = len(regions) - 1; len(left.High) > 0 {
			if first = table.RegionIndex(left.High); bytes.Equal(regions[first].Start, left.High) {
				first--
			}
		}
	}
	rows, _ := table.RowsOf(regions[first].Shard)
	return regions[first].Shard, rows
}

// Close frees what the scan holds. Later fetches fail.
func (s *Scanner) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = errUnknownScanner
	s.release()
}

func (s *Scanner) release() {
	if s.position.Lease != 0 {
		s.router.shards.Release(s.lessor, s.position.Lease)
		s.position.Lease = 0
	}
}
