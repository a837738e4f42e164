package shard

import (
	"cmp"

	"shingle/internal/cell"
	"shingle/regionserver/internal/rowcache"
	"shingle/regionserver/internal/stamp"
	"shingle/regionserver/internal/store"
)

// commit is one write in the making.
type commit struct {
	shard   *Shard
	batch   *store.Batch
	now     int64
	highest int64 // Of the stamps that the server chose.

	added    bool         // Cells, which the row cache has been shown.
	uncached rowcache.Key // The last that the row cache was found to lack.
}

// commit calls fill with the rows locked, and makes what it adds durable. If it adds nothing or fails,
// commit still waits until what it may have read is durable.
func (s *Shard) commit(rows *stripeSet, fill func(*commit) error) (err error) {
	s.store.Throttle()
	c := commit{shard: s, batch: s.store.NewBatch()}
	var ticket uint64
	defer func() {
		c.batch.Finish()
		if ticket != 0 {
			s.syncs.giveBack(ticket)
			return
		}
		for stripe := range rows.all() {
			err = cmp.Or(s.syncs.awaitStripe(stripe), err)
		}
	}()
	s.stripes.lock(rows)
	applied := false
	defer func() {
		if c.added && !applied {
			s.forgetCachedRows()
		}
		s.stripes.unlock(rows)
	}()
	c.now = s.stamps.Now()
	if err := fill(&c); err != nil || c.batch.Size() == 0 {
		return err
	}
	if err := s.config.CheckSpace(c.batch.Size()); err != nil {
		return err
	}
	ticket = s.syncs.take(rows)
	err = c.apply()
	applied = err == nil
	return err
}

// apply sees to it that the log never holds a stamp without a ceiling above it.
func (c *commit) apply() error {
	s := c.shard
	if c.highest <= s.ceiling.Load() {
		return c.batch.Apply()
	}
	s.raiseCeiling.Lock()
	defer s.raiseCeiling.Unlock()
	ceiling := max(s.ceiling.Load(), c.highest+stamp.CeilingLead)
	if err := c.batch.SetStampCeiling(ceiling); err != nil {
		return err
	}
	if err := c.batch.Apply(); err != nil {
		return err
	}
	s.ceiling.Store(ceiling)
	return nil
}

// choose returns the stamp for the given needs.
func (c *commit) choose(needs stamp.Needs) (chosen int64) {
	chosen, c.now = c.shard.stamps.Choose(needs, c.now)
	return chosen
}

// record notes that the server chose a cell's stamp.
func (c *commit) record(row stamp.Row, stamped *cell.Cell, chosen int64) {
	c.shard.stripes.recent(row).Record(row, stamped, chosen, c.now)
	c.highest = max(c.highest, min(chosen, c.now+stamp.MaxLead))
}

func (c *commit) add(row []byte, stamped *cell.Cell) error {
	family, err := c.shard.table.Family(stamped.Family)
	if err != nil {
		return err
	}
	if stamped.HasTTL {
		c.shard.sawCellTTL.Store(true)
	}
	c.shard.move.Load().note(row)
	c.added = true
	c.updateCache(family.ID, row, stamped)
	return c.batch.Add(family.ID, row, stamped)
}
