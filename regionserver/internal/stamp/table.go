package stamp

import (
	"maps"
	"slices"
)

// maxListed is more than the cells of an ordinary row.
const maxListed = 32

// table maps keys to stamps. It is emptied about once for each write, so its latest entries are a plain list.
type table struct {
	listed  []entry // Later ones override earlier ones, and all override the map.
	spilled map[uint64]int64
	pruneAt int
}

type entry struct {
	key   uint64
	stamp int64
}

// get returns 0 for a missing key.
func (t *table) get(key uint64) int64 {
	for _, e := range slices.Backward(t.listed) {
		if e.key == key {
			return e.stamp
		}
	}
	return t.spilled[key]
}

// set may forget stamps that are behind now.
func (t *table) set(key uint64, stamp, now int64) {
	if len(t.listed) == maxListed {
		t.spill(now)
	}
	t.listed = append(t.listed, entry{key, stamp})
}

func (t *table) spill(now int64) {
	if t.spilled == nil {
		t.spilled = map[uint64]int64{}
	}
	for _, e := range t.listed {
		t.spilled[e.key] = e.stamp
	}
	if t.listed = t.listed[:0]; len(t.spilled) >= t.pruneAt {
		maps.DeleteFunc(t.spilled, func(_ uint64, stamp int64) bool { return stamp < now })
		t.pruneAt = 2 * max(maxListed, len(t.spilled))
	}
}

func (t *table) clear() { t.listed, t.spilled, t.pruneAt = t.listed[:0], nil, 0 }
