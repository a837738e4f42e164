package service

import (
	"bytes"
	"time"
)

// A row is in memory before its size is known, so many scans that meet large rows at once would overrun the budget.
// Once a page has met one, pages of that table queue for memory before they read.

const (
	largeRowSize = 1 << 20
	// largeRowCopies is how often a row is in memory while it is read: as stored, unpacked, and as a result.
	largeRowCopies = 3
	largeRowMemory = time.Minute
)

// largeRow is the last that a page has met.
type largeRow struct {
	table []byte
	size  int
	seen  time.Time
}

func (x *Exchange) noteRowInPage(size int) {
	if size >= largeRowSize {
		x.lastLargeRow.Store(&largeRow{x.usedTable, size, time.Now()})
	}
}

// awaitRoomForLargeRows is not for a scan with a filter, which may hold its place for long and find nothing.
func (x *Exchange) awaitRoomForLargeRows() error {
	last := x.lastLargeRow.Load()
	if last == nil || !bytes.Equal(last.table, x.usedTable) || time.Since(last.seen) > largeRowMemory {
		return nil
	}
	return declared(x.Call.ReserveForRead(largeRowCopies * last.size))
}
