package shard

import (
	"cmp"

	"shingle/internal/cell"
	"shingle/internal/model"
	"shingle/regionserver/internal/stamp"
)

// Write applies all phases in one commit.
func (s *Shard) Write(id model.RequestID, phases [][]model.Mutation) error {
	var rows stripeSet
	for _, phase := range phases {
		for i := range phase {
			if !s.serves(phase[i].Row) {
				return s.notServing()
			}
			rows.add(stamp.RowOf(phase[i].Row))
		}
	}
	return s.commit(&rows, func(c *commit) error {
		phases, err := c.claimRows(id, phases)
		if err != nil {
			return err
		}
		for _, phase := range phases {
			if err := c.addPhase(phase, 0); err != nil {
				return err
			}
		}
		return nil
	})
}

// WriteIf applies the mutations, which are all for the condition's row, if the condition holds.
func (s *Shard) WriteIf(id model.RequestID, condition *model.Condition, mutations []model.Mutation) (applied bool, err error) {
	if !s.serves(condition.Row) {
		return false, s.notServing()
	}
	var rows stripeSet
	rows.add(stamp.RowOf(condition.Row))
	err = s.commit(&rows, func(c *commit) error {
		earlier, repeated, err := c.earlierResult(id)
		if err != nil || repeated {
			applied = len(earlier) > 0
			return err
		}
		var checkedAt int64
		err = c.readColumn(condition.Row, condition.Family, condition.Qualifier, 1, func(versions []cell.Cell) {
			if len(versions) == 0 {
				applied = condition.Holds(nil, false)
			} else {
				applied, checkedAt = condition.Holds(versions[0].Value, true), versions[0].Timestamp
			}
		})
		switch {
		case err != nil:
			return err
		case applied:
			return cmp.Or(c.addPhase(mutations, checkedAt), c.addResult(id, condition.Row, []byte{1}))
		case id.Retry: // The first attempt may still arrive, and find the condition true.
			return c.addResult(id, condition.Row, nil)
		}
		return nil
	})
	return applied && err == nil, err
}

// addPhase adds mutations under one stamp. No put that the server stamps goes below putsFrom.
func (c *commit) addPhase(mutations []model.Mutation, putsFrom int64) error {
	var needs stamp.Needs
	for i := range mutations {
		row := stamp.RowOf(mutations[i].Row)
		c.shard.stripes.recent(row).Require(&needs, row, mutations[i].Cells, c.now)
	}
	chosen := c.choose(needs)
	for i := range mutations {
		if err := c.addMutation(&mutations[i], chosen, max(chosen, putsFrom)); err != nil {
			return err
		}
	}
	return nil
}

func (c *commit) addMutation(mutation *model.Mutation, deleteStamp, putStamp int64) error {
	row := stamp.RowOf(mutation.Row)
	var newest newestVersions
	for _, stamped := range mutation.Cells {
		if stamped.Timestamp == cell.Latest {
			if stamped.Timestamp = deleteStamp; stamped.Kind == cell.Put {
				stamped.Timestamp = putStamp
			}
			c.record(row, &stamped, stamped.Timestamp)
			if stamped.Kind == cell.DeleteVersion {
				if err := newest.aim(c, mutation, &stamped); err != nil {
					return err
				}
			}
		}
		if err := c.add(mutation.Row, &stamped); err != nil {
			return err
		}
	}
	return nil
}

// newestVersions counts, for each column of a mutation, the markers that asked for "the newest version".
type newestVersions map[[2]string]int

// aim gives marker the timestamp of the newest version that no earlier marker took, if there is one.
func (n *newestVersions) aim(c *commit, mutation *model.Mutation, marker *cell.Cell) error {
	if *n == nil {
		*n = newestVersions{}
	}
	column := [2]string{string(marker.Family), string(marker.Qualifier)}
	(*n)[column]++
	nth, timestamp := (*n)[column], marker.Timestamp
	err := c.readColumn(mutation.Row, marker.Family, marker.Qualifier, nth, func(versions []cell.Cell) {
		if len(versions) == nth {
			timestamp = versions[nth-1].Timestamp
		}
	})
	marker.Timestamp = timestamp
	return err
}
