package stamp

import (
	"hash/maphash"

	"shingle/internal/cell"
)

const (
	// Each row has two entries beside those of its cells.
	highestSalt = 0x9E3779B97F4A7C15
	deletedSalt = 0xC2B2AE3D27D4EB4F
)

var seed = maphash.MakeSeed()

// Row identifies a row. A collision can only make a stamp higher than it needs to be.
type Row uint64

// RowOf returns a row key's identity.
func RowOf(key []byte) Row { return Row(maphash.Bytes(seed, key)) }

func (r Row) column(c *cell.Cell) uint64 {
	return uint64(r) ^ maphash.Bytes(seed, c.Family)*highestSalt ^ maphash.Bytes(seed, c.Qualifier)*deletedSalt
}

// Needs is what the earlier writes to a call's rows demand of its stamp.
type Needs struct {
	least  int64 // Any lower would reorder calls.
	wanted int64 // Any lower would overwrite a version.
}

// Recent remembers the stamps given to some rows, for as long as they are not behind the clock. A put then needs
// no read. The lock of those rows guards it.
type Recent struct {
	stamps  table
	highest int64
}

// Require adds the needs of the cells that await a stamp.
func (r *Recent) Require(needs *Needs, row Row, cells []cell.Cell, now int64) {
	if r.highest < now {
		return
	}
	highest := r.stamps.get(uint64(row) ^ highestSalt)
	if highest < now {
		return
	}
	deleted := r.stamps.get(uint64(row) ^ deletedSalt)
	for i := range cells {
		switch c := &cells[i]; {
		case c.Timestamp != cell.Latest:
		case c.Kind == cell.Put:
			last := r.stamps.get(row.column(c))
			needs.least, needs.wanted = max(needs.least, last, deleted+1), max(needs.wanted, last+1)
		default:
			needs.least = max(needs.least, highest)
		}
	}
}

// Record notes that a cell was given a stamp. One beyond MaxLead follows a client's own, and is not the server's concern.
func (r *Recent) Record(row Row, c *cell.Cell, stamp, now int64) {
	if stamp > now+MaxLead {
		return
	}
	if r.highest < now {
		r.stamps.clear()
	}
	key := uint64(row) ^ deletedSalt
	if c.Kind == cell.Put {
		key = row.column(c)
	}
	r.stamps.set(key, stamp, now)
	if key = uint64(row) ^ highestSalt; r.stamps.get(key) < stamp {
		r.stamps.set(key, stamp, now)
	}
	r.highest = max(r.highest, stamp)
}

// Gave reports whether stamp is the last that the server gave to c's column.
func (r *Recent) Gave(row Row, c *cell.Cell, stamp int64) bool {
	return stamp != 0 && r.stamps.get(row.column(c)) == stamp
}
